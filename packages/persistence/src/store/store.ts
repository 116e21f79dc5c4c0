/** All that persistence needs of a database. Values are opaque text here. */

/** One persistent actor's data. */
export interface Stream {
  readonly type: string;
  readonly id: string;
}

/** For a map. No type holds a line break. */
export function keyOf({ type, id }: Stream): string {
  return `${type}\n${id}`;
}

/** For errors. */
export function nameOf({ type, id }: Stream): string {
  return `${type} ${JSON.stringify(id.length > 200 ? `${id.slice(0, 200)}…` : id)}`;
}

export interface Stored {
  /** The class's `static version` when it was written. */
  readonly version: number;
  readonly data: string;
}

export interface Snapshot extends Stored {
  /** Of the last event that it includes. */
  readonly sequence: number;
}

export interface StoredEvent extends Stored {
  /** From 1 in each stream, with no gaps. */
  readonly sequence: number;
}

export interface ProjectedEvent extends StoredEvent, Stream {
  /** Over all streams, in the order of their commits. It may have gaps. */
  readonly position: number;
  readonly time: number;
}

export interface Head {
  /** How many commits the stream has had. */
  readonly revision: number;
  /** How many events. */
  readonly sequence: number;
  readonly snapshot: Snapshot | undefined;
}

/**
 * Reminders and deliveries are both *messages* that wait for a stream's actor. Each is in a *lane* of that stream, and
 * only the first of a lane can be due.
 */
export type MessageChange =
  | { readonly kind: 'post'; readonly to: Stream; readonly lane: string; readonly message: NewMessage }
  /** These two are about the committing stream's own. */
  | { readonly kind: 'remove'; readonly lane: string; readonly number: number }
  | { readonly kind: 'clear'; readonly lane: string };

export interface NewMessage {
  readonly due: number;
  readonly method: string;
  readonly data: string;
}

/** A place in the order in which messages fall due. */
export interface DuePosition {
  readonly due: number;
  /** Never used twice. */
  readonly number: number;
}

export const BEFORE_ALL: DuePosition = { due: Number.MIN_SAFE_INTEGER, number: 0 };

export function compareDue(a: DuePosition, b: DuePosition): number {
  return a.due - b.due || a.number - b.number;
}

export interface DueMessage extends Stream, DuePosition {
  readonly method: string;
  readonly attempts: number;
}

export interface MessageBody {
  readonly lane: string;
  readonly data: string;
}

/** Stored all or none, and only if the stream is still at `revision`. */
export interface Commit extends Stream {
  readonly revision: number;
  /** Of the last event before these. */
  readonly sequence: number;
  readonly time: number;
  readonly version: number;
  readonly events: readonly string[];
  /** The state after these events. */
  readonly snapshot?: string | undefined;
  /** Deletes the events up to this sequence number, apart from those that a projection has yet to read. */
  readonly deleteThrough?: number | undefined;
  readonly messages?: readonly MessageChange[] | undefined;
}

export type SqlValue = string | number | bigint | Uint8Array | null;

export interface Statement {
  readonly sql: string;
  readonly params: readonly SqlValue[];
}

/** Moves a projection's offsets, and runs its statements, only if the offsets still stand at `from`. */
export interface Advance {
  readonly name: string;
  readonly offsets: readonly { readonly type: string; readonly from: number; readonly to: number }[];
  readonly statements: readonly Statement[];
}

/** How an actor is stored: `EventSourced` as events, and `Durable` as a state. */
export type Storage = 'events' | 'state';

/** Logs what the program's operator should know about the store. */
export type Warn = (message: string) => void;

export interface Store {
  /** Names it in errors. */
  readonly label: string;
  /** Whether another process can write to it. */
  readonly shared: boolean;

  /** Resolves once they are durable, with false for each whose stream had moved on. Calls do not overlap. */
  commit(commits: readonly Commit[]): Promise<boolean[]>;
  head(stream: Stream): Promise<Head>;
  /** One for each stream, as `head` would give it. */
  revisions(streams: readonly Stream[]): Promise<number[]>;
  /** What another writer may have changed since the last call, or since the opening. Calls do not overlap. */
  foreignChanges(): Promise<readonly Storage[]>;
  /** A page of the stream's events. */
  events(stream: Stream, afterSequence: number): Promise<StoredEvent[]>;

  lastPosition(): Promise<number>;
  /** A page of the types' events within two positions. None that is committed later lies at or before `through`. */
  eventsBetween(types: readonly string[], after: number, through: number): Promise<ProjectedEvent[]>;
  /** One for each type. Those that are new start at 0. */
  offsets(name: string, types: readonly string[]): Promise<number[]>;
  advance(advance: Advance): Promise<boolean>;
  query(statement: Statement): Promise<unknown[]>;

  /** The first of each lane, the soonest first. */
  dueMessages(types: readonly string[], limit: number, after?: DuePosition): Promise<DueMessage[]>;
  /** The types, other than these, that have had a message due since that time. */
  otherTypesDue(types: readonly string[], time: number): Promise<string[]>;
  /** Undefined once it has been removed. */
  message(number: number): Promise<MessageBody | undefined>;
  /** Counts an attempt. */
  postpone(number: number, due: number): Promise<void>;

  /** A token is a short text under a key, by which two systems can find out whether they use the same store. */
  token(key: string): Promise<string | undefined>;
  /** Undefined deletes it. */
  setToken(key: string, token: string | undefined): Promise<void>;

  close(): Promise<void>;
}

/** A page ends at either limit, and so may pass the second by one event. Guesses that keep a message small. */
export const PAGE_EVENTS = 500;
export const PAGE_CHARS = 1024 * 1024;

export function firstPage<Event extends Stored>(events: Iterable<Event>): Event[] {
  const page: Event[] = [];
  let chars = 0;
  for (const event of events) {
    chars += event.data.length;
    if (page.push(event) === PAGE_EVENTS || chars >= PAGE_CHARS) break;
  }
  return page;
}
