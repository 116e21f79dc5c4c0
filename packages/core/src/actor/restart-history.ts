import Denque from 'denque';
import type { Backoff } from './strategy.js';

const DEFAULT_JITTER = 0.2;

/** How often something has been restarted lately, and so whether and when it may be again. */
export class RestartHistory {
  readonly #times = new Denque<number>();
  #streak = 0;
  #restartedAt = -Infinity;

  /** Counts a restart at `now`, unless it is one too many. */
  permit(now: number, maxRestarts: number, withinMs: number): boolean {
    if (maxRestarts === Infinity) return true;
    while (now - (this.#times.peekFront() ?? now) > withinMs) this.#times.shift();
    if (this.#times.length >= maxRestarts) return false;
    this.#times.push(now);
    return true;
  }

  /** @param random from 0 to 1 */
  nextDelayMs(now: number, { min, max, jitter = DEFAULT_JITTER }: Backoff, random: number): number {
    if (now - this.#restartedAt >= max) this.#streak = 0;
    const delayMs = Math.min(max, min * 2 ** this.#streak++ * (1 + jitter * random));
    this.#restartedAt = now + delayMs;
    return delayMs;
  }
}
