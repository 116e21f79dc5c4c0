/**
 * The membership table is all that the members agree on: one JSON document under one key, which is changed only by
 * compare-and-set. It holds each member's lease and the progress of rebalancing. Its field names are a stored format.
 *
 * Shards are placed over a list of hosts. When that list no longer matches the members, the shards move from the hosts
 * in `from` to those in `to` in three phases. A phase ends when every member has marked it `done`, and
 * `sharding/region.ts` says what a member does in each. A member that is lost or has left is removed from both lists.
 */
import { randomUUID } from 'node:crypto';

/** The version of all that members send each other. Only members of one version can share a cluster. */
export const WIRE_VERSION = 2;
/** Format 2 adds `wireVersion`. The releases of wire version 1 do not know that field, but refuse a later format. */
const TABLE_FORMAT = 2;
/** Every member rewrites the whole table four times in a lease, which limits their number. */
export const MAX_MEMBERS = 64;

const PHASES = ['stable', 'hand-over', 'switch', 'flush'] as const;

export interface MemberEntry {
  readonly id: string;
  readonly name: string;
  readonly types: readonly string[];
  readonly singletons: readonly string[];
  readonly leaseMs: number;
  leaving: boolean;
  /** The heartbeat, raised by each renewal. No member reads another's clock: it only sees whether this changes. */
  beat: number;
  /** The last `step` for which the member has finished its part. */
  done: number;
  /** Set once the member uses a store that is known to be the same as that of all others with this flag. */
  usesStore?: true;
}

export interface ShardHost {
  readonly id: string;
  readonly leaving: boolean;
  /** For a leaving member: the last step before it began to hand its shards over. */
  readonly since?: number;
}

export interface MembershipTable {
  format: number;
  /** The wire version of all members. */
  wireVersion: number;
  /** A random id, which tells this table from an earlier one that NATS has lost. */
  readonly epoch: string;
  /** The view number, raised by every change except a renewal or a `done`. */
  view: number;
  /** Raised by each change of phase. */
  step: number;
  phase: (typeof PHASES)[number];
  /** The oldest first. */
  members: MemberEntry[];
  from: ShardHost[];
  to: ShardHost[];
  /** The ids of the last members that left in good order. */
  left: string[];
}

export function emptyTable(): MembershipTable {
  const lists = { members: [], from: [], to: [], left: [] };
  return {
    format: TABLE_FORMAT,
    wireVersion: WIRE_VERSION,
    epoch: randomUUID(),
    view: 0,
    step: 0,
    phase: 'stable',
    ...lists,
  };
}

/** An id is `<instance>.<session number>`. The instance stays the same when a removed member joins again. */
export function instanceOf(id: string): string {
  return id.slice(0, id.indexOf('.'));
}

/** The table must be empty or have this wire version. */
export function addMember(table: MembershipTable, entry: MemberEntry): void {
  table.format = TABLE_FORMAT;
  table.wireVersion = WIRE_VERSION;
  table.members.push(entry);
  table.view++;
}

export function removeMember(table: MembershipTable, id: string, how: 'left' | 'lost'): void {
  const isOther = (each: ShardHost | MemberEntry): boolean => each.id !== id;
  table.members = table.members.filter(isOther);
  table.from = table.from.filter(isOther);
  table.to = table.to.filter(isOther);
  if (how === 'left') table.left = [...table.left, id].slice(-MAX_MEMBERS);
  table.view++;
}

/** Begins the next phase, if that is due. Whoever writes the table calls this last. */
export function advance(table: MembershipTable): void {
  if (table.phase !== 'stable') {
    if (table.members.some(({ done }) => done !== table.step)) return;
    enterPhase(table, PHASES[PHASES.indexOf(table.phase) + 1] ?? 'stable');
    if ((table as MembershipTable).phase !== 'stable') return;
    table.from = table.to;
  }
  const hosts = table.members.map(({ id, leaving }): ShardHost => {
    const before = table.from.find((host) => host.id === id);
    return leaving ? { id, leaving, since: before?.since ?? table.step } : { id, leaving };
  });
  if (JSON.stringify(hosts) === JSON.stringify(table.from)) return;
  table.to = hosts;
  enterPhase(table, 'hand-over');
}

function enterPhase(table: MembershipTable, phase: MembershipTable['phase']): void {
  table.phase = phase;
  table.step++;
  table.view++;
}

/** An id becomes part of NATS subjects, and a name part of actor paths. */
const ID = /^[0-9a-f]{16}\.\d{1,15}$/;
const NAME = /^\w[\w.-]{0,252}$/;

/** @throws if the text is not a table that this release can use */
export function parseTable(text: string): MembershipTable {
  const table = Object(JSON.parse(text)) as MembershipTable;
  if (table.format > TABLE_FORMAT) throw new Error(`it has format ${table.format}, which needs a newer corecast`);
  if (table.format === 1) table.wireVersion = 1;
  const { format, wireVersion, epoch, view, step, phase, members, from, to, left } = table;
  const valid =
    (format === 1 || format === TABLE_FORMAT) &&
    typeof epoch === 'string' &&
    [wireVersion, view, step].every(Number.isSafeInteger) &&
    PHASES.includes(phase) &&
    isList(members, isEntry) &&
    [from, to].every((hosts) => isList(hosts, (host) => isShardHost(host, members))) &&
    isList(left, isString);
  if (!valid) throw new Error('it is damaged');
  return table;
}

function isEntry(entry: MemberEntry): boolean {
  const { id, name, types, singletons, leaseMs, beat, done } = Object(entry) as MemberEntry;
  const lists = [types, singletons].every((names) => isList(names, isString));
  return ID.test(id) && isString(name) && NAME.test(name) && lists && [leaseMs, beat, done].every(Number.isFinite);
}

function isShardHost(host: ShardHost, members: readonly MemberEntry[]): boolean {
  return members.some(({ id }) => id === host?.id) && Number.isSafeInteger(host.since ?? 0);
}

function isList<T>(list: readonly T[], isValid: (item: T) => boolean): boolean {
  return Array.isArray(list) && list.every(isValid);
}

function isString(value: unknown): boolean {
  return typeof value === 'string';
}
