// The timer functions are imported, so that a test's fake timers do not affect the runtime.

import { clearTimeout, setTimeout } from 'node:timers';
import { inEmptyContext } from '../base/async-context.js';
import { type Cancel, type Clock, MAX_TIMER_MS, realNow } from '../base/clock.js';
import { NOT_QUEUED, type QueuedTimer, TimerQueue } from '../base/timer-queue.js';

/** Where this thread's `realNow` starts on the machine's monotonic clock. */
const ORIGIN_MS = Number(process.hrtime.bigint()) / 1e6 - realNow();

interface Timer extends QueuedTimer {
  readonly callback: () => void;
}

/**
 * All of a thread's timers share one of Node's. Each ask with a `timeout` has a timer, so they come and go by the million,
 * and nearly all are cancelled. A cancel leaves Node's timer as it is, which may then fire with nothing to do. It keeps
 * the thread alive until then, or until `close`.
 */
export class RealClock implements Clock {
  readonly #timers = new TimerQueue<Timer>();
  #timeout: NodeJS.Timeout | undefined;
  /** When Node's timer is to fire. */
  #firesAt = Infinity;
  #closed = false;

  now(): number {
    return realNow() + ORIGIN_MS;
  }

  date(): number {
    return Date.now();
  }

  after(ms: number, callback: () => void): Cancel {
    if (ms === Infinity || this.#closed) return () => {};
    const timer = { dueAt: realNow() + Math.max(ms, 0), index: NOT_QUEUED, callback };
    this.#timers.add(timer);
    this.#fireBy(timer.dueAt);
    return () => this.#timers.delete(timer);
  }

  close(): void {
    this.#closed = true;
    this.#timers.clear();
    clearTimeout(this.#timeout);
  }

  #fireBy(dueAt: number): void {
    if (dueAt >= this.#firesAt) return;
    const delayMs = Math.min(Math.max(1, Math.ceil(dueAt - realNow())), MAX_TIMER_MS);
    clearTimeout(this.#timeout);
    this.#firesAt = dueAt;
    // The timer serves many requests, and must not keep the stores of the one that set it.
    this.#timeout = inEmptyContext(() => setTimeout(this.#fire, delayMs));
  }

  /** Node counts from the start of the event loop's turn, so its timer can be early. What a callback sets is never due yet. */
  readonly #fire = (): void => {
    const timers = this.#timers;
    const now = realNow();
    try {
      for (let timer = timers.first; timer !== undefined && timer.dueAt < now; timer = timers.first) {
        timers.delete(timer);
        timer.callback();
      }
    } finally {
      this.#firesAt = Infinity;
      this.#fireBy(timers.first?.dueAt ?? Infinity);
    }
  };
}
