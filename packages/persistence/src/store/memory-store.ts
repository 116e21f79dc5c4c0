import { PersistenceError } from '@corecast/core/internal';
import { storedKey } from './schema.js';
import type * as store from './store.js';
import { compareDue, EARLIEST_POSITION, ERASURE, firstPage, PAGE_EVENTS, streamKey } from './store.js';

interface Message extends store.Stream, store.MessageBody {
  readonly number: number;
  readonly method: string;
  /** Null unless the message is the first of its lane and is not parked. */
  due: number | null;
  attempts: number;
  lastError: string | null;
}

const EMPTY_HEAD: store.StreamHead = { revision: 0, sequence: 0, snapshot: undefined };

/** The test kit's store. It favours simplicity over speed. */
export class MemoryStore implements store.Store {
  readonly label = "The test kit's store";
  readonly shared = false;
  readonly #heads = new Map<string, { readonly stream: store.Stream; readonly head: store.StreamHead }>();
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
    return this.#headOf(stream);
  }

  async revisions(streams: readonly store.Stream[]): Promise<number[]> {
    return streams.map((stream) => this.#headOf(stream).revision);
  }

  async externalChanges(): Promise<store.StorageKind[]> {
    return [];
  }

  async events(stream: store.Stream, afterSequence: number): Promise<store.StoredEvent[]> {
    const events = this.#events.filter((event) => belongsTo(stream, event) && event.sequence > afterSequence);
    return firstPage(events).map(({ sequence, version, data }) => ({ sequence, version, data }));
  }

  async ids(type: string, after: string | undefined): Promise<string[]> {
    const rows = [
      ...[...this.#heads.values()].filter(({ head }) => head.snapshot !== undefined).map(({ stream }) => stream),
      ...this.#events.filter(({ version }) => version !== ERASURE.version),
      ...this.#messages,
    ];
    const byKey = new Map(rows.filter((row) => row.type === type).map(({ id }) => [storedKey(id), id]));
    const keys = [...byKey.keys()].filter((key) => after === undefined || key > storedKey(after));
    return keys
      .sort()
      .slice(0, PAGE_EVENTS)
      .map((key) => byKey.get(key)!);
  }

  async purge(): Promise<void> {}

  async lastPosition(): Promise<number> {
    return this.#lastPosition;
  }

  async eventsBetween(types: readonly string[], after: number, through: number): Promise<store.ProjectedEvent[]> {
    const events = this.#events.filter(({ position }) => position > after && position <= through);
    return firstPage(events.filter(({ type }) => types.includes(type)));
  }

  async countEvents(type: string, after: number, through: number): Promise<store.EventCount> {
    const events = this.#events.filter(
      (each) => each.type === type && each.position > after && each.position <= through,
    );
    return { count: events.length, earliestTime: earliest(events.map(({ time }) => time)) };
  }

  async allOffsets(): Promise<store.Offset[]> {
    return [...this.#offsets].flatMap(([type, byName]) =>
      [...byName].map(([name, position]) => ({ name, type, position })),
    );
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
      .filter(({ type, due }) => due !== null && types.includes(type))
      .map(({ number, type, id, due, method, attempts }) => ({ number, type, id, due: due!, method, attempts }))
      .filter((message) => compareDue(message, after) > 0)
      .sort(compareDue)
      .slice(0, limit);
  }

  async otherTypesDue(types: readonly string[], time: number): Promise<string[]> {
    const due = this.#messages.filter(({ type, due }) => due !== null && due <= time && !types.includes(type));
    return [...new Set(due.map(({ type }) => type))];
  }

  async message(number: number): Promise<store.MessageBody | undefined> {
    const message = this.#find(number);
    return message && { lane: message.lane, data: message.data };
  }

  async postpone({ number, attempts }: store.Attempt, due: number | null, lastError: string): Promise<boolean> {
    const message = this.#find(number);
    if (message?.attempts !== attempts || message.due === null) return false;
    Object.assign(message, { due, attempts: attempts + 1, lastError });
    return true;
  }

  async listMessages({ type, id, failed }: store.MessageQuery, afterNumber: number): Promise<store.ListedMessage[]> {
    const matches = (each: Message): boolean =>
      each.type === (type ?? each.type) && each.id === (id ?? each.id) && (!failed || each.attempts > 0);
    return firstPage(this.#messages.filter((each) => each.number > afterNumber && matches(each))).map((each) => ({
      ...each,
    }));
  }

  async countMessages(time: number): Promise<store.MessageCounts[]> {
    return [...new Set(this.#messages.map(({ type }) => type))].map((type) => {
      const all = this.#messages.filter((each) => each.type === type);
      const dueTimes = all.map(({ due }) => due).filter((due) => due !== null);
      const failed = all.filter(({ attempts }) => attempts > 0);
      return {
        type,
        total: all.length,
        due: dueTimes.filter((due) => due <= time).length,
        parked: failed.filter(({ due }) => due === null).length,
        failed: failed.length,
        earliestDue: earliest(dueTimes),
      };
    });
  }

  async retryMessage(number: number, time: number): Promise<boolean> {
    const message = this.#find(number);
    if (message === undefined || message.attempts === 0) return false;
    Object.assign(message, { due: time, attempts: 0 });
    return true;
  }

  async dropMessage(number: number, time: number): Promise<boolean> {
    const message = this.#find(number);
    if (message !== undefined) this.#changeMessages(message, { kind: 'remove', lane: message.lane, number }, time);
    return message !== undefined;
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

  #headOf(stream: store.Stream): store.StreamHead {
    return this.#heads.get(streamKey(stream))?.head ?? EMPTY_HEAD;
  }

  #find(number: number): Message | undefined {
    return this.#messages.find((each) => each.number === number);
  }

  #apply(commit: store.Commit): boolean {
    const { type, id, revision, time, version, events, deleteThrough, messages = [], erase } = commit;
    const head = this.#headOf(commit);
    if (head.revision !== revision) return false;
    let { sequence } = commit;
    for (const data of events) {
      this.#events.push({ position: ++this.#lastPosition, type, id, sequence: ++sequence, time, version, data });
    }
    const snapshot = commit.snapshot === undefined ? head.snapshot : { sequence, version, data: commit.snapshot };
    const stored =
      erase === undefined ? { snapshot, erasedAt: head.erasedAt } : { snapshot: undefined, erasedAt: sequence };
    this.#heads.set(streamKey(commit), { stream: { type, id }, head: { revision: revision + 1, sequence, ...stored } });
    if (deleteThrough !== undefined) {
      const lowestOffset = Math.min(...(this.#offsets.get(type)?.values() ?? []));
      this.#events = this.#events.filter(
        (each) => !belongsTo(commit, each) || each.sequence > deleteThrough || each.position > lowestOffset,
      );
    }
    for (const change of messages) this.#changeMessages(commit, change, time);
    if (erase !== undefined) {
      this.#events = this.#events.filter((each) => !belongsTo(commit, each) || each.sequence === sequence);
      this.#messages = this.#messages.filter((each) => !belongsTo(commit, each) || each.lane === erase.keepLane);
    }
    return true;
  }

  #changeMessages(own: store.Stream, change: store.MessageChange, time: number): void {
    const { type, id } = change.kind === 'add' ? change.to : own;
    const inLane = (message: Message): boolean => belongsTo({ type, id }, message) && message.lane === change.lane;
    if (change.kind === 'add') {
      const due = this.#messages.some(inLane) ? null : change.message.due;
      const [{ lane }, { method, data }, number] = [change, change.message, ++this.#lastNumber];
      this.#messages.push({ number, type, id, lane, method, data, due, attempts: 0, lastError: null });
      return;
    }
    if (change.kind === 'remove' && change.repeatAt !== undefined) this.#copy(change.number, change.repeatAt);
    this.#messages = this.#messages.filter((each) =>
      change.kind === 'clear' ? !inLane(each) : each.number !== change.number,
    );
    const next = this.#messages.find(inLane);
    if (next?.attempts === 0) next.due ??= time;
  }

  #copy(number: number, due: number): void {
    const message = this.#find(number);
    if (message !== undefined)
      this.#messages.push({ ...message, number: ++this.#lastNumber, due, attempts: 0, lastError: null });
  }
}

function belongsTo(stream: store.Stream, row: store.Stream): boolean {
  return row.type === stream.type && row.id === stream.id;
}

function earliest(times: readonly number[]): number | null {
  return times.length === 0 ? null : times.reduce((a, b) => Math.min(a, b));
}

function noSqlError(): PersistenceError {
  return new PersistenceError(
    'STORE_BAD_SQL',
    `The test kit's store runs no SQL. Start the kit with store: 'configured' and sqlite.path = ":memory:"`,
  );
}
