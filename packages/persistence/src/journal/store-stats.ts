import type { PersistenceStats, ProjectionStats, StoredMessageStats } from '@corecast/core';
import type { Clock } from '@corecast/core/internal';
import type { MessageCounts, Store } from '../store/store.js';
import type { ProjectionProgress } from './projection-progress.js';
import type { StoreConnection } from './store-connection.js';

/** On SQLite commits wait for a read. So the result of a slow one is used again, for this many times its duration. */
const REUSE_FACTOR = 20;
const SLOW_READ_MS = 50;
/** The lag is counted over this many positions at most, and the rest are taken to be alike. */
const MAX_COUNTED_POSITIONS = 100_000;

/** Reads the backlog of stored messages and the lag of projections. It reads the store only on request. */
export class StoreStats {
  readonly #connection: StoreConnection;
  readonly #clock: Clock;
  readonly #progress: ProjectionProgress;
  #reusable: { readonly stats: PersistenceStats; readonly until: number } | undefined;

  constructor(connection: StoreConnection, clock: Clock, progress: ProjectionProgress) {
    this.#connection = connection;
    this.#clock = clock;
    this.#progress = progress;
  }

  async read(): Promise<PersistenceStats> {
    if (this.#reusable !== undefined && this.#clock.now() < this.#reusable.until) return this.#reusable.stats;
    return this.#connection.use((store) => this.#readFrom(store), { backOff: false });
  }

  async #readFrom(store: Store): Promise<PersistenceStats> {
    // The first call may have to connect, which says nothing about the cost of counting.
    const lastPosition = await store.lastPosition();
    const [at, startedAt] = [this.#clock.date(), this.#clock.now()];
    const messages = (await store.countMessages(at)).map((counts) => messageStats(counts, at));
    messages.sort((a, b) => a.type.localeCompare(b.type, 'en'));
    const stats = { at, messages, projections: await this.#projections(store, lastPosition, at) };
    const tookMs = this.#clock.now() - startedAt;
    if (tookMs > SLOW_READ_MS) this.#reusable = { stats, until: startedAt + REUSE_FACTOR * tookMs };
    return stats;
  }

  async #projections(store: Store, lastPosition: number, at: number): Promise<ProjectionStats[]> {
    const byName = new Map<string, ProjectionStats>();
    for (const { name, type, position } of await store.allOffsets()) {
      // A stored offset stays behind while there are only events of other types.
      const after = Math.max(position, this.#progress.positionOf(name));
      const through = Math.min(lastPosition, after + MAX_COUNTED_POSITIONS);
      const { count, earliestTime } = await store.countEvents(type, after, through);
      const { lag = 0, lagMs = 0 } = byName.get(name) ?? {};
      byName.set(name, {
        name,
        lag: lag + (count && Math.round((count * (lastPosition - after)) / (through - after))),
        lagMs: Math.max(lagMs, at - (earliestTime ?? at)),
      });
    }
    return [...byName.values()].sort((a, b) => a.name.localeCompare(b.name, 'en'));
  }
}

function messageStats(
  { type, total, due, parked, failed, earliestDue }: MessageCounts,
  at: number,
): StoredMessageStats {
  const overdueMs = Math.max(0, at - (earliestDue ?? at));
  return { type, waiting: total - due - parked, due, parked, failing: failed - parked, overdueMs };
}
