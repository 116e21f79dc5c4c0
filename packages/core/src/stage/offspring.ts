import { type Address, actorId, slotOf, type ThreadId } from '../actor/address.js';
import type { Child } from '../actor/child.js';
import type { Venue } from '../actor/venue.js';
import type { Placement } from '../dispatch/placement.js';
import { startFailure } from '../errors.js';
import type { RecentMap } from '../recent-map.js';
import type { Loss } from './bulletin.js';

interface OffspringVenue extends Venue {
  readonly thread: ThreadId;
  readonly placement: Placement;
  readonly graves: RecentMap<string, unknown>;
  readonly listings: { ended(address: Address): void };
}

/** A start that is under way at this many deaths in a row is taken for their cause. A guess. */
const DEATHS_TO_BLAME = 3;

/** The children of all actors on one thread, wherever they live. This thread alone knows whether they still exist. */
export class Offspring {
  readonly #venue: OffspringVenue;
  readonly #bySerial = new Map<number, Child>();
  readonly #suspicions = new WeakMap<Child, number>();

  constructor(venue: OffspringVenue) {
    this.#venue = venue;
  }

  get size(): number {
    return this.#bySerial.size;
  }

  find(creator: ThreadId, serial: number): Child | undefined {
    return creator === this.#venue.thread ? this.#bySerial.get(serial) : undefined;
  }

  add(child: Child): void {
    this.#bySerial.set(child.serial, child);
  }

  ended(child: Child, cause: unknown): void {
    if (cause !== undefined) this.#venue.graves.set(child.address.id, cause);
    this.#venue.listings.ended(child.address);
    if (child.family.replaces?.(child, cause)) {
      child.family.stopped(child);
      return;
    }
    this.#bySerial.delete(child.serial);
    child.family.ended(child, cause);
    this.#venue.placement.vacate(child.slot);
  }

  locate(serial: number, fromSlot: number): void {
    if (this.#bySerial.has(serial)) return;
    const { thread: creator, peers, graves } = this.#venue;
    peers.note(fromSlot, { kind: 'gone', creator, serial }, graves.get(actorId(creator, serial)));
  }

  lose({ thread, stillborn, suspects, certain }: Loss, error: Error): void {
    for (const child of this.#bySerial.values()) {
      if (child.slot !== slotOf(thread)) continue;
      const { id, path } = child.address;
      if (!child.live) {
        // What the dead thread was told, its replacement must hear again.
        if (child.state === 'escalated') child.escalate();
        continue;
      }
      const suspicions = suspects.includes(id) ? (this.#suspicions.get(child) ?? 0) + 1 : 0;
      this.#suspicions.set(child, suspicions);
      const failedToStart = stillborn || suspicions >= (certain ? 1 : DEATHS_TO_BLAME);
      child.lose(failedToStart ? startFailure(path, error) : error);
    }
  }

  close(): void {
    this.#bySerial.clear();
  }
}
