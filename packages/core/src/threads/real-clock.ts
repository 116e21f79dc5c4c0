// Imported rather than global, so that a test's fake timers leave the runtime alone.

import { performance } from 'node:perf_hooks';
import { clearTimeout, setTimeout } from 'node:timers';
import { inEmptyContext } from '../async-context.js';
import { ChurnMap } from '../churn-map.js';
import type { Cancel, Clock } from '../clock.js';

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const now: () => number = performance.now.bind(performance);

/** Where this thread's `now` starts on the machine's monotonic clock. */
const ORIGIN_MS = Number(process.hrtime.bigint()) / 1e6 - now();

export class RealClock implements Clock {
  /** Each ask with a `timeout` has a timer, so they come and go by the million. */
  readonly #cancels = new ChurnMap<Cancel, true>();
  #closed = false;

  now(): number {
    return now() + ORIGIN_MS;
  }

  date(): number {
    return Date.now();
  }

  after(ms: number, callback: () => void): Cancel {
    if (ms === Infinity || this.#closed) return () => {};
    const due = now() + ms;
    const arm = (leftMs: number): NodeJS.Timeout => setTimeout(fire, Math.min(Math.ceil(leftMs), LONGEST_TIMER_MS));
    // Node counts from the start of the event loop's turn, so its timers can be early.
    const fire = (): void => {
      const leftMs = due - now();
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
