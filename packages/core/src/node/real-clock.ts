// The timer functions are imported, so that a test's fake timers do not affect the runtime.

import { clearTimeout, setTimeout } from 'node:timers';
import { inEmptyContext } from '../base/async-context.js';
import { ChurnMap } from '../base/churn-map.js';
import { type Cancel, type Clock, MAX_TIMER_MS, realNow } from '../base/clock.js';

/** Where this thread's `realNow` starts on the machine's monotonic clock. */
const ORIGIN_MS = Number(process.hrtime.bigint()) / 1e6 - realNow();

export class RealClock implements Clock {
  /** Each ask with a `timeout` has a timer, so they come and go by the million. */
  readonly #cancels = new ChurnMap<Cancel, true>();
  #closed = false;

  now(): number {
    return realNow() + ORIGIN_MS;
  }

  date(): number {
    return Date.now();
  }

  after(ms: number, callback: () => void): Cancel {
    if (ms === Infinity || this.#closed) return () => {};
    const due = realNow() + ms;
    const arm = (leftMs: number): NodeJS.Timeout => setTimeout(fire, Math.min(Math.ceil(leftMs), MAX_TIMER_MS));
    // Node counts from the start of the event loop's turn, so its timers can be early.
    const fire = (): void => {
      const leftMs = due - realNow();
      if (leftMs > 0) {
        timer = arm(leftMs);
      } else {
        this.#cancels.delete(cancel);
        callback();
      }
    };
    const cancel = (): void => {
      this.#cancels.delete(cancel);
      clearTimeout(timer);
    };
    // A timer may serve many requests, and must not keep the stores of the one that set it.
    let timer = inEmptyContext(() => arm(Math.max(ms, 0)));
    this.#cancels.set(cancel, true);
    return cancel;
  }

  close(): void {
    this.#closed = true;
    for (const [cancel] of this.#cancels) cancel();
  }
}
