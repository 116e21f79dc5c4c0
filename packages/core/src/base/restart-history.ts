import Denque from 'denque';
import { type Backoff, backoffMs } from './backoff.js';

/** Counts recent restarts, to decide whether another is allowed and how long it must wait. */
export class RestartHistory {
  readonly #times = new Denque<number>();
  #consecutiveRestarts = 0;
  #restartedAt = -Infinity;

  /** Counts a restart at `now`. Returns false instead if that would exceed the limit. */
  permit(now: number, maxRestarts: number, withinMs: number): boolean {
    if (maxRestarts === Infinity) return true;
    while (now - (this.#times.peekFront() ?? now) > withinMs) this.#times.shift();
    if (this.#times.length >= maxRestarts) return false;
    this.#times.push(now);
    return true;
  }

  /** The backoff starts again from `min` after a run of `max` without a failure. `random` is from 0 to 1. */
  nextDelayMs(now: number, backoff: Backoff, random: number): number {
    if (now - this.#restartedAt >= backoff.max) this.#consecutiveRestarts = 0;
    const delayMs = backoffMs(backoff, this.#consecutiveRestarts++, random);
    this.#restartedAt = now + delayMs;
    return delayMs;
  }
}
