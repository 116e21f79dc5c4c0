import { type ActorContext, resource } from '@corecast/core';
import { type Backstage, messageOf, PersistenceError, RestartHistory } from '@corecast/core/seams';
import { JOURNAL_MODULE } from '../journal-module.js';
import { openStore } from '../store/open-store.js';
import type { Store, Warn } from '../store/store.js';
import { backoffOf, sleep } from '../waiting.js';

/** The test kit provides its store in place of this. */
export const substituteStore = resource<Store | undefined>(JOURNAL_MODULE, 'substituteStore', {
  create: () => undefined,
});

/** The way to the store. Every failure comes out as a `PersistenceError`, and is remembered for a while. */
export class Gateway {
  readonly #ctx: Pick<ActorContext, 'use'>;
  readonly #backstage: Backstage;
  readonly #warn: Warn;
  readonly #failures = new RestartHistory();
  #opening: Promise<Store> | undefined;
  #store: Store | undefined;
  /** Defined while a cluster compares the store with those of its other members. */
  #checking: Promise<unknown> | undefined;
  #checked = false;
  #closed = false;
  #retryAt = -Infinity;

  constructor(ctx: Pick<ActorContext, 'use'>, backstage: Backstage, warn: Warn) {
    this.#warn = warn;
    this.#ctx = ctx;
    this.#backstage = backstage;
  }

  /**
   * @param unchecked for the tokens by which a cluster compares its members' stores
   * @param backsOff false for a program's own statements, which may time out while the store is well
   */
  async use<T>(work: (store: Store) => Promise<T>, { unchecked = false, backsOff = true } = {}): Promise<T> {
    try {
      if (!this.#checked && !unchecked) await this.#check();
      if (this.#closed) throw new Error('the system has ended');
      return await work(this.#store ?? (await this.#open()));
    } catch (cause) {
      const error = asPersistenceError(this.#store?.label ?? 'The store', cause);
      if (backsOff && error.code === 'STORE_FAILED') this.#backOff();
      throw error;
    }
  }

  /** Undefined unless the store has failed lately. */
  afterBackoff(): Promise<void> | undefined {
    const { clock } = this.#backstage;
    const leftMs = this.#retryAt - clock.now();
    return leftMs > 0 ? sleep(clock, leftMs) : undefined;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await (await this.#opening?.catch(() => undefined))?.close();
  }

  async #check(): Promise<void> {
    this.#checking ??= this.#backstage.entities.refs.checkStore()?.finally(() => {
      this.#checking = undefined;
    });
    await this.#checking;
    this.#checked = true;
  }

  async #open(): Promise<Store> {
    const { persistence } = this.#backstage.settings;
    this.#opening ??= this.#ctx
      .use(substituteStore)
      .then((substitute) => substitute ?? openStore(persistence, this.#warn));
    this.#store = await this.#opening;
    return this.#store;
  }

  /** All that fail within one wait count as one. */
  #backOff(): void {
    const backstage = this.#backstage;
    const now = backstage.clock.now();
    if (now >= this.#retryAt)
      this.#retryAt = now + this.#failures.nextDelayMs(now, backoffOf(backstage), backstage.random());
  }
}

export function asPersistenceError(label: string, cause: unknown): PersistenceError {
  if (cause instanceof PersistenceError) return cause;
  // A refused connection may be an AggregateError, which has only a code.
  const why = messageOf(cause) || (cause as NodeJS.ErrnoException).code;
  return new PersistenceError('STORE_FAILED', `${label} failed: ${why}`, { cause });
}
