/** The interface between the journal and a database. Events, states and arguments are opaque text at this level. */

/** Identifies the stored data of one persistent actor. */
export interface Stream {
  readonly type: string;
  readonly id: string;
}

/** A map key for the stream. It is unambiguous because a type name cannot contain a line break. */
export function streamKey({ type, id }: Stream): string {
  return `${type}\n${id}`;
}

/** The stream's name in error messages. */
export function describeStream({ type, id }: Stream): string {
  return `${type} ${JSON.stringify(id.length > 200 ? `${id.slice(0, 200)}…` : id)}`;
}

export interface StoredValue {
  /** The `static version` of the class that wrote the value. */
  readonly version: number;
  readonly data: string;
}

export interface Snapshot extends StoredValue {
  /** The sequence number of the last event that the snapshot includes. */
  readonly sequence: number;
}

export interface StoredEvent extends StoredValue {
  /** Counts from 1 in each stream, with no gaps. */
  readonly sequence: number;
}

export interface ProjectedEvent extends StoredEvent, Stream {
  /** Orders the events of all streams by commit. Positions may have gaps. */
  readonly position: number;
  readonly time: number;
}

export interface StreamHead {
  /** The number of commits that the stream has had. */
  readonly revision: number;
  /** The number of events that the stream has had. */
  readonly sequence: number;
  readonly snapshot: Snapshot | undefined;
}

/**
 * A change to the outbox, the table of reminders and reliable deliveries that wait for a stream's actor.
 *
 * Each stored message is in a *lane* of its recipient: a FIFO queue for one sender or one reminder key. Only the first
 * message of a lane can be due.
 */
export type MessageChange =
  | { readonly kind: 'add'; readonly to: Stream; readonly lane: string; readonly message: NewMessage }
  /** `remove` and `clear` apply to the lanes of the committing stream. */
  | { readonly kind: 'remove'; readonly lane: string; readonly number: number }
  | { readonly kind: 'clear'; readonly lane: string };

export interface NewMessage {
  readonly due: number;
  readonly method: string;
  readonly data: string;
}

/** A position in the order in which stored messages become due. */
export interface DuePosition {
  readonly due: number;
  /** The message's row number, which is never reused. */
  readonly number: number;
}

export const EARLIEST_POSITION: DuePosition = { due: Number.MIN_SAFE_INTEGER, number: 0 };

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

/** An atomic write to one stream. The store accepts it only if the stream is still at `revision`. */
export interface Commit extends Stream {
  readonly revision: number;
  /** The sequence number of the last event before this commit. */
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

/** Atomically moves a projection's offsets and runs its statements, if the stored offsets still equal `from`. */
export interface OffsetCommit {
  readonly name: string;
  readonly offsets: readonly { readonly type: string; readonly from: number; readonly to: number }[];
  readonly statements: readonly Statement[];
}

/** How an actor is stored: `EventSourced` as events, and `Durable` as a state. */
export type StorageKind = 'events' | 'state';

/** Logs a warning about the store for the program's operator. */
export type Warn = (message: string) => void;

export interface Store {
  /** The store's name in error messages. */
  readonly label: string;
  /** Whether other processes can write to the store. */
  readonly shared: boolean;

  /**
   * Resolves once the commits are durable. A commit's result is false if its stream had another revision. Calls must
   * not overlap.
   */
  commit(commits: readonly Commit[]): Promise<boolean[]>;
  head(stream: Stream): Promise<StreamHead>;
  /** The current revision of each stream. */
  revisions(streams: readonly Stream[]): Promise<number[]>;
  /**
   * The kinds of data that another process may have changed since the last call, or since the store was opened. Calls
   * must not overlap.
   */
  externalChanges(): Promise<readonly StorageKind[]>;
  /** A page of the stream's events. */
  events(stream: Stream, afterSequence: number): Promise<StoredEvent[]>;

  lastPosition(): Promise<number>;
  /**
   * A page of the events of these types within two positions. No later commit gets a position at or before `through`.
   */
  eventsBetween(types: readonly string[], after: number, through: number): Promise<ProjectedEvent[]>;
  /** The projection's offset for each type. Missing offsets are created at 0. */
  offsets(name: string, types: readonly string[]): Promise<number[]>;
  /** Resolves with false, and changes nothing, if an offset has moved. */
  commitOffsets(commitOffsets: OffsetCommit): Promise<boolean>;
  query(statement: Statement): Promise<unknown[]>;

  /** The first message of each lane, earliest due time first. */
  dueMessages(types: readonly string[], limit: number, after?: DuePosition): Promise<DueMessage[]>;
  /** The types, other than `types`, that have a message that was due at or before `time`. */
  otherTypesDue(types: readonly string[], time: number): Promise<string[]>;
  /** Resolves with undefined if the message has been removed. */
  message(number: number): Promise<MessageBody | undefined>;
  /** Sets a new due time, and counts a failed attempt. */
  postpone(number: number, due: number): Promise<void>;

  /** A token is a short text under a key, by which two systems can find out whether they use the same store. */
  token(key: string): Promise<string | undefined>;
  /** An undefined token deletes the key. */
  setToken(key: string, token: string | undefined): Promise<void>;

  close(): Promise<void>;
}

/** A page ends at whichever limit comes first, so its last event may exceed `PAGE_CHARS`. Both limits are estimates. */
export const PAGE_EVENTS = 500;
export const PAGE_CHARS = 1024 * 1024;

export function firstPage<Event extends StoredValue>(events: Iterable<Event>): Event[] {
  const page: Event[] = [];
  let chars = 0;
  for (const event of events) {
    chars += event.data.length;
    if (page.push(event) === PAGE_EVENTS || chars >= PAGE_CHARS) break;
  }
  return page;
}
