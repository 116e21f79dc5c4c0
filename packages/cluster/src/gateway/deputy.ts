/**
 * Stands in, on the parent's member, for a child that runs on another. To its parent and its watchers it is the child's
 * cell: it passes their signals on, and the child's failures and its end back. When that member goes, it fails as a
 * child on a lost thread does, and keeps the child's mail until the parent has decided and the member is back.
 */
import { MemberLostError } from '@corecast/core';
import {
  type Blueprint,
  type Cancel,
  type Cause,
  Cell,
  Deferred,
  type Destination,
  decodeFailure,
  destinationOf,
  type Envelope,
  READY,
  type Signal,
  type Stage,
  startFailure,
} from '@corecast/core/remote';
import type { Correspondent } from './correspondent.js';

/** The gateway, as a deputy sees it. */
export interface Posting {
  /** False while this member is between two tenures, and knows of no others. */
  readonly admitted: boolean;
  memberNamed(name: string): Correspondent | undefined;
  /** Has the host's notices about the deputy reach it. Returns the stem that they go by, and the parent's. */
  enrol(deputy: Deputy): readonly [stem: string, parentStem: string];
  dismiss(deputy: Deputy): void;
  /** Acts after all that this member's threads have sent before. */
  inOrder(values: unknown[] | Deferred, act: () => void): void;
}

export class Deputy extends Cell {
  readonly destination: Destination;
  /** Defined while the child is there. */
  host: Correspondent | undefined;
  readonly #stage: Stage;
  readonly #posting: Posting;
  /** `due` waits for its member, `failed` for the parent's decision, and `resting` for a backoff. */
  #state: 'due' | 'placed' | 'failed' | 'resting' | 'stopped' = 'due';
  #stem = '';
  #args: unknown[] | undefined;
  #waiting: Envelope[] = [];
  /** Why the child is not there. Undefined before it first has been. */
  #cause: Cause | undefined;
  #stopping = false;
  #held = false;
  #restartSignals = 0;
  #restartSignalsAtPlacing = 0;
  #cancelRest: Cancel | undefined;

  constructor(stage: Stage, serial: number, blueprint: Blueprint, posting: Posting) {
    super(stage, serial, blueprint);
    this.destination = destinationOf(blueprint.pedigree);
    this.#stage = stage;
    this.#posting = posting;
  }

  override get runnable(): boolean {
    return false;
  }

  override get standing(): Cell['standing'] {
    return {
      phase: this.#state === 'placed' ? 'remote' : this.#state === 'failed' ? 'failed' : 'restarting',
      incarnation: undefined,
    };
  }

  override get queued(): number {
    return this.#waiting.length;
  }

  /** Call once it is in the directory. */
  async begin(): Promise<void> {
    const { args } = this.blueprint;
    try {
      this.#args = args instanceof Deferred ? await args.values : args;
      this.place();
    } catch (error) {
      this.refused(decodeFailure('Its arguments', error));
    }
  }

  /** Has the child built, if that is due and its member is there. */
  place(): void {
    if (this.#state !== 'due' || this.#args === undefined || !this.#posting.admitted) return;
    const { member, typeName, dispatcher = '', mailbox = '' } = this.destination;
    const host = this.#posting.memberNamed(member);
    if (host === undefined) {
      if (this.#cause === undefined)
        this.refused(new Error(`the cluster has no member named ${JSON.stringify(member)}`));
      return;
    }
    const [stem, parentStem] = this.#posting.enrol(this);
    this.#stem = stem;
    const payload = [this.#stage.codec.thrown(this.#cause?.error), ...this.#args];
    try {
      host.notify(['spawn', stem, parentStem, typeName, dispatcher, mailbox, this.#cause !== undefined], ...payload);
    } catch (error) {
      this.refused(error);
      return;
    }
    this.host = host;
    this.#state = 'placed';
    this.#restartSignalsAtPlacing = this.#restartSignals;
    if (this.#held) this.#pass({ kind: 'hold', held: true }, undefined);
    for (const envelope of this.#waiting.splice(0)) host.send(envelope, this.#stem);
  }

  override deliver(envelope: Envelope): void {
    this.#posting.inOrder(envelope.args, () => {
      if (this.#state === 'stopped') this.#stage.reports.undeliverable(envelope, this.#cause?.error);
      else if (this.host === undefined) this.#waiting.push(envelope);
      else this.host.send(envelope, this.#stem);
    });
  }

  override signal(signal: Signal, payload: unknown, fromSlot: number): void {
    if (signal.kind === 'watch') this.ties.watchedFrom(fromSlot);
    // On a stack of its own, as a cell's answer to a signal is.
    else this.#posting.inOrder([], () => this.#heed(signal, payload));
  }

  // From the host.

  failed(error: unknown, restartSignals: number): void {
    const { creator, serial } = this.address;
    const restarts = this.#restartSignalsAtPlacing + restartSignals;
    this.#stage.peers.note(this.parent!.slot, { kind: 'failed', creator, serial, restarts }, error);
  }

  refused(why: unknown): void {
    this.#lose(startFailure(this.address.path, why));
  }

  /** @param how completes "The member …" */
  hostGone(how: string): void {
    this.#lose(new MemberLostError(`The member ${this.destination.member} ${how}`));
  }

  terminated(cause: unknown): void {
    if (this.#state === 'stopped') return;
    const { address, parent } = this;
    const stage = this.#stage;
    this.#state = 'stopped';
    this.#cause = { error: cause };
    this.#cancelRest?.();
    this.#posting.dismiss(this);
    for (const envelope of this.#waiting.splice(0)) stage.reports.undeliverable(envelope, cause);
    stage.forget(this, cause);
    stage.peers.note(parent!.slot, { kind: 'terminated', creator: address.creator, serial: address.serial }, cause);
    this.affairs.ties?.sever(cause);
  }

  #lose(error: Error): void {
    if (this.#state === 'stopped') return;
    this.host = undefined;
    if (this.#stopping) {
      this.terminated(error);
      return;
    }
    this.#state = 'failed';
    this.#cause = { error };
    this.#restartSignalsAtPlacing = this.#restartSignals;
    this.#stage.reports.failure(this, error);
    this.failed(error, 0);
  }

  #heed(signal: Signal, payload: unknown): void {
    if (signal.kind === 'restart') this.#restartSignals++;
    if (signal.kind === 'stop') this.#stopping = true;
    if (signal.kind === 'hold') this.#held = signal.held;
    if (this.#state === 'placed') this.#pass(signal, payload);
    else if (signal.kind === 'stop') this.terminated(payload ?? this.#cause?.error);
    else if (this.#state === 'failed') this.#decided(signal);
  }

  #decided(signal: Signal): void {
    if (signal.kind === 'escalated') {
      // The parent's handler may be awaiting `ready`, and its own failure waits for that handler.
      for (const envelope of this.#waiting.filter(({ method }) => method === READY)) {
        this.#stage.reports.undeliverable(envelope, this.#cause!.error);
      }
    } else if (signal.kind === 'restart' || signal.kind === 'resume') {
      this.#state = 'resting';
      this.#cancelRest = this.#stage.clock.after(signal.kind === 'restart' ? signal.delayMs : 0, () => {
        this.#state = 'due';
        this.place();
      });
    }
  }

  #pass(signal: Signal, payload: unknown): void {
    const path = signal.kind === 'bar' ? signal.path : '';
    const number = signal.kind === 'restart' ? signal.delayMs : signal.kind === 'hold' ? Number(signal.held) : 0;
    this.host!.notify(['signal', this.#stem, signal.kind, path, number], this.#stage.codec.thrown(payload));
  }
}
