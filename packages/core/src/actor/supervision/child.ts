import type { Cancel } from '../../base/clock.js';
import { ActorInitError, startFailure } from '../../base/errors.js';
import { RestartHistory } from '../../base/restart-history.js';
import type { ActorRef } from '../../messaging/actor-ref.js';
import type { RefRoute } from '../../messaging/ref-route.js';
import type { Address } from '../../protocol/address.js';
import type { FailureOrigin, RecreateCause, RestartDelay, Signal } from '../../protocol/control.js';
import type { ActorMetrics, ChildSpec } from '../../protocol/props.js';
import type { ReportedActor } from '../../protocol/reporter.js';
import { metricsOf, type RuntimeContext } from '../runtime-context.js';
import { DefaultBackoff } from './default-backoff.js';

/** Whoever decides about a child: its parent's `Children`, or an extension that stands in for a parent. */
export interface Supervisor {
  readonly runtime: RuntimeContext;
  /** Whether a new actor may take the address of a child that has stopped. */
  readonly reusesAddresses?: boolean;
  childFailed(child: Child): void;
  /** The child has stopped. True means that another actor takes its address, for which the `Child` is kept. */
  childStopped(child: Child, cause: unknown): boolean;
}

/** What a supervisor has to remember of a child that has not simply been running since its spawn. */
class ChildStats {
  /** `failed` waits for the parent's decision, and `escalated` for the grandparent's. */
  state: 'active' | 'failed' | 'escalated' | 'stopping' = 'active';
  /** The failure that waits for a decision, or that stops the child. */
  error: unknown;
  /** What brought the last failure about. */
  origin: FailureOrigin = 'caller';
  /** `lost`: its thread has died, so it has no cell. */
  presence: 'live' | 'lost' | 'recreating' = 'live';
  suspended = false;
  /** Whether it has outlived its parent's old instance, and restarts once the new one has started. */
  survivor = false;
  /** How many restart signals its present cell has been sent. */
  restartSignals = 0;
  history: RestartHistory | undefined;
  defaultBackoff: DefaultBackoff | undefined;
  cancelRecreate: Cancel | undefined;
  route: RefRoute | undefined;
}

/** Is shared by all children that have none of their own. */
const NO_STATS: Readonly<ChildStats> = new ChildStats();

/**
 * A supervisor's handle on one child, on the supervisor's thread. It turns decisions into signals. While the child is
 * lost with a thread, it stands in for the child's cell, and it creates the child again.
 */
export class Child implements ReportedActor {
  readonly supervisor: Supervisor;
  readonly spec: ChildSpec;
  readonly slot: number;
  readonly serial: number;
  #stats = NO_STATS;

  /** @param route the route of the child's refs, if they have one */
  constructor(supervisor: Supervisor, spec: ChildSpec, { slot, serial }: Address, route?: RefRoute) {
    this.supervisor = supervisor;
    this.spec = spec;
    this.slot = slot;
    this.serial = serial;
    if (route !== undefined) this.ownStats().route = route;
  }

  /** The child's stats, for writing. They are created at the first call. */
  ownStats(): ChildStats {
    if (this.#stats === NO_STATS) this.#stats = new ChildStats();
    return this.#stats;
  }

  /** It is not stored, since that would add a seventh to the memory of an idle actor. */
  get address(): Address {
    return this.spec.addressAt(this.slot, this.serial);
  }

  get ref(): ActorRef {
    return this.supervisor.runtime.refTo(this.address, this.#stats.route);
  }

  get metrics(): ActorMetrics {
    return metricsOf(this.supervisor.runtime, this.spec.props);
  }

  get state(): ChildStats['state'] {
    return this.#stats.state;
  }

  get error(): unknown {
    return this.#stats.error;
  }

  get origin(): FailureOrigin {
    return this.#stats.origin;
  }

  get isSurvivor(): boolean {
    return this.#stats.survivor;
  }

  get isLive(): boolean {
    return this.#stats.presence === 'live';
  }

  history(): RestartHistory {
    this.ownStats().history ??= new RestartHistory();
    return this.#stats.history!;
  }

  defaultBackoff(): DefaultBackoff {
    this.ownStats().defaultBackoff ??= new DefaultBackoff();
    return this.#stats.defaultBackoff!;
  }

  /** The delay before the restart for its last failure, if no strategy sets another. */
  nextDelay(backoff = this.defaultBackoff()): RestartDelay {
    const { runtime } = this.supervisor;
    return backoff.next(this.origin, runtime.clock.now(), () => runtime.random());
  }

  // What the supervisor's thread hears of the child.

  /** A failure from before the child saw the last `restart` signal is ignored, since that restart covers it. */
  failed(error: unknown, restartSignals: number, origin?: FailureOrigin): void {
    if (this.state !== 'active' || restartSignals !== this.#stats.restartSignals) return;
    const stats = this.ownStats();
    stats.state = 'failed';
    stats.error = error;
    stats.origin = origin ?? (error instanceof ActorInitError ? 'start' : 'caller');
    this.supervisor.childFailed(this);
  }

  markStopping(): void {
    this.ownStats().state = 'stopping';
  }

  /** The new cell ignores the signals that were sent before its creation, so those that still matter are repeated. */
  moved(): void {
    this.#createAgain('replacement');
    if (this.state === 'stopping') this.#signal({ kind: 'stop' }, this.error);
  }

  threadLost(error: unknown): void {
    this.ownStats().presence = 'lost';
    if (this.state === 'stopping') {
      this.#finishLostStop();
    } else if (this.spec.props.ancestorSlots.includes(this.slot)) {
      // An ancestor was lost with the same thread. The failure is that one's, and all below it stop.
      this.stop(error);
    } else {
      this.supervisor.runtime.reporter.failure(this, error);
      this.ownStats().state = 'active';
      // The origin causes no delay, since a thread that keeps dying has a backoff of its own.
      this.failed(error, this.#stats.restartSignals, 'caller');
    }
  }

  // What the supervisor does to the child.

  /** Has the child's thread create its cell. */
  create(cause?: RecreateCause): void {
    this.supervisor.runtime.peers.at(this.slot).create(this.serial, this.spec, cause);
  }

  resume(): void {
    if (this.isLive && this.origin !== 'start') {
      this.#clearFailure();
      this.#signal({ kind: 'resume' });
    } else {
      // There is no instance to go on with.
      this.restart(this.error, this.nextDelay().delayMs);
    }
  }

  /** @param idleMs as in `RestartDelay` */
  restart(error: unknown, delayMs: number, untilMessageMs = 0): void {
    if (this.state === 'stopping') return;
    this.#clearFailure();
    if (this.#stats.presence === 'lost') {
      void this.#recreate({ error }, delayMs);
    } else if (this.isLive) {
      this.ownStats().restartSignals++;
      this.#signal({ kind: 'restart', delayMs, untilMessageMs }, error);
    }
  }

  /** Starts a new actor at the address of this one, which has stopped. */
  replace(delayMs: number, onCreated: () => void): void {
    this.#clearFailure();
    this.ownStats().history = undefined;
    this.ownStats().defaultBackoff = undefined;
    void this.#recreate('replacement', delayMs, onCreated);
  }

  escalate(): void {
    this.ownStats().state = 'escalated';
    const { address, error } = this;
    // A lost child has no cell, so its thread's directory refuses `ready`, and needs the error for that.
    const refusal = this.isLive
      ? undefined
      : error instanceof ActorInitError
        ? error
        : startFailure(address.path, error);
    this.supervisor.runtime.peers.at(this.slot).signal(address, { kind: 'escalated' }, refusal);
  }

  stop(cause?: unknown): void {
    if (this.state === 'stopping') return;
    this.markStopping();
    this.ownStats().error = cause ?? this.error;
    if (this.isLive) this.#signal({ kind: 'stop' }, this.error);
    else this.#finishLostStop();
  }

  setSuspended(suspended: boolean): void {
    if (this.#stats.suspended === suspended) return;
    this.ownStats().suspended = suspended;
    this.#signal({ kind: 'suspend', suspended });
  }

  ancestorStopping(path: string): void {
    this.#signal({ kind: 'ancestorStopping', path });
  }

  #clearFailure(): void {
    this.ownStats().state = 'active';
    this.ownStats().error = undefined;
  }

  #signal(signal: Signal, payload?: unknown): void {
    if (this.isLive) this.supervisor.runtime.peers.at(this.slot).signal(this.address, signal, payload);
  }

  /** The old actor's descendants on other threads must have stopped first, since the new one will want their names. */
  async #recreate(cause: RecreateCause, delayMs: number, onCreated?: () => void): Promise<void> {
    const { runtime } = this.supervisor;
    const stats = this.ownStats();
    const create = (): void => {
      this.#createAgain(cause);
      onCreated?.();
    };
    let cancelled = false;
    stats.presence = 'recreating';
    stats.cancelRecreate = () => {
      cancelled = true;
    };
    await runtime.orphansStopped(this.address.path);
    if (cancelled) return;
    if (delayMs > 0) stats.cancelRecreate = runtime.clock.after(delayMs, create);
    else create();
  }

  #createAgain(cause: RecreateCause): void {
    const stats = this.ownStats();
    stats.presence = 'live';
    stats.restartSignals = 0;
    this.create(cause);
    if (stats.suspended) this.#signal({ kind: 'suspend', suspended: true });
  }

  /** A child with no cell cannot say that it has stopped, so this says it in its place. */
  #finishLostStop(): void {
    const { runtime } = this.supervisor;
    const { creator, serial, path } = this.address;
    this.#stats.cancelRecreate?.();
    void runtime.orphansStopped(path).then(() => {
      runtime.peers.control(runtime.slot, { kind: 'terminated', creator, serial }, this.error);
      runtime.peers.control(this.slot, { kind: 'gone', creator, serial }, this.error);
    });
  }
}
