import { Actor } from '../actor/actor.js';
import type { Cell } from '../actor/cell.js';
import type { Child } from '../actor/child.js';
import { READY } from '../actor/method.js';
import { RestartHistory } from '../actor/restart-history.js';
import { ActorInitError } from '../errors.js';
import type { PoolRouter } from './pool-router.js';

/** The parent of a pool's routees, on the thread that spawned it. It only supervises: messages never pass through it. */
export class Pool extends Actor {
  /** The routees stay, and restart with the pool, since every ref to the pool holds their addresses. */
  protected override preRestart(): void {}
}

/** What gives a group its path and its lifetime. */
export class Group extends Actor {}

/** Calls back at the moment when the cell begins to stop, which no hook does: `postStop` waits for the children. */
export function atStop(cell: Cell, onStop: () => void, backlog = (): number => 0): void {
  cell.ownAffairs.feeder = { offer() {}, begins() {}, uncount() {}, remove: onStop, backlog };
}

/** Keeps a pool at strength. A new routee takes the address of the one that stopped, so that no ref needs telling. */
export class Roster {
  readonly #pool: Cell;
  readonly #router: PoolRouter;
  readonly #histories = new Map<Child, RestartHistory>();
  /** The routees whose last start failed. */
  readonly #broken = new Set<Child>();

  constructor(pool: Cell, router: PoolRouter) {
    this.#pool = pool;
    this.#router = router;
    const close = (): void => {
      router.close();
      // Each sender sees to this too, but one may have died.
      router.refuseQueued(undefined);
    };
    atStop(pool, close, () => router.queue?.unassigned ?? 0);
  }

  readonly replaces = (routee: Child, cause: unknown): boolean => {
    const { venue, spawns } = this.#pool;
    if (!spawns || this.#router.queue?.closed) return false;

    if (cause instanceof ActorInitError) this.#broken.add(routee);
    // Rather than let them wait for their timeouts, callers learn why the pool cannot work.
    if (this.#broken.size === this.#router.routees.length) this.#router.refuseQueued(cause);

    const history = this.#histories.get(routee) ?? new RestartHistory();
    const { minMs: min, maxMs: max } = venue.settings.routeeBackoff;
    this.#histories.set(routee, history);
    routee.replace(history.nextDelayMs(venue.clock.now(), { min, max }, venue.random()), () => {
      const started = venue.asks.send(routee.address, READY, [], { timeout: Infinity });
      started.then(
        () => this.#broken.delete(routee),
        () => {},
      );
    });
    return true;
  };
}
