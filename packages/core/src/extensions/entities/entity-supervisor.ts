/**
 * The entities of one type on one thread. It stands in for their parent.
 *
 * An entity has at most one activation, which stays in `#activations` until it has stopped. Whatever ends it, a failure
 * too, its waiting messages come back here in order, and the first of them creates the next activation.
 */

import type { ActorCell } from '../../actor/actor-cell.js';
import { Child, type Supervisor } from '../../actor/supervision/child.js';
import { DefaultBackoff } from '../../actor/supervision/default-backoff.js';
import { OriginTracker } from '../../actor/supervision/failure-origin.js';
import type { Cancel } from '../../base/clock.js';
import { MemberLostError } from '../../base/errors.js';
import { decodeSegment } from '../../base/path.js';
import { RecentMap } from '../../base/recent-map.js';
import { USER_ENTITIES } from '../../config/index.js';
import type { ActorRef } from '../../messaging/actor-ref.js';
import { Address } from '../../protocol/address.js';
import type { Envelope } from '../../protocol/envelope.js';
import { FIND_CHILD, PING, STOP_IN_TURN } from '../../protocol/method.js';
import { Props } from '../../protocol/props.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import type { ClusterState } from '../remoting/cluster-state.js';
import { remoteAddress } from '../remoting/gateway.js';
import { Remoting } from '../remoting/remoting.js';
import { Activation, type ActivationListener, evictionTarget, type FailureHistory, PASSIVATE } from './activation.js';
import type { EntityType, EntityTypes, Guardian } from './entity-types.js';
import { LruList } from './lru-list.js';

/** A guess. It bounds only the ids that wait for a caller: an entity that has messages waiting is never forgotten. */
const REMEMBERED_FAILURES = 1024;

export class EntitySupervisor implements Supervisor, ActivationListener {
  readonly runtime: ThreadRuntime;
  readonly guardian: Guardian;
  readonly passivates: boolean;
  readonly #types: EntityTypes;
  readonly #cluster: ClusterState;
  readonly #props: Props;
  readonly #idleMs: number;
  /** This thread's share of the type's `maxLive`. */
  readonly #maxLive: number;
  /** By path. */
  readonly #activations = new Map<string, Activation>();
  /** One that has got a message since it was added is removed when its turn comes. */
  readonly #idle = new LruList<Activation>();
  /** By path, for entities with no activation. */
  readonly #failures = new RecentMap<string, FailureHistory>(REMEMBERED_FAILURES);
  #stopping = 0;
  #cancelSweep: Cancel | undefined;
  #onEmpty: (() => void) | undefined;

  constructor(runtime: ThreadRuntime, types: EntityTypes, type: EntityType) {
    const { settings, slot, thread } = runtime;
    const { idleMs = Infinity, maxLive = Infinity } = type.passivation ?? {};
    const dispatcher = settings.dispatcherAt(type.dispatcherIndex);
    const mailbox = type.mailboxId === undefined ? dispatcher.mailbox : settings.mailbox(type.mailboxId);
    const parent = new Address(slot, thread, runtime.childRegistry.takeSerials(), type.path);
    this.runtime = runtime;
    this.guardian = type.path.startsWith(USER_ENTITIES) ? 'user' : 'system';
    this.passivates = type.passivation !== undefined;
    this.#types = types;
    this.#cluster = runtime.extensions.get(Remoting).cluster;
    this.#props = new Props({ source: type.classKey, dispatcher, mailbox }, parent, thread, []);
    this.#idleMs = idleMs;
    this.#maxLive = Math.max(1, Math.floor(maxLive / dispatcher.threads));
  }

  get size(): number {
    return this.#activations.size;
  }

  get paths(): string[] {
    return [...this.#activations.keys()];
  }

  find(path: string): ActorCell | undefined {
    return this.#activations.get(path)?.cell;
  }

  deliver(envelope: Envelope): void {
    this.#activationFor(envelope)?.deliver(envelope);
  }

  /** Returns false, and does nothing, unless the recipient is of this type and has an activation. */
  deliverIfActive(envelope: Envelope): boolean {
    const activation = this.#activations.get(envelope.to.basePath);
    if (envelope.status !== 'dead') activation?.deliver(envelope);
    return activation !== undefined;
  }

  /** For a type that has been closed. Resolves when all have stopped. */
  async passivateAll(): Promise<void> {
    if (this.#activations.size === 0) return;
    for (const activation of this.#activations.values()) activation.passivate();
    await new Promise<void>((resolve) => {
      this.#onEmpty = resolve;
    });
  }

  /** Undefined if the message needs no activation or cannot have one, and so has been answered or refused. */
  #activationFor(envelope: Envelope): Activation | undefined {
    const { to, method, status } = envelope;
    if (status === 'dead') return undefined;
    const activation = this.#activations.get(to.basePath);
    if (activation !== undefined) return activation;
    if (NEED_NO_ACTIVATION.includes(method)) envelope.resolve(undefined);
    else if (this.#isClosed()) this.runtime.reporter.undeliverable(envelope, undefined);
    else if (this.admits(envelope)) return this.#activate(to.basePath);
    return undefined;
  }

  /** Only a stray callback on an ending thread can still send to that thread's entities. */
  #isClosed(): boolean {
    return this.#types.isClosed(this.guardian) || this.runtime.table.hasTimedOut(this.runtime.slot);
  }

  #activate(path: string): Activation {
    const { placement, childRegistry, directory, slot } = this.runtime;
    this.#trimTo(this.#maxLive - 1);
    const spec = this.#props.childSpec(path, [decodeSegment(path.slice(path.lastIndexOf('/') + 1))]);
    const address = spec.addressAt(placement.placeAt(slot), childRegistry.takeSerials());
    const child = new Child(this, spec, address);
    childRegistry.add(child);
    const activation = new Activation(this, directory.create(address.serial, spec) as ActorCell, child);
    this.#activations.set(path, activation);
    if (this.#failures.size > 0) this.#backOff(activation, path);
    return activation;
  }

  #backOff(activation: Activation, path: string): void {
    const failures = this.#failures.get(path);
    if (failures === undefined) return;
    const cell = activation.cell!;
    const delayMs = failures.startsAt - this.runtime.clock.now();
    this.#failures.delete(path);
    activation.failures = failures;
    cell.trackOrigins(new OriginTracker(failures.method, true, this.#cluster.joined));
    if (delayMs > 0) cell.delayStart(delayMs);
  }

  /** Each thread checks the lease for itself, since after a pause the main thread may be the last to wake. */
  admits(envelope: Envelope): boolean {
    const { reporter } = this.runtime;
    if (!this.#cluster.joined || this.guardian === 'system' || this.#cluster.hasLease) return true;
    const what = `${envelope.to.path} did not handle ${envelope.method.name}(): its member has no lease`;
    reporter.deadLetter(envelope, 'member-lost', envelope.awaited && new MemberLostError(what));
    return false;
  }

  // As the supervisor.

  /** A failed activation is stopped, on a stack of its own like any parent's decision. */
  childFailed(child: Child): void {
    const activation = this.#activations.get(child.spec.basePath)!;
    const backoff = activation.failures?.backoff ?? new DefaultBackoff();
    const startsAt = this.runtime.clock.now() + child.nextDelay(backoff).delayMs;
    activation.failures = { backoff, method: activation.cell?.failedMethod, startsAt };
    activation.failed = true;
    this.runtime.queue.defer(() => child.stop());
  }

  childStopped({ spec: { basePath: path } }: Child): false {
    const activation = this.#activations.get(path)!;
    const { stashed, queued } = activation.takeBuffer();
    this.#activations.delete(path);
    this.#stopping--;
    if (activation.failed) this.#failures.set(path, activation.failures!);
    const forwardTo = activation.forwardTo ?? (stashed.some(needsActivation) ? undefined : evictionAhead(queued));
    if (forwardTo !== undefined) {
      this.#forward(activation, [...stashed, ...queued], this.runtime.refTo(remoteAddress(forwardTo)));
    } else {
      activation.answerStopRequests();
      for (const envelope of stashed) this.#activationFor(envelope)?.restoreStashed(envelope);
      for (const envelope of queued) this.deliver(envelope);
    }
    if (this.#activations.size === 0) this.#onEmpty?.();
    return false;
  }

  /** The requests to stop are answered last, since the gateway then sends on what it holds itself. */
  #forward(activation: Activation, waiting: readonly Envelope[], { address, route }: ActorRef): void {
    const send = (): void => {
      for (const each of waiting) if (each.method !== STOP_IN_TURN) this.runtime.asks.forward(each, address, route);
      for (const each of waiting) if (each.method === STOP_IN_TURN) each.resolve(undefined);
      activation.answerStopRequests();
    };
    if (waiting.every(({ isComplete }) => isComplete)) send();
    else this.runtime.queue.trackAsync(Promise.all(waiting.map(({ pendingArgs }) => pendingArgs)).then(send));
  }

  // Passivation.

  activationIdle(activation: Activation, wasUsed: boolean): void {
    if (wasUsed && (this.#idleMs !== Infinity || this.#maxLive !== Infinity)) {
      activation.idleSince = this.runtime.clock.now();
      this.#idle.add(activation);
      this.#cancelSweep ??= this.runtime.clock.after(this.#idleMs, this.#sweep);
      this.#trimTo(this.#maxLive);
    } else if (activation.passivationDue) {
      activation.passivate();
    }
  }

  activationBusy(activation: Activation): void {
    this.#idle.delete(activation);
    activation.passivationDue = false;
  }

  activationStopping(activation: Activation): void {
    this.#idle.delete(activation);
    this.#stopping++;
  }

  /** Busy activations stay, since one of them may be waiting for the new one. */
  #trimTo(count: number): void {
    while (this.#idle.oldest !== undefined && this.#activations.size - this.#stopping > count)
      this.#passivateWhenIdle(this.#idle.oldest);
  }

  readonly #sweep = (): void => {
    const { clock } = this.runtime;
    const now = clock.now();
    this.#cancelSweep = undefined;
    for (let activation = this.#idle.oldest; activation !== undefined; activation = this.#idle.oldest) {
      const leftMs = activation.idleSince + this.#idleMs - now;
      if (leftMs > 0) {
        this.#cancelSweep = clock.after(leftMs, this.#sweep);
        return;
      }
      this.#passivateWhenIdle(activation);
    }
  };

  #passivateWhenIdle(activation: Activation): void {
    this.#idle.delete(activation);
    if (activation.isIdle) activation.passivate();
    else activation.passivationDue = true;
  }
}

const NEED_NO_ACTIVATION = [PASSIVATE, STOP_IN_TURN, FIND_CHILD, PING];

function needsActivation({ method, status }: Envelope): boolean {
  return status !== 'dead' && method !== STOP_IN_TURN;
}

/** An eviction with no message before it finds no activation to stop, and the messages behind it must not create one. */
function evictionAhead(queued: readonly Envelope[]): string | undefined {
  const first = queued.find((envelope) => needsActivation(envelope) || evictionTarget(envelope) !== undefined);
  return first && evictionTarget(first);
}
