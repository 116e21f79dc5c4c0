/**
 * A proxy stands in, on the parent's member, for a child that runs on another member, its host. To the parent and to
 * watchers it is the child's cell: it forwards their signals, and reports the child's failures and its end. When the
 * host goes, the proxy fails as a child on a lost thread does, and buffers the child's messages until the parent has
 * decided and the host is back. `remote-daemon.ts` is the other end.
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
import type { FrameOf } from '../transport/frames.js';
import type { Association } from './association.js';
import { MessageBuffer } from './message-buffer.js';
import type { RefSerializer } from './ref-serializer.js';
import type { Sequencer } from './sequencer.js';

/** The proxies of this member's children on other members. They outlast a session, as their parents do. */
export class RemoteChildren {
  /** Undefined while this member is not in the table, and so knows no other. */
  session: { readonly refs: RefSerializer; readonly associations: ReadonlyMap<string, Association> } | undefined;
  /** Whether this member has left for good. */
  closed = false;
  readonly proxies = new Set<RemoteChildProxy>();
  /** The proxies whose children have been spawned, by token. */
  readonly byToken = new Map<string, RemoteChildProxy>();
  readonly sequencer: Sequencer;

  constructor(sequencer: Sequencer) {
    this.sequencer = sequencer;
  }

  receiveNotice(
    from: Association,
    notice: FrameOf<'spawned' | 'refused' | 'leaving' | 'failed' | 'terminated'>,
    value: unknown,
  ): void {
    const proxy = this.byToken.get(notice.token);
    if (proxy?.host !== from) return;
    if (notice.kind === 'failed') proxy.failed(value, notice.restarts, notice.origin);
    else proxy[notice.kind](value);
  }

  /** @param how completes "The member …" */
  hostGone(host: Association, how: string): void {
    for (const proxy of this.proxies) if (proxy.host === host) proxy.hostGone(how);
  }

  /** Resolves once the children have handled their messages and stopped. */
  async drain(): Promise<void> {
    await Promise.all(Array.from(this.proxies, (proxy) => proxy.drain()));
  }

  close(): void {
    this.closed = true;
    // A stop and not a failure: no restart could help, and an escalation would end a system that only wants to leave.
    const cause = new MemberLostError('Its parent has left the cluster');
    for (const proxy of [...this.proxies]) proxy.terminated(cause);
  }
}

export class RemoteChildProxy extends Cell {
  readonly destination: Destination;
  /** The member that the child runs on, for as long as it does. */
  host: Association | undefined;
  readonly #stage: Stage;
  readonly #registry: RemoteChildren;
  /**
   * `unplaced` waits for the host, `failed` for the parent's decision, and `backoff` for a timer. Messages are
   * forwarded only while `placed`. Signals are also forwarded while `pending`: the host has yet to accept the child, or
   * is leaving.
   */
  #state: 'unplaced' | 'pending' | 'placed' | 'failed' | 'backoff' | 'stopped' = 'unplaced';
  #token = '';
  /** The constructor's arguments, or undefined while their classes load. */
  #args: unknown[] | Error | undefined;
  readonly #buffer: MessageBuffer;
  /** Why the child is not running. Undefined until it first fails or stops. */
  #cause: Cause | undefined;
  #stopping = false;
  #suspended = false;
  /** Whether the parent has escalated the last failure, and has yet to hear what follows. */
  #escalated = false;
  #restartSignals = 0;
  #restartSignalsAtPlacing = 0;
  #cancelBackoff: Cancel | undefined;

  constructor(stage: Stage, serial: number, blueprint: Blueprint, registry: RemoteChildren) {
    super(stage, serial, blueprint);
    this.destination = destinationOf(blueprint.pedigree);
    this.#buffer = new MessageBuffer(stage, `the member ${this.destination.member}`, this.destination.mailbox);
    this.#buffer.onDrop = () => this.#endIfDrained();
    this.#stage = stage;
    this.#registry = registry;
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
    return this.#buffer.size;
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
    this.#registry.sequencer.inOrder(new Deferred(loaded), () => this.place());
  }

  /** Spawns the child on its host, if it is waiting for that and the host is in the cluster. */
  place(): void {
    const { session, closed } = this.#registry;
    if (this.#state !== 'unplaced' || this.#args === undefined || (session === undefined && !closed)) return;
    const { member, typeName, dispatcher, mailbox } = this.destination;
    const host = [...(session?.associations.values() ?? [])].find((each) => each.member.name === member);
    if (session === undefined || host === undefined) {
      if (closed) this.refused(new Error('this member has left the cluster'));
      else if (this.#cause === undefined)
        this.refused(new Error(`the cluster has no member named ${JSON.stringify(member)}`));
      return;
    }
    const token = session.refs.issue(this.#stage.border.refTo(this.address));
    const parentToken = session.refs.issue(this.#stage.refTo(this.parent!));
    this.#registry.byToken.delete(this.#token);
    this.#token = token;
    this.#registry.byToken.set(token, this);
    try {
      if (this.#args instanceof Error) throw this.#args;
      const payload = [this.#stage.codec.thrown(this.#cause?.error), ...this.#args];
      const recreated = this.#cause !== undefined;
      host.notify({ kind: 'spawn', token, parent: parentToken, typeName, recreated, dispatcher, mailbox }, ...payload);
    } catch (error) {
      this.refused(error);
      return;
    }
    this.host = host;
    this.#state = 'pending';
    this.#restartSignalsAtPlacing = this.#restartSignals;
    if (this.#suspended) this.#forwardSignal({ kind: 'hold', held: true }, undefined);
  }

  override deliver(envelope: Envelope): void {
    this.#registry.sequencer.inOrder(envelope.args, () => this.#route(envelope));
  }

  override signal(signal: Signal, payload: unknown, fromSlot: number): void {
    if (signal.kind === 'watch') this.ties.watchedFrom(fromSlot);
    else this.#registry.sequencer.inOrder([], () => this.#handleSignal(signal, payload, fromSlot));
  }

  /** This member is leaving. Resolves once the child has handled what it has been sent, and has stopped. */
  drain(): Promise<void> {
    return this.#stage.watches.stop(this.address, this.host === undefined ? 'now' : 'in-turn');
  }

  // Notices from the host.

  spawned(): void {
    this.#state = 'placed';
    for (const [envelope] of this.#buffer.take()) this.#route(envelope);
  }

  leaving(): void {
    this.#state = 'pending';
  }

  failed(error: unknown, restartSignals: number, originName?: string): void {
    const { creator, serial } = this.address;
    const restarts = this.#restartSignalsAtPlacing + restartSignals;
    const origin = FAILURE_ORIGINS.find((each) => each === originName);
    this.#stage.peers.note(this.parent!.slot, { kind: 'failed', creator, serial, restarts, origin }, error);
  }

  refused(cause: unknown): void {
    this.#fail(startFailure(this.address.path, cause));
  }

  /** @param how completes "The member …" */
  hostGone(how: string): void {
    this.#fail(new MemberLostError(`The member ${this.destination.member} ${how}`));
  }

  terminated(cause: unknown): void {
    if (this.#state === 'stopped') return;
    const { address, parent } = this;
    const stage = this.#stage;
    this.#state = 'stopped';
    this.host = undefined;
    this.#cause = { error: cause };
    this.#cancelBackoff?.();
    this.#registry.byToken.delete(this.#token);
    this.#registry.proxies.delete(this);
    for (const [envelope] of this.#buffer.take()) {
      // `ready` is rejected last, when the parent can use the name again.
      if (envelope.method === READY) this.ties.awaitReady(envelope);
      else stage.reports.undeliverable(envelope, cause);
    }
    stage.forget(this, cause);
    stage.peers.note(parent!.slot, { kind: 'terminated', creator: address.creator, serial: address.serial }, cause);
    this.affairs.ties?.sever(cause);
  }

  #fail(error: Error): void {
    if (this.#state === 'stopped') return;
    this.host = undefined;
    if (this.#stopping || this.#buffer.first?.method === STOP_IN_TURN) {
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

  #route(envelope: Envelope): void {
    const drains = envelope.method === STOP_IN_TURN;
    if (this.#state === 'placed') {
      this.#stopping ||= drains;
      this.host!.send(envelope, this.#token, this.destination.mailbox);
    } else if (this.#state === 'stopped') {
      this.#stage.reports.undeliverable(envelope, this.#cause?.error);
    } else {
      this.#buffer.add(envelope);
      if (drains) this.#endIfDrained();
      if (this.#escalated && this.#state === 'failed' && envelope.method === READY) this.#refuseReady();
    }
  }

  /** A drain with no messages before it does not wait for the host, which may never come back. */
  #endIfDrained(): void {
    if (this.host === undefined && this.#buffer.first?.method === STOP_IN_TURN) this.terminated(this.#cause?.error);
  }

  #handleSignal(signal: Signal, payload: unknown, fromSlot: number): void {
    const { kind } = signal;
    if (this.#state === 'stopped') return;
    if (kind === 'restart') this.#restartSignals++;
    if (kind === 'restart' || kind === 'resume' || kind === 'escalated') this.#escalated = kind === 'escalated';
    if (kind === 'hold') this.#suspended = signal.held;
    if (kind === 'stop') this.#beginStop(fromSlot);
    if (this.host !== undefined) this.#forwardSignal(signal, payload);
    else if (kind === 'stop') this.terminated(payload ?? this.#cause?.error);
    else if (this.#state === 'failed') this.#applyDecision(signal);
  }

  #beginStop(fromSlot: number): void {
    const { creator, serial } = this.address;
    const { slot } = this.parent!;
    this.#stopping = true;
    if (fromSlot !== slot) this.#stage.peers.note(slot, { kind: 'stopping', creator, serial });
  }

  #applyDecision(signal: Signal): void {
    if (signal.kind === 'escalated') {
      this.#refuseReady();
    } else if (signal.kind === 'restart' || signal.kind === 'resume') {
      if (this.#cause!.error instanceof ActorInitError) this.#refuseReady();
      this.#state = 'backoff';
      this.#cancelBackoff = this.#stage.clock.after(signal.kind === 'restart' ? signal.delayMs : 0, () => {
        this.#state = 'unplaced';
        this.place();
      });
    }
  }

  /** The parent's handler may be awaiting `ready`, and its own failure waits for that handler. */
  #refuseReady(): void {
    const { error } = this.#cause!;
    const refusal = error instanceof ActorInitError ? error : startFailure(this.address.path, error);
    const asks = this.#buffer.take(({ method }) => method === READY);
    for (const [envelope] of asks) this.#stage.reports.undeliverable(envelope, refusal);
  }

  #forwardSignal(signal: Signal, payload: unknown): void {
    this.host!.notify(
      { kind: 'signal', token: this.#token, ...signalFields(signal) },
      this.#stage.codec.thrown(payload),
    );
  }
}

function signalFields(signal: Signal): Pick<FrameOf<'signal'>, 'signal' | 'delayMs' | 'path'> {
  if (signal.kind === 'restart') return { signal: 'restart', delayMs: signal.delayMs };
  if (signal.kind === 'bar') return { signal: 'ancestor-stopping', path: signal.path };
  if (signal.kind === 'hold') return { signal: signal.held ? 'suspend' : 'unsuspend' };
  return { signal: signal.kind };
}
