import { checkOptions } from './options.js';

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
 * The next wait, after `earlierWaits` others. The doubling stops short of `max` to leave room for the jitter. Otherwise
 * clients that fail together would end up retrying together.
 * @param random a number from 0 to 1
 */
export function backoffMs(
  { min, max, jitter = DEFAULT_JITTER }: Backoff,
  earlierWaits: number,
  random: number,
): number {
  const shortest = Math.max(min, Math.min(min * 2 ** earlierWaits, max / (1 + jitter)));
  return Math.min(max, shortest + Math.min(shortest * jitter, max - shortest) * random);
}

export function checkBackoff(backoff: Backoff): void {
  checkOptions('backoff', backoff, ['min', 'max', 'jitter']);
  const { min, max, jitter = 0 } = backoff;
  if (!(Number.isFinite(min) && Number.isFinite(max) && min > 0 && min <= max)) {
    throw new RangeError(`backoff needs milliseconds with 0 < min <= max, not min ${min} and max ${max}`);
  }
  if (!(jitter >= 0 && jitter <= 1)) throw new RangeError(`jitter must be from 0 to 1, not ${jitter}`);
}
