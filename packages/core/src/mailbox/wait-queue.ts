import type { Cancel, Clock } from '../base/clock.js';

/**
 * The messages that wait, in order, for room in a bounded queue. A message times out only when no room has been made
 * for the whole timeout, as if each sender had waited for its last message before it sent the next.
 */
export class WaitQueue<T> {
  readonly #clock: Clock;
  readonly #timeoutMs: number;
  readonly #onTimeout: (item: T) => void;
  /** The arrival time of each item, or Infinity if it never times out. */
  readonly #arrivals = new Map<T, number>();
  /** The iterator is reused, since a new one would step over every deleted entry again. */
  #cursor: Iterator<T> | undefined;
  #first: T | undefined;
  #lastShiftAt = -Infinity;
  #cancelTimer: Cancel | undefined;

  constructor(clock: Clock, timeoutMs: number, onTimeout: (item: T) => void) {
    this.#clock = clock;
    this.#timeoutMs = timeoutMs;
    this.#onTimeout = onTimeout;
  }

  get size(): number {
    return this.#arrivals.size;
  }

  get first(): T | undefined {
    if (this.#first === undefined && this.size > 0) {
      this.#cursor ??= this.#arrivals.keys();
      this.#first = this.#cursor.next().value;
    }
    return this.#first;
  }

  add(item: T, timesOut = true): void {
    this.#arrivals.set(item, timesOut ? this.#clock.now() : Infinity);
    if (timesOut) this.#cancelTimer ??= this.#clock.after(this.#timeoutMs, this.#expire);
  }

  /** Takes the first item, for which there is room now. */
  shift(): T {
    const item = this.first!;
    this.delete(item);
    this.#lastShiftAt = this.#clock.now();
    return item;
  }

  delete(item: T): boolean {
    if (!this.#arrivals.delete(item)) return false;
    if (item === this.#first) this.#first = undefined;
    if (this.size === 0) {
      this.#cancelTimer?.();
      this.#cancelTimer = this.#cursor = undefined;
    }
    return true;
  }

  readonly #expire = (): void => {
    this.#cancelTimer = undefined;
    for (const [item, arrivedAt] of this.#arrivals) {
      const leftMs = Math.max(arrivedAt, this.#lastShiftAt) + this.#timeoutMs - this.#clock.now();
      if (leftMs <= 0) {
        this.delete(item);
        this.#onTimeout(item);
      } else if (leftMs !== Infinity) {
        this.#cancelTimer ??= this.#clock.after(leftMs, this.#expire);
        return;
      }
    }
  };
}
