import type { PoolStats, SystemStats } from '@corecast/core';

const MAX_NAMED_POOLS = 64;
const OTHER_POOLS = '(other)';

export type PoolRow = Pick<PoolStats, 'pool' | 'size' | 'max' | 'busy' | 'queued' | 'waitingMs'>;

/** Bounds the label `pool` over a system's life, since a program may create pools without end. */
export class PoolLabels {
  readonly #named = new Set<string>();

  /** The pools that get no label of their own are added up, and have the longest of their waiting times. */
  rowsOf({ pools }: SystemStats): PoolRow[] {
    const rows = new Map<string, PoolRow>();
    for (const each of pools) {
      const pool = this.#labelOf(each.pool);
      const { size = 0, max = 0, busy = 0, queued = 0, waitingMs = 0 } = rows.get(pool) ?? {};
      rows.set(pool, {
        pool,
        size: size + each.size,
        max: max + each.max,
        busy: busy + each.busy,
        queued: queued + each.queued,
        waitingMs: Math.max(waitingMs, each.waitingMs),
      });
    }
    return [...rows.values()];
  }

  /** A generated name differs from run to run, and an entity's id may be private. */
  #labelOf(path: string): string {
    const isStable = !path.includes('/$') && !path.startsWith('/user/entities/');
    if (isStable && this.#named.size < MAX_NAMED_POOLS) this.#named.add(path);
    return this.#named.has(path) ? path : OTHER_POOLS;
  }
}
