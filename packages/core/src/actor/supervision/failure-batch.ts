/**
 * Gathers the failures of siblings that fail together, so that a strategy over siblings restarts them once.
 *
 * A restart overtakes a mailbox. If each of n siblings has a message that will throw, restarting all at the first
 * failure leaves the other messages for the new instances, and ends in n² starts. So the failed children wait until
 * every actor on the siblings' threads has had a turn in which no further sibling failed.
 */

import { threadAddress } from '../../protocol/address.js';
import { AWAIT_TURNS } from '../../protocol/method.js';
import type { RuntimeContext } from '../runtime-context.js';
import type { Child } from './child.js';

/** A slower thread than this is blocked, and must not delay the restart on the others. The number is a guess. */
const TURNS_TIMEOUT_MS = 250;

/**
 * Resolves with the children that have failed, the oldest first.
 * @param failed the caller adds each sibling that fails meanwhile
 */
export async function awaitFailureBatch(
  { asks }: RuntimeContext,
  siblings: Iterable<Child>,
  failed: ReadonlySet<Child>,
): Promise<Child[]> {
  const slots = new Set([...siblings].filter((child) => child.isLive).map((child) => child.slot));
  const threads = Array.from(slots, (slot) => threadAddress(slot));
  for (let known = -1; known !== failed.size; ) {
    known = failed.size;
    await Promise.allSettled(threads.map((to) => asks.request(to, AWAIT_TURNS, [], { timeout: TURNS_TIMEOUT_MS })));
  }
  return [...failed].sort((a, b) => a.serial - b.serial);
}
