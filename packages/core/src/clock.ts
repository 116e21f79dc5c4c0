export type Cancel = () => void;

/** The only time that the actor layer knows. Threads give it the real one, the simulator a virtual one. */
export interface Clock {
  /** Milliseconds since some fixed moment, which is the same for all threads of a system. */
  now(): number;
  /** Milliseconds since 1970, for what outlasts the process. Unlike `now`, it can jump. */
  date(): number;
  /** Calls back no earlier than `ms` from now; after `Infinity`, never. */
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
