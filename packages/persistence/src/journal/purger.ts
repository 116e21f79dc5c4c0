import type { Log } from '@corecast/core';
import { backoffMs, messageOf, settlesWithin, type ThreadRuntime } from '@corecast/core/internal';
import { Batcher } from './batcher.js';
import { retryDelayMs, sleep } from './retry.js';
import type { StoreConnection } from './store-connection.js';

/** An attempt that fails late, as on a full disk, holds up commits too. So the delay after it is a multiple of its length. */
const DELAY_FACTOR = { min: 1, max: 100, jitter: 0 };

/** Has the store purge erased data from its files, and tries again until that has succeeded. */
export class Purger {
  readonly #connection: StoreConnection;
  readonly #runtime: ThreadRuntime;
  readonly #log: Log;
  readonly #stopping: AbortSignal;
  readonly #purges = new Batcher<undefined, void>(() => this.#purgeUntilDone());
  #lastError: unknown;
  /** A purge may hold up commits. So the next waits for as long as the last took, which leaves them half of the time. */
  #nextPurgeAt = -Infinity;
  #pause: Promise<void> | undefined;

  constructor(connection: StoreConnection, runtime: ThreadRuntime, log: Log, stopping: AbortSignal) {
    this.#connection = connection;
    this.#runtime = runtime;
    this.#log = log;
    this.#stopping = stopping;
  }

  /** Finishes any purge that an earlier process has left undone. */
  resume(): void {
    void this.#awaitPause().then(() => this.#purges.add(undefined));
  }

  /**
   * Resolves as the erasing write does, but only after a purge. The write is durable, so a purge that keeps failing for
   * the store's timeout does not fail it.
   */
  async after(write: Promise<boolean>): Promise<boolean> {
    const stored = await write.catch((error) => {
      // The write may have been stored all the same.
      this.resume();
      throw error;
    });
    const { clock, settings } = this.#runtime;
    if (!stored) return false;
    await this.#awaitPause();
    if (!(await settlesWithin(clock, settings.persistence.timeoutMs, this.#purges.add(undefined)))) {
      const err = this.#lastError;
      const why = err === undefined ? 'The store is slow' : messageOf(err);
      this.#log.warn({ err }, `Erased data is still in the store's files, and is removed as soon as possible. ${why}`);
    }
    return true;
  }

  /** The erases that wait together share one purge. */
  async #awaitPause(): Promise<void> {
    const { clock } = this.#runtime;
    if (clock.now() < this.#nextPurgeAt) this.#pause ??= sleep(clock, this.#nextPurgeAt - clock.now());
    await this.#pause;
    this.#pause = undefined;
  }

  async #purgeUntilDone(): Promise<void> {
    const { clock } = this.#runtime;
    for (let failures = 0; !this.#stopping.aborted; failures++) {
      const startedAt = clock.now();
      try {
        await this.#connection.use((store) => store.purge(), { backOff: false });
        this.#lastError = undefined;
        this.#pauseFor(clock.now() - startedAt);
        return;
      } catch (error) {
        this.#lastError = error;
      }
      const attemptMs = clock.now() - startedAt;
      const delayMs = Math.max(retryDelayMs(this.#runtime, failures), attemptMs * backoffMs(DELAY_FACTOR, failures, 0));
      if (!this.#stopping.aborted) await sleep(clock, delayMs);
    }
  }

  /** A purge that finds nothing to do must not cut short the pause after one that did. */
  #pauseFor(ms: number): void {
    this.#nextPurgeAt = Math.max(this.#nextPurgeAt, this.#runtime.clock.now() + ms);
  }
}
