import type { Cell } from '../actor/cell.js';
import type { RuntimeContext } from '../actor/runtime-context.js';
import { PathIndex } from '../base/path-index.js';
import { type Address, threadAddress } from '../protocol/address.js';
import type { Envelope } from '../protocol/envelope.js';
import { AWAIT_ORPHANS } from '../protocol/method.js';

/**
 * Stops this thread's actors whose parent died with its thread. Only the parent knew where they all were, so the thread
 * table marks the threads that have orphans, and code that must wait for them asks those threads.
 */
export class Orphans {
  readonly #runtime: RuntimeContext;
  readonly #stopping = new Map<Address, Promise<void>>();
  /** An index, since each of many lost parents may ask for the orphans below its own path. */
  readonly #byPath = new PathIndex<Address>();

  constructor(runtime: RuntimeContext) {
    this.#runtime = runtime;
  }

  get size(): number {
    return this.#stopping.size;
  }

  async stop(orphans: readonly Cell[], error: Error): Promise<void> {
    const { watches, table, slot, queue } = this.#runtime;
    queue.beginAsync();
    const stops = orphans.map((orphan) => {
      const { address } = orphan;
      const stopped = watches.whenStopped(address).then(() => {
        this.#stopping.delete(address);
        this.#byPath.delete(address.path, address);
      });
      this.#stopping.set(address, stopped);
      this.#byPath.add(address.path, address);
      orphan.signal({ kind: 'ancestorStopping', path: '/' }, undefined, slot);
      orphan.signal({ kind: 'stop' }, error, slot);
      return stopped;
    });
    await Promise.all(stops);
    table.addOrphanGroups(slot, -1);
    queue.endAsync();
  }

  answer(request: Envelope): void {
    const [path] = request.args as [string];
    const below = this.#byPath.within(path).filter((address) => address.path !== path);
    const { queue } = this.#runtime;
    // Otherwise a pinned thread could end between its orphan's stop and the answer.
    queue.beginAsync();
    void Promise.all(below.map((address) => this.#stopping.get(address))).then(() => {
      request.resolve(undefined);
      queue.endAsync();
    });
  }

  /** Resolves once no thread has an orphan below `path`. It checks again if another thread dies meanwhile. */
  async whenStopped(path: string): Promise<void> {
    const { table, asks, queue } = this.#runtime;
    queue.beginAsync();
    for (let version: number | undefined; version !== table.topologyVersion; ) {
      version = table.topologyVersion;
      // Topology events must not be read on the caller's stack.
      await undefined;
      this.#runtime.peers.catchUp();
      const answers: Promise<unknown>[] = [];
      for (let slot = 0; slot <= table.topSlot; slot++) {
        if (!table.hasOrphans(slot)) continue;
        answers.push(asks.request(threadAddress(slot), AWAIT_ORPHANS, [path]));
      }
      await Promise.allSettled(answers);
    }
    queue.endAsync();
  }
}
