import { type ActorContext, resource } from '@corecast/core';
import { Entities, messageOf, PersistenceError, RestartHistory, type ThreadRuntime } from '@corecast/core/internal';
import { JOURNAL_MODULE } from '../journal-module.js';
import { openStore } from '../store/open-store.js';
import type { Store, Warn } from '../store/store.js';
import { sleep } from './retry.js';

/** The test kit provides its own store through this resource. */
export const substituteStore = resource<Store | undefined>(JOURNAL_MODULE, 'substituteStore', {
  create: () => undefined,
});

/** Opens the store on first use. It turns every failure into a `PersistenceError`, and starts a backoff after one. */
export class StoreConnection {
  readonly #ctx: Pick<ActorContext, 'use'>;
  readonly #runtime: ThreadRuntime;
  readonly #warn: Warn;
  readonly #failures = new RestartHistory();
  #opening: Promise<Store> | undefined;
  #store: Store | undefined;
  /** Set while a cluster checks that its members share this store. */
  #clusterCheck: Promise<unknown> | undefined;
  #clusterChecked = false;
  #closed = false;
  #retryAt = -Infinity;

  constructor(ctx: Pick<ActorContext, 'use'>, runtime: ThreadRuntime, warn: Warn) {
    this.#warn = warn;
    this.#ctx = ctx;
    this.#runtime = runtime;
  }

  /**
   * @param skipClusterCheck true for the tokens that the cluster's check itself reads and writes
   * @param backOff false for a program's own statements, which may time out although the store is healthy
   */
  async use<T>(work: (store: Store) => Promise<T>, { skipClusterCheck = false, backOff = true } = {}): Promise<T> {
    try {
      if (!this.#clusterChecked && !skipClusterCheck) await this.#checkCluster();
      if (this.#closed) throw new Error('the system has ended');
      return await work(this.#store ?? (await this.#open()));
    } catch (cause) {
      const error = asPersistenceError(this.#store?.label ?? 'The store', cause);
      if (backOff && error.code === 'STORE_FAILED') this.#recordFailure();
      throw error;
    }
  }

  /** Resolves when the current backoff ends. Returns undefined if there is none. */
  afterBackoff(): Promise<void> | undefined {
    const { clock } = this.#runtime;
    const leftMs = this.#retryAt - clock.now();
    return leftMs > 0 ? sleep(clock, leftMs) : undefined;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await (await this.#opening?.catch(() => undefined))?.close();
  }

  async #checkCluster(): Promise<void> {
    this.#clusterCheck ??= this.#runtime.extensions
      .get(Entities)
      .refs.checkStore()
      ?.finally(() => {
        this.#clusterCheck = undefined;
      });
    await this.#clusterCheck;
    this.#clusterChecked = true;
  }

  async #open(): Promise<Store> {
    const { persistence } = this.#runtime.settings;
    this.#opening ??= this.#ctx
      .use(substituteStore)
      .then((substitute) => substitute ?? openStore(persistence, this.#warn));
    this.#store = await this.#opening;
    return this.#store;
  }

  /** Failures during a backoff do not extend it. */
  #recordFailure(): void {
    const runtime = this.#runtime;
    const now = runtime.clock.now();
    if (now >= this.#retryAt)
      this.#retryAt =
        now + this.#failures.nextDelayMs(now, runtime.settings.persistence.retryBackoff, runtime.random());
  }
}

export function asPersistenceError(label: string, cause: unknown): PersistenceError {
  if (cause instanceof PersistenceError) return cause;
  // A refused connection may throw an AggregateError, which has a code but no message.
  const why = messageOf(cause) || (cause as NodeJS.ErrnoException).code;
  return new PersistenceError('STORE_FAILED', `${label} failed: ${why}`, { cause });
}
