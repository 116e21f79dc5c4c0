/**
 * Stands in, on the parent's member, for a child that runs on another. To its parent and its watchers it is the child's
 * cell: it passes their signals on, and the child's failures and its end back. When that member goes, it fails as a
 * child on a lost thread does, and keeps the child's mail until the parent has decided and the member is back.
 */
import { ActorInitError, MemberLostError } from '@corecast/core';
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
  FAILURE_ORIGINS,
  READY,
  type Signal,
  STOP_IN_TURN,
  type Stage,
  startFailure,
} from '@corecast/core/remote';
import type { Correspondent } from './correspondent.js';
import { HeldMessages } from './held-messages.js';

/** The gateway, as a deputy sees it. */
export interface Posting {
  /** False while this member is between two tenures, and knows of no others. */
  readonly admitted: boolean;
  /** Whether this member has left for good. */
  readonly closed: boolean;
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
  /**
   * `due` waits for its member, `failed` for the parent's decision, and `resting` for a backoff. Mail passes only while
   * it is `placed`. Signals also pass while it is `unsure`: the host has yet to accept the child, or is leaving.
   */
  #state: 'due' | 'unsure' | 'placed' | 'failed' | 'resting' | 'stopped' = 'due';
  #stem = '';
  /** Undefined while their classes load. */
  #args: unknown[] | Error | undefined;
  readonly #waiting: HeldMessages;
  /** Why the child is not there. Undefined before it first has been. */
  #cause: Cause | undefined;
  #stopping = false;
  #held = false;
  /** Whether the parent has escalated the last failure, and has yet to hear what follows. */
  #escalated = false;
  #restartSignals = 0;
  #restartSignalsAtPlacing = 0;
  #cancelRest: Cancel | undefined;

  constructor(stage: Stage, serial: number, blueprint: Blueprint, posting: Posting) {
    super(stage, serial, blueprint);
    this.destination = destinationOf(blueprint.pedigree);
    this.#waiting = new HeldMessages(stage, `the member ${this.destination.member}`, this.destination.mailbox);
    this.#waiting.onDrop = () => this.#endIfDrained();
    this.#stage = stage;
    this.#posting = posting;
  }

  override get runnable(): boolean {
    return false;
  }

  override get standing(): Cell['standing'] {
    return {
      phase: this.host !== undefined ? 'remote' : this.#state === 'failed' ? 'failed' : 'restarting',
      incarnation: undefined,
    };
  }

  override get queued(): number {
    return this.#waiting.size;
  }

  /** Ahead of all that is sent after the spawn, so that the host knows the child before a ref to it arrives there. */
  begin(): void {
    const { args } = this.blueprint;
    // Always deferred, since it is not yet in the directory.
    const loaded = Promise.resolve(args instanceof Deferred ? args.values : args)
      .catch((cause) => decodeFailure('Its arguments', cause))
      .then((outcome) => {
        this.#args = outcome;
        return [];
      });
    this.#posting.inOrder(new Deferred(loaded), () => this.place());
  }

  /** Has the child built, if that is due and its member is there. */
  place(): void {
    if (this.#state !== 'due' || this.#args === undefined || !this.#posting.admitted) return;
    const { member, typeName, dispatcher = '', mailbox = '' } = this.destination;
    const host = this.#posting.memberNamed(member);
    if (host === undefined) {
      if (this.#posting.closed) this.refused(new Error('this member has left the cluster'));
      else if (this.#cause === undefined)
        this.refused(new Error(`the cluster has no member named ${JSON.stringify(member)}`));
      return;
    }
    const [stem, parentStem] = this.#posting.enrol(this);
    this.#stem = stem;
    try {
      if (this.#args instanceof Error) throw this.#args;
      const payload = [this.#stage.codec.thrown(this.#cause?.error), ...this.#args];
      host.notify(['spawn', stem, parentStem, typeName, dispatcher, mailbox, this.#cause !== undefined], ...payload);
    } catch (error) {
      this.refused(error);
      return;
    }
    this.host = host;
    this.#state = 'unsure';
    this.#restartSignalsAtPlacing = this.#restartSignals;
    if (this.#held) this.#pass({ kind: 'hold', held: true }, undefined);
  }

  override deliver(envelope: Envelope): void {
    this.#posting.inOrder(envelope.args, () => this.#take(envelope));
  }

  override signal(signal: Signal, payload: unknown, fromSlot: number): void {
    if (signal.kind === 'watch') this.ties.watchedFrom(fromSlot);
    else this.#posting.inOrder([], () => this.#heed(signal, payload, fromSlot));
  }

  /** This member is leaving. Resolves once the child has handled what it has been sent, and has stopped. */
  recall(): Promise<void> {
    return this.#stage.watches.stop(this.address, this.host === undefined ? 'now' : 'in-turn');
  }

  // From the host.

  spawned(): void {
    this.#state = 'placed';
    for (const [envelope] of this.#waiting.take()) this.#take(envelope);
  }

  leaving(): void {
    this.#state = 'unsure';
  }

  failed(error: unknown, restartSignals: number, originName?: unknown): void {
    const { creator, serial } = this.address;
    const restarts = this.#restartSignalsAtPlacing + restartSignals;
    const origin = FAILURE_ORIGINS.find((each) => each === originName);
    this.#stage.peers.note(this.parent!.slot, { kind: 'failed', creator, serial, restarts, origin }, error);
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
    this.host = undefined;
    this.#cause = { error: cause };
    this.#cancelRest?.();
    this.#posting.dismiss(this);
    for (const [envelope] of this.#waiting.take()) {
      // That is refused last, when the parent has the name back.
      if (envelope.method === READY) this.ties.awaitReady(envelope);
      else stage.reports.undeliverable(envelope, cause);
    }
    stage.forget(this, cause);
    stage.peers.note(parent!.slot, { kind: 'terminated', creator: address.creator, serial: address.serial }, cause);
    this.affairs.ties?.sever(cause);
  }

  #lose(error: Error): void {
    if (this.#state === 'stopped') return;
    this.host = undefined;
    if (this.#stopping || this.#waiting.first?.method === STOP_IN_TURN) {
      this.terminated(error);
      return;
    }
    this.#state = 'failed';
    this.#cause = { error };
    this.#restartSignalsAtPlacing = this.#restartSignals;
    this.#stage.reports.failure(this, error);
    this.failed(error, 0);
    if (this.#escalated) this.#refuseReady();
  }

  #take(envelope: Envelope): void {
    const drains = envelope.method === STOP_IN_TURN;
    if (this.#state === 'placed') {
      this.#stopping ||= drains;
      this.host!.send(envelope, this.#stem, this.destination.mailbox);
    } else if (this.#state === 'stopped') {
      this.#stage.reports.undeliverable(envelope, this.#cause?.error);
    } else {
      this.#waiting.add(envelope);
      if (drains) this.#endIfDrained();
      if (this.#escalated && this.#state === 'failed' && envelope.method === READY) this.#refuseReady();
    }
  }

  /** Its member may never be back. */
  #endIfDrained(): void {
    if (this.host === undefined && this.#waiting.first?.method === STOP_IN_TURN) this.terminated(this.#cause?.error);
  }

  #heed(signal: Signal, payload: unknown, fromSlot: number): void {
    const { kind } = signal;
    if (this.#state === 'stopped') return;
    if (kind === 'restart') this.#restartSignals++;
    if (kind === 'restart' || kind === 'resume' || kind === 'escalated') this.#escalated = kind === 'escalated';
    if (kind === 'hold') this.#held = signal.held;
    if (kind === 'stop') this.#beginStop(fromSlot);
    if (this.host !== undefined) this.#pass(signal, payload);
    else if (kind === 'stop') this.terminated(payload ?? this.#cause?.error);
    else if (this.#state === 'failed') this.#decided(signal);
  }

  #beginStop(fromSlot: number): void {
    const { creator, serial } = this.address;
    const { slot } = this.parent!;
    this.#stopping = true;
    if (fromSlot !== slot) this.#stage.peers.note(slot, { kind: 'stopping', creator, serial });
  }

  #decided(signal: Signal): void {
    if (signal.kind === 'escalated') {
      this.#refuseReady();
    } else if (signal.kind === 'restart' || signal.kind === 'resume') {
      if (this.#cause!.error instanceof ActorInitError) this.#refuseReady();
      this.#state = 'resting';
      this.#cancelRest = this.#stage.clock.after(signal.kind === 'restart' ? signal.delayMs : 0, () => {
        this.#state = 'due';
        this.place();
      });
    }
  }

  /** The parent's handler may be awaiting `ready`, and its own failure waits for that handler. */
  #refuseReady(): void {
    const { error } = this.#cause!;
    const refusal = error instanceof ActorInitError ? error : startFailure(this.address.path, error);
    const asks = this.#waiting.take(({ method }) => method === READY);
    for (const [envelope] of asks) this.#stage.reports.undeliverable(envelope, refusal);
  }

  #pass(signal: Signal, payload: unknown): void {
    const path = signal.kind === 'bar' ? signal.path : '';
    const number = signal.kind === 'restart' ? signal.delayMs : signal.kind === 'hold' ? Number(signal.held) : 0;
    this.host!.notify(['signal', this.#stem, signal.kind, path, number], this.#stage.codec.thrown(payload));
  }
}
