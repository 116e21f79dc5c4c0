import { performance } from 'node:perf_hooks';

/** Node fires a timer at once if its delay is longer than this. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Milliseconds since this thread began. It is bound early, so that a test's fake timers do not affect it. */
export const realNow: () => number = performance.now.bind(performance);

export type Cancel = () => void;

/** The kernel reads the time and sets timers only through this, so that the simulator can use virtual time. */
export interface Clock {
  /** Milliseconds since some fixed moment, which is the same for all threads of a system. */
  now(): number;
  /** Milliseconds since 1970, for times that are stored. Unlike `now`, it can jump. */
  date(): number;
  /** Calls back no earlier than `ms` from now, and never if `ms` is `Infinity`. */
  after(ms: number, callback: () => void): Cancel;
  /** Cancels every timer. */
  close(): void;
}

/** Resolves to true once `work` has settled, or to false if `ms` pass first. */
export function settlesWithin(clock: Clock, ms: number, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const cancel = clock.after(ms, () => resolve(false));
    const settled = (): void => {
      cancel();
      resolve(true);
    };
    work.then(settled, settled);
  });
}
