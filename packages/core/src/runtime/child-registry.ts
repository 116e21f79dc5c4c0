import type { RuntimeContext } from '../actor/runtime-context.js';
import type { Child } from '../actor/supervision/child.js';
import { startFailure } from '../base/errors.js';
import { type Address, actorId, slotOf } from '../protocol/address.js';
import type { ThreadLoss } from '../protocol/topology.js';
import type { Extensions } from './extension.js';

/** A start that is under way at this many deaths of its thread in a row is taken for their cause. A guess. */
const DEATHS_TO_BLAME = 3;

/** The actors that this thread has created, wherever they run. This thread alone knows whether they still exist. */
export class ChildRegistry {
  /** Paths that belong to an extension, and that no child may have. */
  readonly reservedPaths = new Set<string>();
  /** By serial, for the actors that an extension creates only when they are wanted. Each says whether its actor will come. */
  readonly onDemand = new Map<number, (fromSlot: number) => boolean>();
  readonly #runtime: RuntimeContext;
  readonly #extensions: Extensions;
  readonly #bySerial = new Map<number, Child>();
  readonly #deathsWhileStarting = new WeakMap<Child, number>();
  #lastSerial = 0;

  constructor(runtime: RuntimeContext, extensions: Extensions) {
    this.#runtime = runtime;
    this.#extensions = extensions;
  }

  get size(): number {
    return this.#bySerial.size;
  }

  /** The serial that `takeSerials` gives next. */
  get nextSerial(): number {
    return this.#lastSerial + 1;
  }

  /** Returns the first of that many serials in a row. */
  takeSerials(count = 1): number {
    this.#lastSerial += count;
    return this.#lastSerial - count + 1;
  }

  find({ creator, serial }: Pick<Address, 'creator' | 'serial'>): Child | undefined {
    return creator === this.#runtime.thread ? this.#bySerial.get(serial) : undefined;
  }

  add(child: Child): void {
    this.#bySerial.set(child.serial, child);
  }

  stopped(child: Child, cause: unknown): void {
    const { address } = child;
    if (cause !== undefined) this.#runtime.tombstones.set(address.id, cause);
    this.#extensions.actorStopped(address);
    if (child.supervisor.childStopped(child, cause)) return;
    this.#bySerial.delete(child.serial);
    this.#runtime.placement.vacate(child.spec.props, child.serial, child.slot);
  }

  /** Another thread has messages for the actor, and asks whether it will come. */
  locate(serial: number, fromSlot: number): void {
    if (this.onDemand.get(serial)?.(fromSlot) ?? this.#bySerial.has(serial)) return;
    const { thread: creator, peers, tombstones } = this.#runtime;
    peers.control(fromSlot, { kind: 'gone', creator, serial }, tombstones.get(actorId(creator, serial)));
  }

  threadLost({ thread, neverStarted, suspects, certain }: ThreadLoss, error: Error): void {
    for (const child of this.#bySerial.values()) {
      if (child.slot !== slotOf(thread)) continue;
      if (!child.isLive) {
        // The thread's replacement must be told again what the dead thread was told.
        if (child.state === 'escalated') child.escalate();
        continue;
      }
      const { id, path } = child.address;
      const deaths = suspects.includes(id) ? (this.#deathsWhileStarting.get(child) ?? 0) + 1 : 0;
      this.#deathsWhileStarting.set(child, deaths);
      const failedToStart = neverStarted || deaths >= (certain ? 1 : DEATHS_TO_BLAME);
      child.threadLost(failedToStart ? startFailure(path, error) : error);
    }
  }

  close(): void {
    this.#bySerial.clear();
    this.onDemand.clear();
  }
}
