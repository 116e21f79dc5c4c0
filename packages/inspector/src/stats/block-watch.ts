import { performance } from 'node:perf_hooks';

const INTERVAL_MS = 250;
/** A shorter block is ordinary work. */
const MIN_BLOCK_MS = 1000;
const KEPT_MS = 60_000;

export interface MainBlock {
  readonly endedAt: number;
  /** It lasted at least this long. */
  readonly ms: number;
}

/**
 * Times blocks while no page is open, so that a page that is opened later can say how long they were. Nothing runs on the
 * main thread while that is blocked, so its blocks are known only afterwards, from a timer that comes late.
 */
export class BlockWatch {
  /** Those of the last minute, oldest first. */
  mainBlocks: readonly MainBlock[] = [];
  readonly #timer: NodeJS.Timeout;

  constructor(watchWorkers: () => void) {
    let last = performance.eventLoopUtilization();
    this.#timer = setInterval(() => {
      // A process that was suspended is late too, but mostly while it was idle.
      const ms = performance.eventLoopUtilization(last).active - INTERVAL_MS;
      last = performance.eventLoopUtilization();
      const endedAt = Date.now();
      const kept = this.mainBlocks.filter((block) => endedAt - block.endedAt < KEPT_MS);
      this.mainBlocks = ms < MIN_BLOCK_MS - INTERVAL_MS ? kept : [...kept, { endedAt, ms }];
      watchWorkers();
    }, INTERVAL_MS).unref();
  }

  close(): void {
    clearInterval(this.#timer);
  }
}
