/**
 * A proxy stands in, on the parent's member, for a child that runs on another member, its host. To the parent and to
 * watchers it is the child's cell: it forwards their signals, and reports the child's failures and its end. When the
 * host goes, the proxy fails as a child on a lost thread does, and buffers the child's messages until the parent has
 * decided and the host is back. `remote-daemon.ts` is the other end.
 */
import { ActorInitError, MemberLostError } from '@corecast/core';
import {
  type Address,
  type Cancel,
  type Cause,
  type Cell,
  type CellDescription,
  type ChildSpec,
  DeathWatch,
  type Envelope,
  FAILURE_ORIGINS,
  MAIN_SLOT,
  metricsOf,
  READY,
  type RemoteDeploy,
  Remoting,
  type Signal,
  STOP_IN_TURN,
  startFailure,
  type ThreadId,
  type ThreadRuntime,
} from '@corecast/core/internal';
import type { FrameOf } from '../transport/frames.js';
import type { Association } from './association.js';
import { MessageBuffer } from './message-buffer.js';
import type { PayloadSerializer } from './payload-serializer.js';
import type { RefSerializer } from './ref-serializer.js';

/** What a proxy needs from the member's present session in order to spawn its child. */
interface Session {
  readonly refs: RefSerializer;
  readonly payloads: PayloadSerializer;
  readonly associations: ReadonlyMap<string, Association>;
}

/** The proxies of this member's children on other members. They outlast a session, as their parents do. */
export class RemoteChildren {
  /** Undefined while this member is not in the table, and so knows no other. */
  session: Session | undefined;
  /** Whether this member has left for good. */
  closed = false;
  readonly proxies = new Set<RemoteChildProxy>();
  /** The proxies whose children have been spawned, by token. */
  readonly byToken = new Map<string, RemoteChildProxy>();

  receiveNotice(from: Association, notice: FrameOf<'spawned' | 'refused' | 'leaving' | 'failed' | 'terminated'>): void {
    const proxy = this.byToken.get(notice.token);
    if (proxy?.host !== from) return;
    const cause = from.decodeCause(notice.payload);
    if (notice.kind === 'failed') proxy.failed(cause, notice.restarts, notice.origin);
    else proxy[notice.kind](cause);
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

export class RemoteChildProxy implements Cell {
  readonly spec: ChildSpec;
  readonly address: Address;
  readonly creator: ThreadId;
  readonly serial: number;
  readonly basePath: string;
  readonly path: string;
  /** The member that the child runs on, for as long as it does. */
  host: Association | undefined;
  readonly #runtime: ThreadRuntime;
  readonly #deploy: RemoteDeploy;
  readonly #registry: RemoteChildren;
  readonly #deathWatch: DeathWatch;
  /**
   * `unplaced` waits for the host, `failed` for the parent's decision, and `backoff` for a timer. Messages are
   * forwarded only while `placed`. Signals are also forwarded while `pending`: the host has yet to accept the child, or
   * is leaving.
   */
  #state: 'unplaced' | 'pending' | 'placed' | 'failed' | 'backoff' | 'stopped' = 'unplaced';
  #token = '';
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

  /** @param spec its arguments are one payload */
  constructor(runtime: ThreadRuntime, registry: RemoteChildren, deploy: RemoteDeploy, serial: number, spec: ChildSpec) {
    this.spec = spec;
    this.address = spec.addressAt(MAIN_SLOT, serial);
    this.creator = spec.props.creator;
    this.serial = serial;
    this.basePath = spec.basePath;
    this.path = this.address.path;
    this.#runtime = runtime;
    this.#registry = registry;
    this.#deploy = deploy;
    this.#deathWatch = new DeathWatch(runtime, this);
    this.#buffer = new MessageBuffer(runtime, `the member ${deploy.member}`);
    this.#buffer.onDrop = () => this.#endIfDrained();
  }

  // As the child's cell.

  get metrics(): Cell['metrics'] {
    return metricsOf(this.#runtime, this.spec.props);
  }

  get queued(): number {
    return this.#buffer.size;
  }

  /** The spawn leaves ahead of all that is sent after it, so the host knows the child before a ref to it arrives there. */
  start(): void {
    this.#registry.proxies.add(this);
    this.place();
  }

  deliver(envelope: Envelope): void {
    const drains = envelope.method === STOP_IN_TURN;
    if (this.#state === 'placed') {
      this.#stopping ||= drains;
      this.host!.outbound.forward(envelope);
    } else if (this.#state === 'stopped') {
      this.#runtime.reporter.undeliverable(envelope, this.#cause?.error);
    } else {
      this.#buffer.add(envelope);
      if (drains) this.#endIfDrained();
      if (this.#escalated && this.#state === 'failed' && envelope.method === READY) this.#refuseReady();
    }
  }

  signal(signal: Signal, payload: unknown, fromSlot: number): void {
    if (signal.kind === 'watch') this.#deathWatch.addWatcher(fromSlot);
    else if (this.#state !== 'stopped') this.#handleSignal(signal, payload, fromSlot);
  }

  /** The buffer drops a message itself when its asker gives up. */
  withdraw(): void {}

  /** Only buffered messages are the proxy's, and those make no progress. */
  lastProgress(): number {
    return -Infinity;
  }

  describe(): CellDescription {
    const state = this.host !== undefined ? 'remote' : this.#state === 'failed' ? 'failed' : 'restarting';
    return { state, handling: undefined, children: 0 };
  }

  kill(): void {
    this.#cancelBackoff?.();
  }

  // For the gateway.

  /** Spawns the child on its host, if it is waiting for that and the host is in the cluster. */
  place(): void {
    const { session, closed } = this.#registry;
    if (this.#state !== 'unplaced' || (session === undefined && !closed)) return;
    const { member } = this.#deploy;
    const host = [...(session?.associations.values() ?? [])].find((each) => each.member.name === member);
    if (session !== undefined && host !== undefined) this.#spawnOn(host, session);
    else if (closed) this.refused(new Error('this member has left the cluster'));
    else if (this.#cause === undefined)
      this.refused(new Error(`the cluster has no member named ${JSON.stringify(member)}`));
  }

  #spawnOn(host: Association, { refs, payloads }: Session): void {
    const runtime = this.#runtime;
    const { typeName, dispatcher, mailbox } = this.#deploy;
    const token = refs.issue(runtime.refTo(this.address, runtime.extensions.get(Remoting).createRoute()));
    const parent = refs.issue(runtime.refTo(this.#parent()));
    const args = payloads.write(this.spec.args as unknown[]);
    const recreated = this.#cause !== undefined;
    this.#registry.byToken.delete(this.#token);
    this.#registry.byToken.set(token, this);
    this.host = host;
    this.#token = token;
    this.#state = 'pending';
    this.#restartSignalsAtPlacing = this.#restartSignals;
    host.notify({ kind: 'spawn', token, parent, typeName, args, recreated, dispatcher, mailbox }, this.#cause?.error);
    if (this.#suspended) this.#forwardSignal({ kind: 'suspend', suspended: true }, undefined);
  }

  #parent(): Address {
    return this.spec.props.parent!;
  }

  /** This member is leaving. Resolves once the child has handled what it has been sent, and has stopped. */
  drain(): Promise<void> {
    return this.#runtime.watches.stop(this.address, this.host === undefined ? 'now' : 'in-turn');
  }

  // Notices from the host.

  spawned(): void {
    this.#state = 'placed';
    for (const [envelope] of this.#buffer.take()) this.deliver(envelope);
  }

  leaving(): void {
    this.#state = 'pending';
  }

  failed(error: unknown, restartSignals: number, originName?: string): void {
    const { creator, serial } = this.address;
    const restarts = this.#restartSignalsAtPlacing + restartSignals;
    const origin = FAILURE_ORIGINS.find((each) => each === originName);
    this.#runtime.peers.control(this.#parent().slot, { kind: 'failed', creator, serial, restarts, origin }, error);
  }

  refused(cause: unknown): void {
    this.#fail(startFailure(this.address.path, cause));
  }

  /** @param how completes "The member …" */
  hostGone(how: string): void {
    this.#fail(new MemberLostError(`The member ${this.#deploy.member} ${how}`));
  }

  terminated(cause: unknown): void {
    if (this.#state === 'stopped') return;
    const runtime = this.#runtime;
    this.#state = 'stopped';
    this.host = undefined;
    this.#cause = { error: cause };
    this.#cancelBackoff?.();
    this.#registry.byToken.delete(this.#token);
    this.#registry.proxies.delete(this);
    // `ready` is rejected last, when the parent can use the name again.
    const awaitingStart = this.#buffer.take(({ method }) => method === READY);
    for (const [envelope] of this.#buffer.take()) runtime.reporter.undeliverable(envelope, cause);
    runtime.cellStopped(this, cause);
    this.#deathWatch.close(cause);
    for (const [envelope] of awaitingStart) runtime.reporter.undeliverable(envelope, cause);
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
    this.#runtime.reporter.failure(this, error);
    this.failed(error, 0);
    if (this.#escalated) this.#refuseReady();
  }

  /** A drain with no messages before it does not wait for the host, which may never come back. */
  #endIfDrained(): void {
    if (this.host === undefined && this.#buffer.first?.method === STOP_IN_TURN) this.terminated(this.#cause?.error);
  }

  #handleSignal(signal: Signal, payload: unknown, fromSlot: number): void {
    const { kind } = signal;
    if (kind === 'restart') this.#restartSignals++;
    if (kind === 'restart' || kind === 'resume' || kind === 'escalated') this.#escalated = kind === 'escalated';
    if (kind === 'suspend') this.#suspended = signal.suspended;
    if (kind === 'stop') this.#beginStop(fromSlot);
    if (this.host !== undefined) this.#forwardSignal(signal, payload);
    else if (kind === 'stop') this.terminated(payload ?? this.#cause?.error);
    else if (this.#state === 'failed') this.#applyDecision(signal);
  }

  #beginStop(fromSlot: number): void {
    const { creator, serial } = this.address;
    const { slot } = this.#parent();
    this.#stopping = true;
    if (fromSlot !== slot) this.#runtime.peers.control(slot, { kind: 'stopping', creator, serial });
  }

  #applyDecision(signal: Signal): void {
    if (signal.kind === 'escalated') {
      this.#refuseReady();
    } else if (signal.kind === 'restart' || signal.kind === 'resume') {
      if (this.#cause!.error instanceof ActorInitError) this.#refuseReady();
      this.#state = 'backoff';
      this.#cancelBackoff = this.#runtime.clock.after(signal.kind === 'restart' ? signal.delayMs : 0, () => {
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
    for (const [envelope] of asks) this.#runtime.reporter.undeliverable(envelope, refusal);
  }

  #forwardSignal(signal: Signal, payload: unknown): void {
    this.host!.notify({ kind: 'signal', token: this.#token, ...signalFields(signal) }, payload);
  }
}

function signalFields(signal: Signal): Pick<FrameOf<'signal'>, 'signal' | 'delayMs' | 'path'> {
  if (signal.kind === 'restart') return { signal: 'restart', delayMs: signal.delayMs };
  if (signal.kind === 'ancestorStopping') return { signal: 'ancestor-stopping', path: signal.path };
  if (signal.kind === 'suspend') return { signal: signal.suspended ? 'suspend' : 'unsuspend' };
  return { signal: signal.kind };
}
