/**
 * Looks at every actor of one thread. Nothing is kept up to date for this on the way of a message; the price is a walk
 * of about 20 ms for a million actors, which is taken in slices.
 */
import { ROOT, SLOT_BITS, slotOf } from '../actor/address.js';
import type { Pedigree } from '../actor/blueprint.js';
import type { Cell } from '../actor/cell.js';
import type { Venue } from '../actor/venue.js';
import { RECEPTIONIST } from '../routing/receptionist.js';
import { type Account, type Branch, type Portrait, RANKED, Ranking } from './account.js';
import { clip } from './names.js';
import type { TreeQuery } from './stats.js';

export interface SurveyVenue extends Venue {
  readonly directory: { cells(): Iterable<Cell> };
}

/** A millisecond's worth, or a few in a search. */
const SLICE_CELLS = 32_768;

type Census = Pick<Account, 'queued' | 'actorsByClass' | 'entitiesByType' | 'mailboxes'>;

export async function takeCensus(venue: SurveyVenue): Promise<Census> {
  const deepest = new Ranking<Cell>(RANKED);
  const actorsByClass = new Map<string, number>();
  const entitiesByType = new Map<string, number>();
  let total = 0;
  await walk(venue, (cell) => {
    const { queued, meter, serial, blueprint } = cell;
    total += queued;
    if (queued > 0) deepest.offer(queued, cell);
    // The guardians and the receptionist, which a thread's count leaves out too.
    if (serial <= RECEPTIONIST.serial && blueprint.pedigree.creator === ROOT.creator) return;
    actorsByClass.set(meter.className, 1 + (actorsByClass.get(meter.className) ?? 0));
    // Only an entity has a parent that lives on no thread.
    const { parent, lineage } = blueprint.pedigree;
    if (lineage.length === 0) entitiesByType.set(parent!.path, 1 + (entitiesByType.get(parent!.path) ?? 0));
  });
  const mailboxes = deepest.entries.map(([queued, cell]) => ({ ...portraitOf(cell), queued }));
  return { queued: total, actorsByClass, entitiesByType, mailboxes };
}

export async function findBranch(venue: SurveyVenue, query: TreeQuery): Promise<Branch> {
  const matches = 'parent' in query ? isChildOf(query.parent) : mentions(query.search.toLowerCase());
  const first = new Ranking<Cell>(query.limit + 1);
  let total = 0;
  await walk(venue, (cell) => {
    if (!matches(cell)) return;
    // Serials are each creator's own. Actors left by a dead thread may share a place with its successor's, for a moment.
    const place = cell.serial * 2 ** SLOT_BITS + slotOf(cell.blueprint.pedigree.creator);
    total++;
    if (place > (query.after ?? 0)) first.offer(-place, cell);
  });
  return { found: first.entries.map(([score, cell]) => ({ place: -score, portrait: portraitOf(cell) })), total };
}

function isChildOf(path: string): (cell: Cell) => boolean {
  let last: Pedigree | undefined;
  let matched = false;
  return ({ blueprint: { pedigree } }) => {
    if (pedigree !== last) matched = pedigree.parent?.path === path;
    last = pedigree;
    return matched;
  };
}

function mentions(text: string): (cell: Cell) => boolean {
  return ({ meter, address }) =>
    meter.className.toLowerCase().includes(text) || address.path.toLowerCase().includes(text);
}

async function walk({ directory, clock, queue }: SurveyVenue, visit: (cell: Cell) => void): Promise<void> {
  let left = SLICE_CELLS;
  for (const cell of directory.cells()) {
    visit(cell);
    if (--left > 0) continue;
    left = SLICE_CELLS;
    // The loop then beats, which shows that the thread is not stuck.
    queue.wake();
    await new Promise<void>((resolve) => clock.after(0, resolve));
  }
}

function portraitOf(cell: Cell): Portrait {
  const { capacity } = cell.mailboxSettings;
  return {
    actor: clip(cell.address.path),
    className: cell.meter.className,
    state: stateOf(cell),
    handling: cell.standing.incarnation?.awaiting?.name,
    queued: cell.queued,
    capacity: capacity === Infinity ? undefined : capacity,
    children: cell.affairs.children?.size ?? 0,
  };
}

function stateOf(cell: Cell): string {
  const { phase, incarnation } = cell.standing;
  if (phase === 'running') return cell.affairs.held ? 'held' : incarnation!.busy || cell.runnable ? 'busy' : 'idle';
  if (phase === 'new') return 'starting';
  return phase === 'closing' || phase === 'stopped' ? 'stopping' : phase;
}
