import { Actor, type ActorContext, type Detached, type PersistenceStats, type Ref, resource } from '@corecast/core';
import {
  CellContext,
  Entities,
  messageOf,
  PersistenceStatsSource,
  SERVICE,
  type SqliteSettings,
} from '@corecast/core/internal';
import { JOURNAL_MODULE } from '../journal-module.js';
import { SqliteStore } from '../store/sqlite-store.js';
import type * as store from '../store/store.js';
import { CommitQueue } from './commit-queue.js';
import { type ChangeCounts, ExternalChanges } from './external-changes.js';
import { IdRegistry } from './id-registry.js';
import { OutboxRelay } from './outbox-relay.js';
import { ProjectionProgress } from './projection-progress.js';
import { Purger } from './purger.js';
import { StoreConnection } from './store-connection.js';
import { StoreStats } from './store-stats.js';

/** Published when there may be new events. */
export const EVENTS_COMMITTED = 'corecast.persistence.committed';
/** Published by each new journal. Its id registry is empty, so spawned actors must register again. */
export const JOURNAL_STARTED = 'corecast.persistence.started';

/** The most positions that one read for a projection scans: an estimated few milliseconds of work. */
const MAX_SCANNED_POSITIONS = 10_000;

/** What an actor needs to rebuild its state. */
export interface Recovery extends store.StreamHead {
  /** The first page of events after the snapshot. */
  readonly events: readonly store.StoredEvent[];
  /** The counters from before the read. Undefined if no other process can write to the store. */
  readonly changeCounts: ChangeCounts | undefined;
}

export interface EventPage {
  readonly events: readonly store.ProjectedEvent[];
  /** The page holds every matching event up to this position. */
  readonly through: number;
  /** Whether other processes can add events. Those come with no `EVENTS_COMMITTED`, so the projection must poll. */
  readonly shared: boolean;
}

/**
 * The only actor of a system that uses the store. It is an entity, so any thread can reach it, and it is activated
 * again after its thread dies. Its handlers detach their work, so the mailbox never waits for the store, and a failure
 * of the store does not fail the actor.
 */
export class Journal extends Actor<Journal> {
  static module = JOURNAL_MODULE;
  static typeName = 'journal';
  static [SERVICE] = 'journal-dispatcher';

  readonly #runtime = CellContext.runtimeOf(this.ctx);
  readonly #log = CellContext.runtimeLog(this.ctx);
  readonly #connection = new StoreConnection(this.ctx, this.#runtime, (message) => this.#log.warn(message));
  readonly #externalChanges = new ExternalChanges(this.#connection);
  readonly #ids = new IdRegistry(this.ctx as ActorContext);
  readonly #relay = new OutboxRelay(this.#connection, this.#runtime, this.#log);
  readonly #progress = new ProjectionProgress();
  readonly #knownTypes = new Set<string>();
  readonly #commits = new CommitQueue(
    this.#connection,
    (write) => this.#stopping.aborted || this.ctx.pipe(Promise.resolve(), write),
    (commits) => this.#onCommitted(commits),
  );
  readonly #stopping = this.ctx.signal;
  readonly #purger = new Purger(this.#connection, this.#runtime, this.#log, this.#stopping);
  readonly #stats = new StoreStats(this.#connection, this.#runtime.clock, this.#progress);

  protected override preStart(): void {
    this.ctx.entity(JournalWatchdog, '').tell.activate();
    this.ctx.events.publish(JOURNAL_STARTED, undefined);
    this.announceRestart();
    this.#purger.resume();
  }

  protected override onTerminated(ref: Ref): void {
    this.#ids.unregister(ref);
  }

  protected override postStop(): Promise<void> {
    this.#relay.stop();
    return this.#connection.close();
  }

  /** Makes the relay and the projections look for commits that a previous journal stored but died before announcing. */
  announceRestart(): void {
    this.#relay.rescan();
    this.ctx.events.publish(EVENTS_COMMITTED, undefined);
  }

  open(): Detached<void> {
    return this.#use((store) => store.lastPosition().then(this.#relay.rescan));
  }

  // For persistent actors.

  commit(commit: store.Commit): Detached<boolean> {
    const outcome = this.#commits.add(commit);
    return this.ctx.detach(commit.erase === undefined ? outcome : this.#purger.after(outcome));
  }

  /**
   * Reads a stream's head and first events. It first waits for any write that the actor's previous instance left
   * unfinished, and for the store's backoff, which thereby paces all actors that restart after a store failure.
   * @param spawned the recovering actor, or undefined if it is an entity
   */
  recover(stream: store.Stream, spawned: Ref | undefined): Detached<Recovery> {
    this.#noteType(stream.type);
    const read = (): Promise<Recovery> =>
      this.#connection.use(async (store) => {
        const changeCounts = store.shared ? this.#externalChanges.counts : undefined;
        const head = await store.head(stream);
        const after = head.snapshot?.sequence ?? head.erasedAt ?? 0;
        return { ...head, changeCounts, events: after < head.sequence ? await store.events(stream, after) : [] };
      });
    const readAfterBackoff = (): Promise<Recovery> => this.#connection.afterBackoff()?.then(read) ?? read();
    const readAfterWrites = (): Promise<Recovery> =>
      this.#commits.whenWritten(stream)?.then(readAfterBackoff) ?? readAfterBackoff();
    return this.ctx.detach(this.#ids.register(stream, spawned)?.then(readAfterWrites) ?? readAfterWrites());
  }

  /** If another actor has taken the id meanwhile, the store still refuses the writes of the stale one. */
  registerAgain(stream: store.Stream, spawned: Ref): void {
    this.#ids.register(stream, spawned)?.catch((err) => this.#log.warn({ err }, messageOf(err)));
  }

  changeCounts(): Detached<ChangeCounts> {
    return this.ctx.detach(this.#externalChanges.poll());
  }

  revision(stream: store.Stream): Detached<number> {
    return this.ctx.detach(this.#externalChanges.revisionOf(stream));
  }

  events(stream: store.Stream, afterSequence: number): Detached<store.StoredEvent[]> {
    return this.#use((store) => store.events(stream, afterSequence));
  }

  message(number: number): Detached<store.MessageBody | undefined> {
    this.#relay.started(number);
    return this.#use((store) => store.message(number));
  }

  // For projections.

  offsets(name: string, types: readonly string[]): Detached<number[]> {
    return this.#use((store) => store.offsets(name, types));
  }

  /** A projection asks only after it has handled all earlier events, so this also reports its progress. */
  eventPage(name: string, types: readonly string[], after: number): Detached<EventPage> {
    this.#progress.reached(name, after);
    return this.#use(async (store) => {
      const limit = Math.min(await store.lastPosition(), after + MAX_SCANNED_POSITIONS);
      const events = limit > after ? await store.eventsBetween(types, after, limit) : [];
      return { events, through: events.at(-1)?.position ?? Math.max(after, limit), shared: store.shared };
    });
  }

  commitOffsets(commit: store.OffsetCommit): Detached<boolean> {
    const outcome = this.#connection.use((store) => store.commitOffsets(commit), { backOff: false });
    return this.ctx.detach(commit.erases ? this.#purger.after(outcome) : outcome);
  }

  caughtUp(name: string): Detached<void> {
    const { messageSignal } = this.ctx;
    return this.#use(async (store) => {
      const last = await store.lastPosition();
      this.#announceEvents();
      await this.#progress.whenReached(name, last, messageSignal);
    });
  }

  // For queries.

  /** Returns the rows or, for a SQLite file, the file in which the `QueryRunner` should run the statement. */
  query(statement: store.Statement): Detached<unknown[] | { readonly file: SqliteSettings }> {
    const run = async (store: store.Store) => (isSqliteFile(store) ? { file: store.settings } : store.query(statement));
    return this.ctx.detach(this.#connection.use(run, { backOff: false }));
  }

  prepareForQuery(): Detached<void> {
    return this.#use(async (store) => (isSqliteFile(store) ? store.prepareForQuery() : undefined));
  }

  // For operators.

  /** The time by which messages become due, which in the test kit is not the real one. */
  date(): number {
    return this.#runtime.clock.date();
  }

  ids(type: string, after: string | undefined): Detached<string[]> {
    return this.#use((store) => store.ids(type, after));
  }

  listMessages(query: store.MessageQuery, afterNumber: number): Detached<store.ListedMessage[]> {
    return this.#use((store) => store.listMessages(query, afterNumber));
  }

  retryMessage(number: number): Detached<boolean> {
    return this.#use((store) => store.retryMessage(number, this.#runtime.clock.date()).finally(this.#relay.rescan));
  }

  dropMessage(number: number): Detached<boolean> {
    return this.#use((store) => store.dropMessage(number, this.#runtime.clock.date()).finally(this.#relay.rescan));
  }

  stats(): Detached<PersistenceStats> {
    return this.ctx.detach(this.#stats.read());
  }

  // For the cluster.

  token(key: string): Detached<string | undefined> {
    return this.ctx.detach(this.#connection.use((store) => store.token(key), { skipClusterCheck: true }));
  }

  setToken(key: string, token: string | undefined): Detached<void> {
    return this.ctx.detach(this.#connection.use((store) => store.setToken(key, token), { skipClusterCheck: true }));
  }

  #use<T>(work: (store: store.Store) => Promise<T>): Detached<T> {
    return this.ctx.detach(this.#connection.use(work));
  }

  /** An entity type that the journal sees for the first time may have stored messages waiting. */
  #noteType(type: string): void {
    if (this.#knownTypes.has(type) || !this.#runtime.extensions.get(Entities).refs.typeNames.includes(type)) return;
    this.#knownTypes.add(type);
    this.#relay.rescan();
  }

  #onCommitted(commits: readonly store.Commit[]): void {
    this.#relay.onCommitted(commits);
    if (commits.some(({ events }) => events.length > 0)) this.#announceEvents();
  }

  #announceEvents(): void {
    if (!this.#stopping.aborted) this.ctx.events.publish(EVENTS_COMMITTED, undefined);
  }
}

function isSqliteFile(store: store.Store): store is SqliteStore {
  return store instanceof SqliteStore && store.shared;
}

/**
 * Runs on the main thread, and so outlives the journal's. It reactivates the journal after a thread dies, because
 * reminders become due even if nothing writes. It also keeps the recipient types that were passed to `openJournal`,
 * and fetches the store's figures for `system.stats()`.
 */
export class JournalWatchdog extends Actor {
  static module = JOURNAL_MODULE;
  static typeName = 'journal-keeper';
  static [SERVICE] = 'main';

  readonly #recipientTypes = new Set<string>();

  protected override preStart(): void {
    const wakeJournal = (): void => this.ctx.entity(Journal, '').tell.announceRestart();
    this.ctx.events.subscribe('threadLost', wakeJournal);
    // The thread may have died before this subscription.
    wakeJournal();
    const journal = this.ctx.entity(Journal, '').with({ timeout: Infinity });
    PersistenceStatsSource.register(CellContext.runtimeOf(this.ctx), () => journal.ask.stats(), this.ctx.signal);
  }

  activate(): void {}

  addRecipientTypes(typeNames: readonly string[]): void {
    for (const typeName of typeNames) this.#recipientTypes.add(typeName);
  }

  async acceptsMessagesFor(typeName: string): Promise<boolean> {
    return this.#recipientTypes.has(typeName) || !(await this.ctx.use(namesRequired));
  }
}

/** Whether a recipient's class must have been passed to `openJournal`. The test kit provides false. */
export const namesRequired = resource(JOURNAL_MODULE, 'namesRequired', { create: () => true });
