/**
 * The entities of one type on one thread. It stands in for their parent.
 *
 * An entity has at most one activation, which stays in `#live` until it has stopped. Whatever ends it, a failure too,
 * its waiting messages come back here in order, and the first of them makes the next.
 */
import { Deferred } from '@corecast/wire';
import { Address } from '../actor/address.js';
import { Pedigree } from '../actor/blueprint.js';
import type { Cell } from '../actor/cell.js';
import { Child, type Family } from '../actor/child.js';
import { DefaultBackoff } from '../actor/default-backoff.js';
import { foreignAddress } from '../actor/entity-address.js';
import type { Envelope } from '../actor/envelope.js';
import { OriginTracker } from '../actor/failure-origin.js';
import { FIND_CHILD, PASSIVATE, STOP_IN_TURN } from '../actor/method.js';
import type { Cancel } from '../clock.js';
import { MemberLostError } from '../errors.js';
import { decodeSegment, USER_ENTITIES } from '../path.js';
import { RecentMap } from '../recent-map.js';
import { relay } from '../remote/relay.js';
import { Activation, type Failures, forwardingOf, type Keeper } from './activation.js';
import type { CLOSES, EntityType, EntityTypes } from './entity-types.js';
import type { EntityVenue } from './entity-venue.js';
import { Resting } from './resting.js';

/** A guess. It bounds only the ids that wait for a caller: a successor that is due at once is never forgotten. */
const REMEMBERED_FAILURES = 1024;

export class Colony implements Family, Keeper {
  readonly venue: EntityVenue;
  readonly whose: keyof typeof CLOSES;
  readonly replaces = undefined;
  readonly #types: EntityTypes;
  readonly #pedigree: Pedigree;
  readonly #idleMs: number;
  /** This thread's share. */
  readonly #maxLive: number;
  /** By path. */
  readonly #live = new Map<string, Activation>();
  /** The least recently used first. One may have got a message since, and is found out when its turn comes. */
  readonly #resting = new Resting<Activation>();
  /** By path, for entities with no activation. */
  readonly #failures = new RecentMap<string, Failures>(REMEMBERED_FAILURES);
  #stopping = 0;
  #cancelSweep: Cancel | undefined;
  #onEmpty: (() => void) | undefined;

  constructor(venue: EntityVenue, types: EntityTypes, type: EntityType) {
    const { settings, slot, thread } = venue;
    const { idleMs = Infinity, maxLive = Infinity } = type.passivation ?? {};
    const dispatcher = settings.dispatcherAt(type.dispatcherIndex);
    const mailbox = type.mailboxId === undefined ? dispatcher.mailbox : settings.mailbox(type.mailboxId);
    const parent = new Address(slot, thread, venue.spawner.nextSerial(), type.path);
    this.venue = venue;
    this.whose = type.path.startsWith(USER_ENTITIES) ? 'user' : 'system';
    this.#types = types;
    this.#pedigree = new Pedigree({ source: type.classKey, dispatcher, mailbox, queue: undefined }, parent, thread, []);
    this.#idleMs = idleMs;
    this.#maxLive = Math.max(1, Math.floor(maxLive / dispatcher.threads));
  }

  get size(): number {
    return this.#live.size;
  }

  get paths(): string[] {
    return [...this.#live.keys()];
  }

  find(path: string): Cell | undefined {
    return this.#live.get(path)?.cell;
  }

  deliver(envelope: Envelope): void {
    this.#recipientOf(envelope)?.deliver(envelope);
  }

  /** For a closed type. Resolves when all have stopped. */
  async passivateAll(): Promise<void> {
    if (this.#live.size === 0) return;
    for (const activation of this.#live.values()) activation.passivate();
    await new Promise<void>((resolve) => {
      this.#onEmpty = resolve;
    });
  }

  /** Undefined if the message needs none, or cannot have one. It has been dealt with then. */
  #recipientOf(envelope: Envelope): Activation | undefined {
    const { to, method, status } = envelope;
    if (status === 'dead') return undefined;
    const activation = this.#live.get(to.stem);
    if (activation !== undefined) return activation;
    if (method === PASSIVATE || method === STOP_IN_TURN || method === FIND_CHILD) envelope.resolve(undefined);
    else if (this.#types.isClosed(this.whose)) this.venue.reports.undeliverable(envelope, undefined);
    else if (this.admits(envelope)) return this.#activate(to.stem);
    return undefined;
  }

  #activate(path: string): Activation {
    const { spawner, placement, offspring, directory, slot } = this.venue;
    this.#trimTo(this.#maxLive - 1);
    const blueprint = this.#pedigree.blueprint(path, [decodeSegment(path.slice(path.lastIndexOf('/') + 1))]);
    const address = blueprint.addressAt(placement.placeAt(slot), spawner.nextSerial());
    const child = new Child(this, blueprint, address, undefined);
    offspring.add(child);
    const activation = new Activation(this, directory.create(address.serial, blueprint), child);
    this.#live.set(path, activation);
    if (this.#failures.size > 0) this.#backOff(activation, path);
    return activation;
  }

  #backOff(activation: Activation, path: string): void {
    const failures = this.#failures.get(path);
    if (failures === undefined) return;
    const { clock, table } = this.venue;
    const cell = activation.cell!;
    this.#failures.delete(path);
    activation.failures = failures;
    cell.ownAffairs.origins = new OriginTracker(failures.method, true, table.clustered);
    if (failures.startsAt > clock.now()) cell.delayStart(failures.startsAt - clock.now());
  }

  // As the parent.

  /** On a stack of its own, like any parent's decision. */
  failed(child: Child): void {
    const activation = this.#live.get(child.blueprint.stem)!;
    const backoff = activation.failures?.backoff ?? new DefaultBackoff();
    const method = activation.cell?.affairs.trouble?.message?.method;
    activation.failures = { backoff, method, startsAt: this.venue.clock.now() + child.nextWait(backoff).delayMs };
    activation.failed = true;
    this.venue.queue.defer(() => child.stop());
  }

  ended({ blueprint: { stem } }: Child): void {
    const activation = this.#live.get(stem)!;
    const { stashed, queued } = activation.takeBequest();
    this.#live.delete(stem);
    this.#stopping--;
    if (activation.failed) this.#failures.set(stem, activation.failures!);
    const forwardTo = activation.forwardTo ?? (stashed.some(needsActivation) ? undefined : evictionAhead(queued));
    if (forwardTo !== undefined) {
      this.#forward(activation, [...stashed, ...queued], forwardTo);
    } else {
      activation.end();
      for (const envelope of stashed) this.#recipientOf(envelope)?.restore(envelope);
      for (const envelope of queued) this.deliver(envelope);
    }
    if (this.#live.size === 0) this.#onEmpty?.();
  }

  stopped(): void {}

  // In a cluster.

  /** Each thread looks for itself, since after a pause the main thread may be the last to wake. */
  admits(envelope: Envelope): boolean {
    const { table, clock, reports } = this.venue;
    if (!table.clustered || this.whose === 'system' || table.hasLease(clock)) return true;
    const what = `${envelope.to.path} did not handle ${envelope.method.name}(): its member has no lease`;
    reports.deadLetter(envelope, 'member-lost', envelope.awaited && new MemberLostError(what));
    return false;
  }

  /** The stops are answered last, for then the gateway sends on what it has. */
  #forward(activation: Activation, waiting: readonly Envelope[], stem: string): void {
    const send = (): void => {
      const to = foreignAddress(stem);
      for (const envelope of waiting) if (envelope.method !== STOP_IN_TURN) relay(this.venue, envelope, to);
      for (const envelope of waiting) if (envelope.method === STOP_IN_TURN) envelope.resolve(undefined);
      activation.end();
    };
    const loading = waiting.flatMap(({ args }) => (args instanceof Deferred ? [args.values] : []));
    if (loading.length === 0) send();
    else this.venue.queue.beginUntil(Promise.allSettled(loading).then(send));
  }

  // Passivation.

  rests(activation: Activation, used: boolean): void {
    if (used && (this.#idleMs !== Infinity || this.#maxLive !== Infinity)) {
      activation.idleSince = this.venue.clock.now();
      this.#resting.add(activation);
      this.#cancelSweep ??= this.venue.clock.after(this.#idleMs, this.#sweep);
      this.#trimTo(this.#maxLive);
    } else if (activation.due) {
      activation.passivate();
    }
  }

  wakes(activation: Activation): void {
    this.#resting.delete(activation);
    activation.due = false;
  }

  stops(activation: Activation): void {
    this.#resting.delete(activation);
    this.#stopping++;
  }

  /** Busy ones stay, for one of them may be waiting for the newcomer. */
  #trimTo(count: number): void {
    while (this.#resting.oldest !== undefined && this.#live.size - this.#stopping > count) {
      this.#dismiss(this.#resting.oldest);
    }
  }

  readonly #sweep = (): void => {
    const { clock } = this.venue;
    const now = clock.now();
    this.#cancelSweep = undefined;
    for (let activation = this.#resting.oldest; activation !== undefined; activation = this.#resting.oldest) {
      const leftMs = activation.idleSince + this.#idleMs - now;
      if (leftMs > 0) {
        this.#cancelSweep = clock.after(leftMs, this.#sweep);
        return;
      }
      this.#dismiss(activation);
    }
  };

  #dismiss(activation: Activation): void {
    this.#resting.delete(activation);
    if (activation.idle) activation.passivate();
    else activation.due = true;
  }
}

function needsActivation({ method, status }: Envelope): boolean {
  return status !== 'dead' && method !== STOP_IN_TURN;
}

/** An eviction with no message before it finds no successor to stop, and what is behind it must not make one. */
function evictionAhead(queued: readonly Envelope[]): string | undefined {
  const first = queued.find((envelope) => needsActivation(envelope) || forwardingOf(envelope) !== undefined);
  return first && forwardingOf(first);
}
