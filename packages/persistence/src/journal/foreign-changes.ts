import type { Storage, Stream } from '../store/store.js';
import { Batcher } from './batcher.js';
import type { Gateway } from './gateway.js';

/** A count that is the same as before means that no other writer has changed an actor which is stored that way. */
export type ChangeCounts = Readonly<Record<Storage, number>>;

/** The journal's side of `actors/freshness.ts`. It reads the store only when it is asked to. */
export class ForeignChanges {
  /** As of the last poll. */
  counts: ChangeCounts;
  readonly #polls: Batcher<undefined, ChangeCounts>;
  readonly #revisions: Batcher<Stream, number[]>;

  constructor(gateway: Gateway) {
    // So that the counts of a journal that has died do not pass for its successor's.
    const start = Math.floor(Math.random() * 2 ** 48);
    this.counts = { events: start, state: start };
    this.#revisions = new Batcher((streams) => gateway.use((store) => store.revisions(streams)));
    this.#polls = new Batcher(async () => {
      for (const storage of await gateway.use((store) => store.foreignChanges())) {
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
