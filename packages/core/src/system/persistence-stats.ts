/** The part of `system.stats()` that another package supplies, since core knows no store. */
import { settlesWithin } from '../base/clock.js';
import type { ThreadRuntime } from '../runtime/thread-runtime.js';

/** Figures of the store. All processes that share it report the same. */
export interface PersistenceStats {
  /** When the store was read. It falls behind while the store is slow or down. */
  readonly at: number;
  readonly messages: readonly StoredMessageStats[];
  readonly projections: readonly ProjectionStats[];
}

/** The reminders and reliable messages for one type. Each is counted as either `waiting`, `due` or `parked`. */
export interface StoredMessageStats {
  /** The recipients' `typeName`. */
  readonly type: string;
  /** Not yet due, or behind an earlier message from the same sender. */
  readonly waiting: number;
  readonly due: number;
  readonly parked: number;
  /** How many of those that are waiting or due have failed before. */
  readonly failing: number;
  /** How long the oldest due message has been due. */
  readonly overdueMs: number;
}

export interface ProjectionStats {
  /** The projection's `typeName`. It need not be running. */
  readonly name: string;
  /** How many events it has yet to handle. Once it is over 100,000 positions behind, this is an estimate. */
  readonly lag: number;
  /** The age of the oldest of those events. */
  readonly lagMs: number;
}

/** As long as the threads have for their snapshots. */
const WAIT_MS = 200;

const sources = new WeakMap<ThreadRuntime, PersistenceStatsSource>();

/** Gives the latest figures in time, however long a read takes. A late answer serves the next call. */
export class PersistenceStatsSource {
  readonly #runtime: ThreadRuntime;
  readonly #read: () => Promise<PersistenceStats>;
  #latest: PersistenceStats | undefined;
  #reading: Promise<void> | undefined;

  static of(runtime: ThreadRuntime): PersistenceStatsSource | undefined {
    return sources.get(runtime);
  }

  /** Makes `read` the source of the system whose main thread has this runtime, until `signal` aborts. */
  static register(runtime: ThreadRuntime, read: () => Promise<PersistenceStats>, signal: AbortSignal): void {
    sources.set(runtime, new PersistenceStatsSource(runtime, read));
    signal.addEventListener('abort', () => sources.delete(runtime));
  }

  private constructor(runtime: ThreadRuntime, read: () => Promise<PersistenceStats>) {
    this.#runtime = runtime;
    this.#read = read;
  }

  async stats(): Promise<PersistenceStats | undefined> {
    this.#reading ??= this.#refresh();
    await settlesWithin(this.#runtime.clock, WAIT_MS, this.#reading);
    return structuredClone(this.#latest);
  }

  async #refresh(): Promise<void> {
    // A failing store is reported by those who write to it.
    this.#latest = await this.#read().catch(() => this.#latest);
    this.#reading = undefined;
  }
}
