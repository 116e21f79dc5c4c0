/**
 * Walks over every actor of one thread, so that handling a message need not keep any ranking up to date. A million actors
 * take about 20 ms, so the walk yields to the event loop between slices.
 */

import { ActorCell } from '../../actor/actor-cell.js';
import type { Cell } from '../../actor/cell.js';
import { BUILT_IN_ACTORS, ROOT, SLOT_BITS, slotOf } from '../../protocol/address.js';
import type { Props } from '../../protocol/props.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { addParts, poolAbove } from './pools.js';
import { rankBy } from './search.js';
import {
  type ActorSnapshot,
  highest,
  type PoolPart,
  RANKED,
  type ThreadSnapshot,
  type TreeMatches,
  truncate,
} from './snapshot.js';
import type { TreeQuery } from './stats.js';

/** A slice takes about a millisecond, or a few in a search. */
const SLICE_CELLS = 32_768;

/** More than any position within one rank. */
const POSITIONS_PER_RANK = 2 ** 51;

interface ScanResult extends Pick<ThreadSnapshot, 'queued' | 'actorsByClass' | 'entitiesByType' | 'mailboxes'> {
  readonly poolParts: Map<string, PoolPart>;
}

export async function scanActors(runtime: ThreadRuntime): Promise<ScanResult> {
  const deepest = new Ranking<Cell>(RANKED);
  const actorsByClass = new Map<string, number>();
  const entitiesByType = new Map<string, number>();
  const poolParts = new Map<string, PoolPart>();
  let total = 0;
  await walk(runtime, (cell) => {
    const { queued, metrics, serial, spec } = cell;
    total += queued;
    if (queued > 0) deepest.offer(queued, cell);
    // The guardians and the receptionist are left out, as they are from a thread's count of actors.
    if (serial <= BUILT_IN_ACTORS && spec.props.creator === ROOT.creator) return;
    actorsByClass.set(metrics.className, 1 + (actorsByClass.get(metrics.className) ?? 0));
    const pool = poolAbove(cell);
    if (pool !== undefined) {
      const busy = Number(cell.describe().state === 'busy');
      poolParts.set(pool, addParts(poolParts.get(pool), { size: 1, busy, queued, awaitingMs: awaitingMsOf(cell) }));
    }
    // Only an entity has a parent that lives on no thread.
    const { parent, ancestorSlots } = spec.props;
    if (ancestorSlots.length === 0) entitiesByType.set(parent!.path, 1 + (entitiesByType.get(parent!.path) ?? 0));
  });
  const mailboxes = deepest.entries.map(([queued, cell]) => ({ ...snapshotOf(cell), queued }));
  return { queued: total, actorsByClass, entitiesByType, mailboxes, poolParts };
}

export async function findMatches(runtime: ThreadRuntime, query: TreeQuery): Promise<TreeMatches> {
  const rankOf = 'parent' in query ? childrenOf(query.parent) : matchesOf(query.search);
  const first = new Ranking<Cell>(query.limit + 1);
  let total = 0;
  await walk(runtime, (cell) => {
    const rank = rankOf(cell);
    if (rank === undefined) return;
    // Each creator has its own serials. A dead thread's orphans may briefly share positions with its successor's actors.
    const position = rank * POSITIONS_PER_RANK + cell.serial * 2 ** SLOT_BITS + slotOf(cell.spec.props.creator);
    total++;
    if (position > (query.after ?? 0)) first.offer(-position, cell);
  });
  return { actors: first.entries.map(([score, cell]) => ({ position: -score, snapshot: snapshotOf(cell) })), total };
}

/** Gives undefined for an actor that the query does not select. */
type RankOf = (cell: Cell) => number | undefined;

/** Siblings mostly share their props, so the last comparison is cached. */
function childrenOf(path: string): RankOf {
  let last: Props | undefined;
  let matched = false;
  return ({ spec: { props } }) => {
    if (props !== last) matched = props.parent?.path === path;
    last = props;
    return matched ? 0 : undefined;
  };
}

function matchesOf(text: string): RankOf {
  const rank = rankBy(text);
  return ({ path, metrics }) => rank(path, metrics.className);
}

async function walk({ directory, clock, queue }: ThreadRuntime, visit: (cell: Cell) => void): Promise<void> {
  let remaining = SLICE_CELLS;
  for (const cell of directory.cells()) {
    visit(cell);
    if (--remaining > 0) continue;
    remaining = SLICE_CELLS;
    // The loop's heartbeat then shows that the thread is not blocked.
    queue.wake();
    await new Promise<void>((resolve) => clock.after(0, resolve));
  }
}

function snapshotOf(cell: Cell): ActorSnapshot {
  const { capacity } = cell.spec.props.mailbox;
  const { state, handling, children } = cell.describe();
  return {
    actor: truncate(cell.path),
    className: cell.metrics.className,
    state,
    handling,
    awaitingMs: awaitingMsOf(cell),
    queued: cell.queued,
    capacity: capacity === Infinity ? undefined : capacity,
    children,
  };
}

function awaitingMsOf(cell: Cell): number {
  if (!(cell instanceof ActorCell)) return 0;
  const call = cell.decider?.pendingCalls?.newest;
  // A handler's report of progress moves its message's time on.
  return call === undefined ? 0 : Math.round(cell.runtime.clock.now() - (call.envelope?.since ?? call.since));
}

/** Keeps the `count` items with the highest scores, and stores at most twice as many. */
class Ranking<T> {
  readonly #count: number;
  #entries: (readonly [score: number, item: T])[] = [];
  #cutoff = -Infinity;

  constructor(count: number) {
    this.#count = count;
  }

  get entries(): (readonly [score: number, item: T])[] {
    return highest(this.#entries, this.#count, ([score]) => score);
  }

  offer(score: number, item: T): void {
    if (score <= this.#cutoff || this.#entries.push([score, item]) < 2 * this.#count) return;
    this.#entries = this.entries;
    this.#cutoff = this.#entries.at(-1)![0];
  }
}
