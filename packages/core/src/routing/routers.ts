import { Doorbell, type Doorbells, type QueueThreads, SharedQueue } from '@corecast/wire';
import type { Router } from '../actor/actor-ref.js';
import { type Address, MAIN_SLOT } from '../actor/address.js';
import type { Cell } from '../actor/cell.js';
import type { ThreadTable } from '../dispatch/thread-table.js';
import { RecentMap } from '../recent-map.js';
import { Feed, type FeedVenue } from './feed.js';
import { GroupRouter } from './group-router.js';
import type { Plan } from './plan.js';
import { type PoolRegistry, PoolRouter } from './pool-router.js';
import { QueueFrames } from './queue-frames.js';
import type { Engaged } from './routing-venue.js';
import { TasksRouter } from './tasks-router.js';

/** A guess, far above the pools that one thread sends to. For a forgotten one the thread merely builds another router. */
const REMEMBERED = 4096;

/** One thread's routers and feeds. */
export class Routers implements PoolRegistry, QueueThreads {
  readonly frames: QueueFrames;
  readonly #venue: FeedVenue;
  readonly #table: ThreadTable;
  readonly #doorbells: Doorbells;
  readonly #doorbellsBySlot: Doorbell[] = [];
  /** So that a ref goes on with its round and its lane, however often it arrives in a message. */
  readonly #routers = new RecentMap<string, Router>(REMEMBERED);
  readonly #feeds = new Map<string, Feed>();
  readonly #engaged = new Set<Engaged>();

  constructor(venue: FeedVenue, table: ThreadTable, doorbells: Doorbells) {
    this.frames = new QueueFrames(venue);
    this.#venue = venue;
    this.#table = table;
    this.#doorbells = doorbells;
  }

  get size(): number {
    return this.#engaged.size;
  }

  get drained(): boolean {
    return [...this.#engaged].every((each) => each.drained);
  }

  routerFor(address: Address, plan: Exclude<Plan, { kind: 'remote' }>): Router {
    let router = this.#routers.get(address.id);
    if (router === undefined) {
      if (plan.kind === 'pool') router = new PoolRouter(this.#venue, this, address, plan);
      else if (plan.kind === 'group') router = new GroupRouter(this.#venue, this, address, plan);
      else router = new TasksRouter(this.#venue, address);
      this.#routers.set(address.id, router);
    }
    return router;
  }

  /** The class of the routees, if the address is a pool's that this thread knows. */
  classNameAt({ id }: Address): string | undefined {
    const router = this.#routers.get(id);
    return router instanceof PoolRouter ? router.plan.className : undefined;
  }

  feed(routee: Cell, buffer: SharedArrayBuffer): void {
    const { id } = routee.parent!;
    if (!this.#feeds.has(id)) {
      const feed = new Feed(this.#venue, routee, this.openQueue(buffer), this.frames, () => {
        this.#feeds.delete(id);
        this.#engaged.delete(feed);
      });
      this.#feeds.set(id, feed);
      this.#engaged.add(feed);
    }
    this.#feeds.get(id)!.add(routee);
  }

  engage(actor: Address, state: Engaged, onStopped: (cause: unknown) => void): void {
    const notifyTerminated = (_: Address, cause: unknown): void => {
      this.#routers.delete(actor.id);
      // A worker that ends gives up all its watches, though the pool or group lives on for the other threads.
      const { slot, thread } = this.#venue;
      if (slot === MAIN_SLOT || this.#venue.isAlive(thread)) onStopped(cause);
      // After what that has deferred: until then, an ask may depend on its hearing of a lost thread.
      this.#venue.queue.defer(() => this.#engaged.delete(state));
    };
    this.#engaged.add(state);
    this.#venue.watches.add(actor, { notifyTerminated });
  }

  readonly look = (): void => {
    for (const each of this.#engaged) each.look?.();
  };

  threadLost(slot: number): void {
    for (const each of this.#engaged) each.threadLost?.(slot);
  }

  // For queues.

  openQueue(buffer: SharedArrayBuffer): SharedQueue {
    return new SharedQueue(buffer, this);
  }

  alarm(slot: number): void {
    this.#doorbellsBySlot[slot] ??= new Doorbell(this.#doorbells, slot);
    this.#doorbellsBySlot[slot].alarm();
  }

  runsOnly(slot: number, routees: number): boolean {
    return slot !== MAIN_SLOT && this.#table.load(slot) <= routees;
  }
}
