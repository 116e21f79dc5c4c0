import { type Address, threadAddress } from '../actor/address.js';
import type { Cell } from '../actor/cell.js';
import type { Envelope } from '../actor/envelope.js';
import { AWAIT_ORPHANS } from '../actor/method.js';
import { PathIndex } from '../actor/path-index.js';
import type { Venue } from '../actor/venue.js';
import type { Watches } from '../actor/watches.js';
import type { ThreadTable } from '../dispatch/thread-table.js';

interface OrphanVenue extends Venue {
  readonly slot: number;
  readonly table: ThreadTable;
  readonly watches: Watches;
  catchUp(): void;
}

/**
 * Actors whose parent died with its thread. Each thread stops its own. Nobody is left who knows where they all are, so
 * the table marks the threads that have any, and whoever must wait for them asks those.
 */
export class Orphans {
  readonly #venue: OrphanVenue;
  readonly #stopping = new Map<Address, Promise<void>>();
  /** Many lost parents may each ask for their own. */
  readonly #byPath = new PathIndex<Address>();

  constructor(venue: OrphanVenue) {
    this.#venue = venue;
  }

  get size(): number {
    return this.#stopping.size;
  }

  async stop(orphans: readonly Cell[], error: Error): Promise<void> {
    const { watches, table, slot, queue } = this.#venue;
    queue.begin();
    const stops = orphans.map((orphan) => {
      const { address } = orphan;
      const stopped = watches.whenStopped(address).then(() => {
        this.#stopping.delete(address);
        this.#byPath.delete(address.path, address);
      });
      this.#stopping.set(address, stopped);
      this.#byPath.add(address.path, address);
      orphan.signal({ kind: 'bar', path: '/' }, undefined, slot);
      orphan.signal({ kind: 'stop' }, error, slot);
      return stopped;
    });
    await Promise.all(stops);
    table.addOrphanages(slot, -1);
    queue.end();
  }

  answer(request: Envelope): void {
    const [path] = request.args as [string];
    const below = this.#byPath.within(path).filter((address) => address.path !== path);
    const { queue } = this.#venue;
    // Or a pinned thread could end between its orphan's stop and the answer.
    queue.begin();
    void Promise.all(below.map((address) => this.#stopping.get(address))).then(() => {
      request.resolve(undefined);
      queue.end();
    });
  }

  /** Resolves once no thread has an orphan below `path`. A further death meanwhile makes further orphans. */
  async whenStopped(path: string): Promise<void> {
    const { table, asks, queue } = this.#venue;
    queue.begin();
    for (let bulletins: number | undefined; bulletins !== table.bulletins; ) {
      bulletins = table.bulletins;
      // Off the caller's stack, where it is safe to read bulletins.
      await undefined;
      this.#venue.catchUp();
      const answers: Promise<unknown>[] = [];
      for (let slot = 0; slot <= table.topSlot; slot++) {
        if (!table.hasOrphans(slot)) continue;
        answers.push(asks.send(threadAddress(slot), AWAIT_ORPHANS, [path], { timeout: Infinity }));
      }
      await Promise.allSettled(answers);
    }
    queue.end();
  }
}
