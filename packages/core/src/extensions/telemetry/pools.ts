/** The figures of pools. A pool's routees are on many threads, so each thread reports its part and the main thread adds them up. */

import { posix } from 'node:path';
import type { Cell } from '../../actor/cell.js';
import type { Clock } from '../../base/clock.js';
import { RecentMap } from '../../base/recent-map.js';
import type { RegisteredPool } from '../../runtime/pool-registry.js';
import { highest, type PoolPart, type ThreadSnapshot, truncate } from './snapshot.js';
import type { PoolStats } from './stats.js';

/** A guess, far above the pools that a program has at one time. */
const MAX_POOLS = 256;
/** A sample's weight halves in this time, so the mean is that of the latest samples. */
const HALF_LIFE_MS = 2000;
/** Below this weight the samples are too old to say anything about a pool whose queue is empty. */
const MIN_WEIGHT = 1 / 32;

export const NO_PART: PoolPart = { size: 0, busy: 0, queued: 0, awaitingMs: Infinity, waitedMs: 0, weight: 0 };

export function addParts(a: PoolPart | undefined = NO_PART, b: Partial<PoolPart>): PoolPart {
  const { size, busy, queued, awaitingMs, waitedMs, weight } = { ...NO_PART, ...b };
  return {
    size: a.size + size,
    busy: a.busy + busy,
    queued: a.queued + queued,
    awaitingMs: Math.min(a.awaitingMs, awaitingMs),
    waitedMs: a.waitedMs + waitedMs,
    weight: a.weight + weight,
  };
}

/** The path of the pool, if the actor may be a routee. An exposed object has the same rules, but its parent is no pool. */
export function poolAbove({ spec: { props } }: Cell): string | undefined {
  return props.calls.finishesStreams ? props.parent?.path : undefined;
}

/** How long the sampled messages of each pool have lately waited, on one thread. */
export class PoolWaits {
  readonly #clock: Clock;
  readonly #byPool = new RecentMap<string, { at: number; waitedMs: number; weight: number }>(MAX_POOLS);

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  add(pool: string, ms: number, weight: number): void {
    const now = this.#clock.now();
    const before = this.#decayed(pool, now);
    this.#byPool.set(pool, { at: now, waitedMs: before.waitedMs + ms * weight, weight: before.weight + weight });
  }

  addTo(parts: Map<string, PoolPart>): void {
    const now = this.#clock.now();
    for (const pool of this.#byPool.keys()) parts.set(pool, addParts(parts.get(pool), this.#decayed(pool, now)));
  }

  #decayed(pool: string, now: number): Pick<PoolPart, 'waitedMs' | 'weight'> {
    const { at = now, waitedMs = 0, weight = 0 } = this.#byPool.get(pool) ?? {};
    const factor = 2 ** ((at - now) / HALF_LIFE_MS);
    return { waitedMs: waitedMs * factor, weight: weight * factor };
  }
}

export function describePool({ address, ...pool }: RegisteredPool): ThreadSnapshot['pools'][number] {
  return { ...pool, pool: address.path };
}

/** A thread's snapshot, and the actors whose handlers it was running when it was asked for that. */
export interface PoolHost {
  readonly snapshot: ThreadSnapshot;
  readonly running: readonly string[];
}

export function poolStats(hosts: readonly PoolHost[]): PoolStats[] {
  const all = hosts
    .flatMap(({ snapshot }) => snapshot.pools)
    .map((description): PoolStats => {
      const parts = hosts.flatMap((host) => partOf(description.pool, host) ?? []);
      const { size, busy, queued, awaitingMs, waitedMs, weight } = parts.reduce(addParts, NO_PART);
      const waitingMs = weight > (queued > 0 ? 0 : MIN_WEIGHT) ? waitedMs / weight : 0;
      const pool = truncate(description.pool);
      return {
        ...description,
        pool,
        size,
        busy,
        queued,
        waitingMs,
        awaitingMs: awaitingMs < Infinity ? awaitingMs : 0,
      };
    });
  return highest(all, MAX_POOLS, ({ queued }) => queued).sort((a, b) => a.pool.localeCompare(b.pool, 'en'));
}

/** A thread takes its snapshot between two handlers, so a routee that only computes never looks busy in it. */
function partOf(pool: string, { snapshot, running }: PoolHost): PoolPart | undefined {
  const part = snapshot.poolParts.get(pool);
  if (part === undefined || part.busy > 0 || part.size === 0) return part;
  return { ...part, busy: Number(running.some((actor) => posix.dirname(actor) === pool)) };
}
