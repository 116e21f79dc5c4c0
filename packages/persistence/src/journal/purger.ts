import type { Log } from '@corecast/core';
import { messageOf, settlesWithin, type ThreadRuntime } from '@corecast/core/internal';
import { Batcher } from './batcher.js';
import { retryDelayMs, sleep } from './retry.js';
import type { StoreConnection } from './store-connection.js';

/** Has the store purge erased data from its files, and tries again until that has succeeded. */
export class Purger {
  readonly #connection: StoreConnection;
  readonly #runtime: ThreadRuntime;
  readonly #log: Log;
  readonly #stopping: AbortSignal;
  readonly #purges = new Batcher<undefined, void>(() => this.#purgeUntilDone());
  #lastError: unknown;

  constructor(connection: StoreConnection, runtime: ThreadRuntime, log: Log, stopping: AbortSignal) {
    this.#connection = connection;
    this.#runtime = runtime;
    this.#log = log;
    this.#stopping = stopping;
  }

  /** Finishes any purge that an earlier process has left undone. */
  resume(): void {
    void this.#purges.add(undefined);
  }

  /**
   * Resolves as the erasing write does, but only after a purge. The write is durable, so a purge that takes longer than
   * the store's timeout does not fail it.
   */
  async after(write: Promise<boolean>): Promise<boolean> {
    const stored = await write.catch((error) => {
      // The write may have been stored all the same.
      this.resume();
      throw error;
    });
    const { clock, settings } = this.#runtime;
    if (stored && !(await settlesWithin(clock, settings.persistence.timeoutMs, this.#purges.add(undefined)))) {
      const err = this.#lastError;
      this.#log.warn(
        { err },
        `Erased data is still in the store's files, and is removed as soon as possible. ${messageOf(err)}`,
      );
    }
    return stored;
  }

  async #purgeUntilDone(): Promise<void> {
    for (let failures = 0; !this.#stopping.aborted; failures++) {
      try {
        return await this.#connection.use((store) => store.purge(), { backOff: false });
      } catch (error) {
        this.#lastError = error;
      }
      if (!this.#stopping.aborted) await sleep(this.#runtime.clock, retryDelayMs(this.#runtime, failures));
    }
  }
}
