/**
 * Gathers the failures of siblings that fail together, so that a strategy over siblings restarts them once.
 *
 * A restart overtakes a mailbox. If each of n siblings has a message that will throw, restarting all at the first
 * failure leaves the other messages for the new instances, and ends in n² starts. So the failed children wait until
 * every actor on the siblings' threads has had a turn in which no further sibling failed.
 */
import { threadAddress } from './address.js';
import type { Child } from './child.js';
import { AWAIT_TURNS } from './method.js';
import type { Venue } from './venue.js';

/** A thread that is slower than this is blocked, and must not hold up the restart on the others. A guess. */
const TURNS_TIMEOUT_MS = 250;

export class FailureBatch {
  readonly #failed: Set<Child>;

  constructor(first: Child) {
    this.#failed = new Set([first]);
  }

  add(child: Child): void {
    this.#failed.add(child);
  }

  /** Resolves with the children that have failed, the oldest first. */
  async gather({ asks }: Venue, siblings: Iterable<Child>): Promise<Child[]> {
    const slots = new Set(Array.from(siblings, (child) => (child.live ? child.slot : undefined)));
    const threads = [...slots].flatMap((slot) => (slot === undefined ? [] : [threadAddress(slot)]));
    for (let known = -1; known !== this.#failed.size; ) {
      known = this.#failed.size;
      await Promise.allSettled(threads.map((to) => asks.send(to, AWAIT_TURNS, [], { timeout: TURNS_TIMEOUT_MS })));
    }
    return [...this.#failed].sort((a, b) => a.serial - b.serial);
  }
}
