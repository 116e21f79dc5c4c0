import type { StorageKind, Stream } from '../store/store.js';
import { Batcher } from './batcher.js';
import type { StoreConnection } from './store-connection.js';

/** A counter for each kind of storage. If it is unchanged, no other process has changed an actor of that kind. */
export type ChangeCounts = Readonly<Record<StorageKind, number>>;

/** Detects the writes of other processes for `actors/freshness.ts`. It reads the store only on request. */
export class ExternalChanges {
  /** The counters as of the last poll. */
  counts: ChangeCounts;
  readonly #polls: Batcher<undefined, ChangeCounts>;
  readonly #revisions: Batcher<Stream, number[]>;

  constructor(connection: StoreConnection) {
    // A random start keeps the counters of a restarted journal from matching those of its predecessor.
    const start = Math.floor(Math.random() * 2 ** 48);
    this.counts = { events: start, state: start };
    this.#revisions = new Batcher((streams) => connection.use((store) => store.revisions(streams)));
    this.#polls = new Batcher(async () => {
      for (const storage of await connection.use((store) => store.externalChanges())) {
        this.counts = { ...this.counts, [storage]: this.counts[storage] + 1 };
      }
      return this.counts;
    });
  }

  async poll(): Promise<ChangeCounts> {
    return (await this.#polls.add(undefined))[0];
  }

  async revisionOf(stream: Stream): Promise<number> {
    const [revisions, index] = await this.#revisions.add(stream);
    return revisions[index]!;
  }
}
