import { checkMilliseconds } from '@corecast/core/internal';
import { withinRealTime } from './real-time.js';
import type { Scheduler } from './scheduler.js';

/** As in Akka's test kit. */
export const DEFAULT_WAIT_MS = 3000;

export interface WaitHost {
  readonly scheduler: Scheduler;
  /** Whether some handler or hook awaits. */
  awaiting(): boolean;
}

/** Lets virtual time pass until something that the test expects has come. */
export class Waits {
  readonly #host: WaitHost;
  readonly #listeners = new Set<() => void>();

  constructor(host: WaitHost) {
    this.#host = host;
  }

  /** Something has come. */
  notify(): void {
    for (const listener of this.#listeners) listener();
  }

  /** @param allowsIo whether to wait as long again in real time, if an actor awaits what may be real I/O */
  async until<T>(ms: number, take: () => T | undefined, allowsIo: boolean): Promise<T | undefined> {
    checkMilliseconds('The wait', ms);
    if (ms === Infinity) throw new RangeError('A test cannot wait for ever');
    let found = take();
    if (found !== undefined) return found;

    const wait = this.#host.scheduler.wait(ms);
    let listener!: () => void;
    const arrival = new Promise<void>((resolve) => {
      listener = () => {
        found ??= take();
        if (found === undefined) return;
        wait.cancel();
        resolve();
      };
    });
    this.#listeners.add(listener);
    try {
      await wait.over;
      if (found === undefined && allowsIo && this.#host.awaiting()) await withinRealTime(ms, arrival);
    } finally {
      this.#listeners.delete(listener);
    }
    return found;
  }
}
