/**
 * All that the members agree on: one JSON document under one key, which is changed only by compare-and-set. It holds
 * each member's lease, and how far the moving of entities has got.
 *
 * Entities are placed over a list of seats. When that list no longer matches the members, they go from `from` to `to`
 * in three phases, each of which ends when every member has said that it is `done` with it. `gateway/region.ts` says
 * what a member does in each. A member that is lost or has left is struck from both lists at once.
 */
import { randomUUID } from 'node:crypto';

export const ROSTER_FORMAT = 1;
/** Each of them rewrites the whole document four times in a lease. */
export const MAX_MEMBERS = 64;

const PHASES = ['stable', 'hand-over', 'switch', 'flush'] as const;

export interface Entry {
  readonly id: string;
  readonly name: string;
  readonly types: readonly string[];
  readonly singletons: readonly string[];
  readonly leaseMs: number;
  leaving: boolean;
  /** Raised by each renewal. No member reads another's clock: it only sees whether this moves. */
  beat: number;
  /** The last `step` that it has done its part of. */
  done: number;
  /** Set once it uses a store, and that is known to be the one of all others that have this set. */
  usesStore?: true;
  /** Whether it knows the frames `INQUIRY` and `PROGRESS`. An older release does not. */
  readonly answersInquiries?: true;
}

export interface Seat {
  readonly id: string;
  readonly leaving: boolean;
  /** If it is leaving: the step before the move that began that. */
  readonly since?: number;
}

export interface Roster {
  readonly format: number;
  /** Tells this roster from one that NATS has lost. */
  readonly epoch: string;
  /** Raised by every change but a renewal or a `done`. */
  view: number;
  /** Raised by each change of phase. */
  step: number;
  phase: (typeof PHASES)[number];
  /** The oldest first. */
  members: Entry[];
  from: Seat[];
  to: Seat[];
  /** The ids of the last members that left in good order. */
  left: string[];
}

export function emptyRoster(): Roster {
  const lists = { members: [], from: [], to: [], left: [] };
  return { format: ROSTER_FORMAT, epoch: randomUUID(), view: 0, step: 0, phase: 'stable', ...lists };
}

/** The part of a member's id that stays when it joins again after it was struck. */
export function instanceOf(id: string): string {
  return id.slice(0, id.indexOf('.'));
}

export function admit(roster: Roster, entry: Entry): void {
  roster.members.push(entry);
  roster.view++;
}

export function strike(roster: Roster, id: string, how: 'left' | 'lost'): void {
  const stays = (each: Seat | Entry): boolean => each.id !== id;
  roster.members = roster.members.filter(stays);
  roster.from = roster.from.filter(stays);
  roster.to = roster.to.filter(stays);
  if (how === 'left') roster.left = [...roster.left, id].slice(-MAX_MEMBERS);
  roster.view++;
}

/** Begins the next phase, if that is due. Whoever writes the roster calls this last. */
export function advance(roster: Roster): void {
  if (roster.phase !== 'stable') {
    if (roster.members.some(({ done }) => done !== roster.step)) return;
    enter(roster, PHASES[PHASES.indexOf(roster.phase) + 1] ?? 'stable');
    if ((roster as Roster).phase !== 'stable') return;
    roster.from = roster.to;
  }
  const seats = roster.members.map(({ id, leaving }): Seat => {
    const before = roster.from.find((seat) => seat.id === id);
    return leaving ? { id, leaving, since: before?.since ?? roster.step } : { id, leaving };
  });
  if (JSON.stringify(seats) === JSON.stringify(roster.from)) return;
  roster.to = seats;
  enter(roster, 'hand-over');
}

function enter(roster: Roster, phase: Roster['phase']): void {
  roster.phase = phase;
  roster.step++;
  roster.view++;
}

/** An id is part of NATS subjects, and a name of actors' paths. */
const ID = /^[0-9a-f]{16}\.\d{1,15}$/;
const NAME = /^\w[\w.-]{0,252}$/;

/** @throws if the text is no roster that this release can take part in */
export function parseRoster(text: string): Roster {
  const roster = Object(JSON.parse(text)) as Roster;
  if (roster.format > ROSTER_FORMAT) throw new Error(`it has format ${roster.format}, which needs a newer corecast`);
  const { format, epoch, view, step, phase, members, from, to, left } = roster;
  const sound =
    format === ROSTER_FORMAT &&
    typeof epoch === 'string' &&
    [view, step].every(Number.isSafeInteger) &&
    PHASES.includes(phase) &&
    isList(members, isEntry) &&
    [from, to].every((seats) => isList(seats, (seat) => isSeat(seat, members))) &&
    isList(left, isText);
  if (!sound) throw new Error('it is damaged');
  return roster;
}

function isEntry(entry: Entry): boolean {
  const { id, name, types, singletons, leaseMs, beat, done } = Object(entry) as Entry;
  const lists = [types, singletons].every((names) => isList(names, isText));
  return ID.test(id) && isText(name) && NAME.test(name) && lists && [leaseMs, beat, done].every(Number.isFinite);
}

function isSeat(seat: Seat, members: readonly Entry[]): boolean {
  return members.some(({ id }) => id === seat?.id) && Number.isSafeInteger(seat.since ?? 0);
}

function isList<T>(list: readonly T[], fits: (item: T) => boolean): boolean {
  return Array.isArray(list) && list.every(fits);
}

function isText(value: unknown): boolean {
  return typeof value === 'string';
}
