export interface Backoff {
  /** Milliseconds before the first restart. Each further one waits twice as long. */
  readonly min: number;
  /** The longest wait. A child that then runs this long without failing starts again from `min`. */
  readonly max: number;
  /** Lengthens each wait by a random share of itself, up to this one: 0 to 1, and 0.2 if left out. */
  readonly jitter?: number;
}

const DEFAULT_JITTER = 0.2;

/**
 * The wait that follows `earlierWaits` others, from `min` to `max`. The doubling ends short of `max` to leave room for
 * the jitter, or all that fail together would in the end retry together.
 *
 * @param random from 0 to 1
 */
export function backoffMs(
  { min, max, jitter = DEFAULT_JITTER }: Backoff,
  earlierWaits: number,
  random: number,
): number {
  const shortest = Math.max(min, Math.min(min * 2 ** earlierWaits, max / (1 + jitter)));
  return Math.min(max, shortest + Math.min(shortest * jitter, max - shortest) * random);
}
