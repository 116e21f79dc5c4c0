import Denque from 'denque';
import { type Backoff, backoffMs } from './backoff.js';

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
  nextDelayMs(now: number, backoff: Backoff, random: number): number {
    if (now - this.#restartedAt >= backoff.max) this.#streak = 0;
    const delayMs = backoffMs(backoff, this.#streak++, random);
    this.#restartedAt = now + delayMs;
    return delayMs;
  }
}
