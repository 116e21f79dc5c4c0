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
  /** The sequence number of the stream's latest erasure, if it has had one. Its own events follow that. */
  readonly erasedAt?: number | undefined;
}

/**
 * The event that an erase leaves in place of all the others. It tells the projections, and keeps the last position from
 * falling. No class has its version, and no release can decode its data.
 */
export const ERASURE: StoredValue = { version: 0, data: '{"$":"erased"}' };

/**
 * A change to the outbox, the table of reminders and reliable deliveries that wait for a stream's actor.
 *
 * Each stored message is in a *lane* of its recipient: a FIFO queue for one sender or one reminder key. Only the first
 * message of a lane can be due.
 */
export type MessageChange =
  | { readonly kind: 'add'; readonly to: Stream; readonly lane: string; readonly message: NewMessage }
  /**
   * `remove` and `clear` apply to the lanes of the committing stream. With `repeatAt`, a copy that is due then takes the
   * message's place, unless the message has been cancelled or dropped meanwhile.
   */
  | { readonly kind: 'remove'; readonly lane: string; readonly number: number; readonly repeatAt?: number }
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

/** A message, and how often it had failed when it was sent. */
export type Attempt = Pick<DueMessage, 'number' | 'attempts'>;

export interface MessageBody {
  readonly lane: string;
  readonly data: string;
}

/** A message is *parked* if it has failed and has no due time. It stays the first of its lane, and holds up the rest. */
export interface ListedMessage extends Stream, MessageBody {
  readonly number: number;
  readonly method: string;
  readonly due: number | null;
  readonly attempts: number;
  readonly lastError: string | null;
}

export interface MessageQuery {
  readonly type?: string | undefined;
  readonly id?: string | undefined;
  /** Selects only the messages that have failed, which include the parked ones. */
  readonly failed?: boolean | undefined;
}

export interface MessageCounts {
  readonly type: string;
  readonly total: number;
  readonly due: number;
  readonly parked: number;
  /** Includes the parked ones. */
  readonly failed: number;
  readonly earliestDue: number | null;
}

export interface Offset {
  readonly name: string;
  readonly type: string;
  readonly position: number;
}

export interface EventCount {
  readonly count: number;
  readonly earliestTime: number | null;
}

export interface Erase {
  /** The one lane of the stream whose messages stay. */
  readonly keepLane?: string | undefined;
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
  /**
   * After the changes to messages, deletes the stream's earlier events, its snapshot and the messages for it. The only
   * event of such a commit is `ERASURE`. The revision goes on rising, so no writer from before can write again.
   */
  readonly erase?: Erase | undefined;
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
  /** Whether the statements follow an erasure, so that what they delete has to be purged too. */
  readonly erases?: boolean | undefined;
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
  /** A page of the ids that have events, a state or messages. Their order is that of their keys. */
  ids(type: string, after: string | undefined): Promise<string[]>;
  /**
   * Removes what erased data has left in the store's files, as far as a client can. Rejects if another connection
   * prevents that for now.
   */
  purge(): Promise<void>;

  lastPosition(): Promise<number>;
  /**
   * A page of the events of these types within two positions. No later commit gets a position at or before `through`.
   */
  eventsBetween(types: readonly string[], after: number, through: number): Promise<ProjectedEvent[]>;
  countEvents(type: string, after: number, through: number): Promise<EventCount>;
  /** The offsets of all projections. */
  allOffsets(): Promise<Offset[]>;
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
  /**
   * Counts a failed attempt, and sets a new due time or, with null, parks the message. Resolves with false if the message
   * is gone, or has been postponed, parked or retried since it was read.
   */
  postpone(message: Attempt, due: number | null, error: string): Promise<boolean>;
  /** A page of the stored messages, in the order of their numbers. */
  listMessages(query: MessageQuery, afterNumber: number): Promise<ListedMessage[]>;
  countMessages(time: number): Promise<MessageCounts[]>;
  /** Makes a message that has failed due at `time`, with no attempts. Resolves with false if there is no such message. */
  retryMessage(number: number, time: number): Promise<boolean>;
  /** Deletes a message. The next of its lane becomes due at `time`. Resolves with false if there is no such message. */
  dropMessage(number: number, time: number): Promise<boolean>;

  /** A token is a short text under a key, by which two systems can find out whether they use the same store. */
  token(key: string): Promise<string | undefined>;
  /** An undefined token deletes the key. */
  setToken(key: string, token: string | undefined): Promise<void>;

  close(): Promise<void>;
}

/** A page ends at whichever limit comes first, so its last event may exceed `PAGE_CHARS`. Both limits are estimates. */
export const PAGE_EVENTS = 500;
export const PAGE_CHARS = 1024 * 1024;

/** A row that counts towards a page's size. */
export type Sized = Pick<StoredValue, 'data'>;

export function firstPage<Event extends Sized>(events: Iterable<Event>): Event[] {
  const page: Event[] = [];
  let chars = 0;
  for (const event of events) {
    chars += event.data.length;
    if (page.push(event) === PAGE_EVENTS || chars >= PAGE_CHARS) break;
  }
  return page;
}

/** Reads page after page, each from the last item of the one before, until one is empty. */
export async function* allPages<T>(read: (last: T | undefined) => Promise<readonly T[]>): AsyncGenerator<T, void> {
  for (let page = await read(undefined); page.length > 0; page = await read(page.at(-1))) yield* page;
}
