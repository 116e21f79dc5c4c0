/**
 * Walks over every actor of one thread, so that handling a message need not keep any ranking up to date. A million actors
 * take about 20 ms, so the walk yields to the event loop between slices.
 */

import type { Cell } from '../../actor/cell.js';
import { BUILT_IN_ACTORS, ROOT, SLOT_BITS, slotOf } from '../../protocol/address.js';
import type { Props } from '../../protocol/props.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { type ActorSnapshot, highest, RANKED, type ThreadSnapshot, type TreeMatches, truncate } from './snapshot.js';
import type { TreeQuery } from './stats.js';

/** A slice takes about a millisecond, or a few in a search. */
const SLICE_CELLS = 32_768;

type ScanResult = Pick<ThreadSnapshot, 'queued' | 'actorsByClass' | 'entitiesByType' | 'mailboxes'>;

export async function scanActors(runtime: ThreadRuntime): Promise<ScanResult> {
  const deepest = new Ranking<Cell>(RANKED);
  const actorsByClass = new Map<string, number>();
  const entitiesByType = new Map<string, number>();
  let total = 0;
  await walk(runtime, (cell) => {
    const { queued, metrics, serial, spec } = cell;
    total += queued;
    if (queued > 0) deepest.offer(queued, cell);
    // The guardians and the receptionist are left out, as they are from a thread's count of actors.
    if (serial <= BUILT_IN_ACTORS && spec.props.creator === ROOT.creator) return;
    actorsByClass.set(metrics.className, 1 + (actorsByClass.get(metrics.className) ?? 0));
    // Only an entity has a parent that lives on no thread.
    const { parent, ancestorSlots } = spec.props;
    if (ancestorSlots.length === 0) entitiesByType.set(parent!.path, 1 + (entitiesByType.get(parent!.path) ?? 0));
  });
  const mailboxes = deepest.entries.map(([queued, cell]) => ({ ...snapshotOf(cell), queued }));
  return { queued: total, actorsByClass, entitiesByType, mailboxes };
}

export async function findMatches(runtime: ThreadRuntime, query: TreeQuery): Promise<TreeMatches> {
  const matches = 'parent' in query ? isChildOf(query.parent) : containsText(query.search.toLowerCase());
  const first = new Ranking<Cell>(query.limit + 1);
  let total = 0;
  await walk(runtime, (cell) => {
    if (!matches(cell)) return;
    // Each creator has its own serials. A dead thread's orphans may briefly share positions with its successor's actors.
    const position = cell.serial * 2 ** SLOT_BITS + slotOf(cell.spec.props.creator);
    total++;
    if (position > (query.after ?? 0)) first.offer(-position, cell);
  });
  return { actors: first.entries.map(([score, cell]) => ({ position: -score, snapshot: snapshotOf(cell) })), total };
}

/** Siblings mostly share their props, so the last comparison is cached. */
function isChildOf(path: string): (cell: Cell) => boolean {
  let last: Props | undefined;
  let matched = false;
  return ({ spec: { props } }) => {
    if (props !== last) matched = props.parent?.path === path;
    last = props;
    return matched;
  };
}

function containsText(text: string): (cell: Cell) => boolean {
  return ({ metrics, path }) => metrics.className.toLowerCase().includes(text) || path.toLowerCase().includes(text);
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
    queued: cell.queued,
    capacity: capacity === Infinity ? undefined : capacity,
    children,
  };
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
