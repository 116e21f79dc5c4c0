import { PersistenceError } from '@corecast/core/internal';
import type * as store from './store.js';
import { compareDue, EARLIEST_POSITION, firstPage, streamKey } from './store.js';

interface Message extends store.Stream, store.MessageBody {
  readonly number: number;
  readonly method: string;
  /** Undefined unless the message is the first of its lane. */
  due: number | undefined;
  attempts: number;
}

const EMPTY_HEAD: store.StreamHead = { revision: 0, sequence: 0, snapshot: undefined };

/** The test kit's store. It favours simplicity over speed. */
export class MemoryStore implements store.Store {
  readonly label = "The test kit's store";
  readonly shared = false;
  readonly #heads = new Map<string, store.StreamHead>();
  #events: store.ProjectedEvent[] = [];
  #messages: Message[] = [];
  /** The offsets by source type, and then by projection name. */
  readonly #offsets = new Map<string, Map<string, number>>();
  readonly #tokens = new Map<string, string>();
  #lastPosition = 0;
  #lastNumber = 0;

  async commit(commits: readonly store.Commit[]): Promise<boolean[]> {
    return commits.map((commit) => this.#apply(commit));
  }

  async head(stream: store.Stream): Promise<store.StreamHead> {
    return this.#heads.get(streamKey(stream)) ?? EMPTY_HEAD;
  }

  async revisions(streams: readonly store.Stream[]): Promise<number[]> {
    return streams.map((stream) => this.#heads.get(streamKey(stream))?.revision ?? 0);
  }

  async externalChanges(): Promise<store.StorageKind[]> {
    return [];
  }

  async events(stream: store.Stream, afterSequence: number): Promise<store.StoredEvent[]> {
    const events = this.#events.filter((event) => belongsTo(stream, event) && event.sequence > afterSequence);
    return firstPage(events).map(({ sequence, version, data }) => ({ sequence, version, data }));
  }

  async lastPosition(): Promise<number> {
    return this.#lastPosition;
  }

  async eventsBetween(types: readonly string[], after: number, through: number): Promise<store.ProjectedEvent[]> {
    const events = this.#events.filter(({ position }) => position > after && position <= through);
    return firstPage(events.filter(({ type }) => types.includes(type)));
  }

  async offsets(name: string, types: readonly string[]): Promise<number[]> {
    return types.map((type) => {
      const offsets = this.#offsets.get(type) ?? new Map<string, number>();
      this.#offsets.set(type, offsets.set(name, offsets.get(name) ?? 0));
      return offsets.get(name)!;
    });
  }

  async commitOffsets({ name, offsets, statements }: store.OffsetCommit): Promise<boolean> {
    if (statements.length > 0) throw noSqlError();
    if (offsets.some(({ type, from }) => this.#offsets.get(type)?.get(name) !== from)) return false;
    for (const { type, to } of offsets) this.#offsets.get(type)!.set(name, to);
    return true;
  }

  async query(): Promise<unknown[]> {
    throw noSqlError();
  }

  async dueMessages(types: readonly string[], limit: number, after = EARLIEST_POSITION): Promise<store.DueMessage[]> {
    return this.#messages
      .filter(({ type, due }) => due !== undefined && types.includes(type))
      .map(({ number, type, id, due, method, attempts }) => ({ number, type, id, due: due!, method, attempts }))
      .filter((message) => compareDue(message, after) > 0)
      .sort(compareDue)
      .slice(0, limit);
  }

  async otherTypesDue(types: readonly string[], time: number): Promise<string[]> {
    const due = this.#messages.filter(({ type, due = Infinity }) => due <= time && !types.includes(type));
    return [...new Set(due.map(({ type }) => type))];
  }

  async message(number: number): Promise<store.MessageBody | undefined> {
    const message = this.#messages.find((each) => each.number === number);
    return message && { lane: message.lane, data: message.data };
  }

  async postpone(number: number, due: number): Promise<void> {
    const message = this.#messages.find((each) => each.number === number);
    if (message !== undefined) Object.assign(message, { due, attempts: message.attempts + 1 });
  }

  async token(key: string): Promise<string | undefined> {
    return this.#tokens.get(key);
  }

  async setToken(key: string, token: string | undefined): Promise<void> {
    if (token === undefined) this.#tokens.delete(key);
    else this.#tokens.set(key, token);
  }

  /** Keeps the data, so that another kit can start with this store. */
  async close(): Promise<void> {}

  #apply(commit: store.Commit): boolean {
    const { type, id, revision, time, version, events, deleteThrough, messages = [] } = commit;
    const head = this.#heads.get(streamKey(commit)) ?? EMPTY_HEAD;
    if (head.revision !== revision) return false;
    let { sequence } = commit;
    for (const data of events) {
      this.#events.push({ position: ++this.#lastPosition, type, id, sequence: ++sequence, time, version, data });
    }
    const snapshot = commit.snapshot === undefined ? head.snapshot : { sequence, version, data: commit.snapshot };
    this.#heads.set(streamKey(commit), { revision: revision + 1, sequence, snapshot });
    if (deleteThrough !== undefined) {
      const lowestOffset = Math.min(...(this.#offsets.get(type)?.values() ?? []));
      this.#events = this.#events.filter(
        (each) => !belongsTo(commit, each) || each.sequence > deleteThrough || each.position > lowestOffset,
      );
    }
    for (const change of messages) this.#changeMessages(commit, change);
    return true;
  }

  #changeMessages(commit: store.Commit, change: store.MessageChange): void {
    const { type, id } = change.kind === 'add' ? change.to : commit;
    const inLane = (message: Message): boolean => belongsTo({ type, id }, message) && message.lane === change.lane;
    if (change.kind === 'add') {
      const due = this.#messages.some(inLane) ? undefined : change.message.due;
      this.#messages.push({
        ...change.message,
        number: ++this.#lastNumber,
        type,
        id,
        lane: change.lane,
        due,
        attempts: 0,
      });
      return;
    }
    this.#messages = this.#messages.filter((each) =>
      change.kind === 'clear' ? !inLane(each) : each.number !== change.number,
    );
    const next = this.#messages.find(inLane);
    if (next !== undefined) next.due ??= commit.time;
  }
}

function belongsTo(stream: store.Stream, row: store.Stream): boolean {
  return row.type === stream.type && row.id === stream.id;
}

function noSqlError(): PersistenceError {
  return new PersistenceError(
    'STORE_BAD_SQL',
    `The test kit's store runs no SQL. Start the kit with store: 'configured' and sqlite.path = ":memory:"`,
  );
}
