import type { ActorCell, CellHooks } from '../../actor/actor-cell.js';
import type { Child } from '../../actor/supervision/child.js';
import { ActorInitError } from '../../base/errors.js';
import { RestartHistory } from '../../base/restart-history.js';
import { READY } from '../../protocol/method.js';
import type { PoolRouter } from './pool-router.js';
import type { Resizer } from './resizer.js';

/**
 * Keeps a pool at its size, on the thread that spawned it. A new routee takes the address of the one that has stopped, so
 * that no ref needs to be told.
 */
export class PoolSupervisor implements CellHooks {
  readonly #pool: ActorCell;
  readonly #router: PoolRouter;
  readonly #resizer: Resizer | undefined;
  readonly #histories = new WeakMap<Child, RestartHistory>();
  /** The routees whose last start failed. */
  readonly #broken = new Set<Child>();

  /** @param resizer undefined for a fixed size */
  constructor(pool: ActorCell, router: PoolRouter, resizer: Resizer | undefined) {
    this.#resizer = resizer;
    this.#pool = pool;
    this.#router = router;
  }

  get backlog(): number {
    return this.#router.queue?.unassigned ?? 0;
  }

  onStopping(): void {
    this.#router.queue?.close();
    // Each sender does this too, but one may have died.
    this.#router.refuseQueued(undefined);
  }

  /** Says whether another routee will take the place of one that has stopped. */
  replace(routee: Child, cause: unknown): boolean {
    const { runtime, canSpawn } = this.#pool;
    if (!canSpawn || this.#router.queue?.closed) return false;
    if (cause instanceof ActorInitError) this.#broken.add(routee);
    // Callers learn at once why the pool cannot work, and do not wait for their timeouts.
    if (this.#broken.size === this.#pool.ensureChildren().size) this.#router.refuseQueued(cause);
    if (this.#resizer?.routeeStopped(routee)) {
      this.#broken.delete(routee);
      return false;
    }

    const history = this.#histories.get(routee) ?? new RestartHistory();
    this.#histories.set(routee, history);
    routee.replace(history.nextDelayMs(runtime.clock.now(), runtime.settings.routeeBackoff, runtime.random()), () => {
      runtime.asks.request(routee.address, READY).then(
        () => this.#broken.delete(routee),
        () => {},
      );
    });
    return true;
  }
}
