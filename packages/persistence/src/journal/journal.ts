import { Actor, type ActorContext, type Detached, type Ref } from '@corecast/core';
import { CellContext, messageOf, SERVICE } from '@corecast/core/seams';
import { JOURNAL_MODULE } from '../journal-module.js';
import { SqliteStore } from '../store/sqlite-store.js';
import type * as store from '../store/store.js';
import { CommitQueue } from './commit-queue.js';
import { type ChangeCounts, ForeignChanges } from './foreign-changes.js';
import { Gateway } from './gateway.js';
import { IdClaims } from './id-claims.js';
import { namesRequired } from './named-types.js';
import { Postman } from './postman.js';
import { Progress } from './progress.js';

/** Published when there may be new events. */
export const COMMITTED = 'corecast.persistence.committed';
/** Published by each new journal, which knows of no claim to an id. */
export const STARTED = 'corecast.persistence.started';

/** How many positions one read for a projection may pass over. A guess, at a few milliseconds of the writer's time. */
const SCANNED_POSITIONS = 10_000;

export interface Recovery extends store.Head {
  /** The first page after the snapshot. */
  readonly events: readonly store.StoredEvent[];
  /** From before the read. Undefined if no other process can write to the store. */
  readonly changeCounts: ChangeCounts | undefined;
}

export interface Feed {
  readonly events: readonly store.ProjectedEvent[];
  /** The position up to which that is all. */
  readonly through: number;
  /** Whether more can come with no `COMMITTED`. */
  readonly shared: boolean;
}

/**
 * The one actor of a system that uses the store. It is an entity, so that any thread can reach it, and so that it comes
 * back when its thread has died. Its mailbox never waits for the store, and it does not fail when the store does.
 */
export class Journal extends Actor<Journal> {
  static module = JOURNAL_MODULE;
  static typeName = 'journal';
  static [SERVICE] = 'journal-dispatcher';

  readonly #backstage = CellContext.backstage(this.ctx);
  readonly #log = CellContext.runtimeLog(this.ctx);
  readonly #gateway = new Gateway(this.ctx, this.#backstage, (message) => this.#log.warn(message));
  readonly #foreignChanges = new ForeignChanges(this.#gateway);
  readonly #claims = new IdClaims(this.ctx as ActorContext);
  readonly #postman = new Postman(this.#gateway, this.#backstage, this.#log);
  readonly #progress = new Progress();
  readonly #knownTypes = new Set<string>();
  readonly #commits = new CommitQueue(
    this.#gateway,
    (write) => this.#stopping.aborted || this.ctx.pipe(Promise.resolve(), write),
    (commits) => this.#announce(commits),
  );
  readonly #stopping = this.ctx.signal;

  protected override preStart(): void {
    this.ctx.entity(Keeper, '').tell.keep();
    this.ctx.events.publish(STARTED, undefined);
    this.resume();
  }

  protected override onTerminated(ref: Ref): void {
    this.#claims.release(ref);
  }

  protected override postStop(): Promise<void> {
    this.#postman.stop();
    return this.#gateway.close();
  }

  /** Has everyone look for what an earlier journal may have stored, and not lived to announce. */
  resume(): void {
    this.#postman.look();
    this.ctx.events.publish(COMMITTED, undefined);
  }

  open(): Detached<void> {
    return this.#use((store) => store.lastPosition().then(this.#postman.look));
  }

  // For persistent actors.

  commit(commit: store.Commit): Detached<boolean> {
    return this.ctx.detach(this.#commits.add(commit));
  }

  /**
   * It waits for a write that the actor's last instance has left under way. And it waits while the store has failed
   * lately, which is the backoff of every actor that restarts for that.
   * @param spawned the actor, unless it is an entity
   */
  recover(stream: store.Stream, spawned: Ref | undefined): Detached<Recovery> {
    this.#notice(stream.type);
    const read = (): Promise<Recovery> =>
      this.#gateway.use(async (store) => {
        const changeCounts = store.shared ? this.#foreignChanges.counts : undefined;
        const head = await store.head(stream);
        const after = head.snapshot?.sequence ?? 0;
        return { ...head, changeCounts, events: after < head.sequence ? await store.events(stream, after) : [] };
      });
    const readAfterBackoff = (): Promise<Recovery> => this.#gateway.afterBackoff()?.then(read) ?? read();
    const readInTurn = (): Promise<Recovery> =>
      this.#commits.whenWritten(stream)?.then(readAfterBackoff) ?? readAfterBackoff();
    return this.ctx.detach(this.#claims.claim(stream, spawned)?.then(readInTurn) ?? readInTurn());
  }

  /** If another actor has come between, the store still refuses the writes of whichever is behind. */
  claimAgain(stream: store.Stream, spawned: Ref): void {
    this.#claims.claim(stream, spawned)?.catch((err) => this.#log.warn({ err }, messageOf(err)));
  }

  changeCounts(): Detached<ChangeCounts> {
    return this.ctx.detach(this.#foreignChanges.poll());
  }

  revision(stream: store.Stream): Detached<number> {
    return this.ctx.detach(this.#foreignChanges.revisionOf(stream));
  }

  events(stream: store.Stream, afterSequence: number): Detached<store.StoredEvent[]> {
    return this.#use((store) => store.events(stream, afterSequence));
  }

  message(number: number): Detached<store.MessageBody | undefined> {
    this.#postman.taken(number);
    return this.#use((store) => store.message(number));
  }

  // For projections.

  offsets(name: string, types: readonly string[]): Detached<number[]> {
    return this.#use((store) => store.offsets(name, types));
  }

  /** A projection asks for more only when it is done with all before. */
  feed(name: string, types: readonly string[], after: number): Detached<Feed> {
    this.#progress.reached(name, after);
    return this.#use(async (store) => {
      const limit = Math.min(await store.lastPosition(), after + SCANNED_POSITIONS);
      const events = limit > after ? await store.eventsBetween(types, after, limit) : [];
      return { events, through: events.at(-1)?.position ?? Math.max(after, limit), shared: store.shared };
    });
  }

  advance(advance: store.Advance): Detached<boolean> {
    return this.ctx.detach(this.#gateway.use((store) => store.advance(advance), { backsOff: false }));
  }

  caughtUp(name: string): Detached<void> {
    const { messageSignal } = this.ctx;
    return this.#use(async (store) => {
      const last = await store.lastPosition();
      this.#announceEvents();
      await this.#progress.when(name, last, messageSignal);
    });
  }

  // For queries.

  /** Gives the rows, or the file on which the `QueryRunner` is to run it. */
  query(statement: store.Statement): Detached<unknown[] | { readonly file: string }> {
    const run = async (store: store.Store) => (isSqliteFile(store) ? { file: store.path } : store.query(statement));
    return this.ctx.detach(this.#gateway.use(run, { backsOff: false }));
  }

  prepareForQuery(): Detached<void> {
    return this.#use(async (store) => (isSqliteFile(store) ? store.prepareForQuery() : undefined));
  }

  // For the cluster.

  token(key: string): Detached<string | undefined> {
    return this.ctx.detach(this.#gateway.use((store) => store.token(key), { unchecked: true }));
  }

  setToken(key: string, token: string | undefined): Detached<void> {
    return this.ctx.detach(this.#gateway.use((store) => store.setToken(key, token), { unchecked: true }));
  }

  #use<T>(work: (store: store.Store) => Promise<T>): Detached<T> {
    return this.ctx.detach(this.#gateway.use(work));
  }

  /** A class that is new as an entity may have messages waiting. */
  #notice(type: string): void {
    if (this.#knownTypes.has(type) || !this.#backstage.entities.refs.typeNames.includes(type)) return;
    this.#knownTypes.add(type);
    this.#postman.look();
  }

  #announce(commits: readonly store.Commit[]): void {
    this.#postman.committed(commits);
    if (commits.some(({ events }) => events.length > 0)) this.#announceEvents();
  }

  #announceEvents(): void {
    if (!this.#stopping.aborted) this.ctx.events.publish(COMMITTED, undefined);
  }
}

function isSqliteFile(store: store.Store): store is SqliteStore {
  return store instanceof SqliteStore && store.shared;
}

/**
 * Outlives the journal's thread. It wakes the journal when that has died, since reminders fall due whether or not anybody
 * writes. And it keeps the types that `openJournal` has named.
 */
export class Keeper extends Actor {
  static module = JOURNAL_MODULE;
  static typeName = 'journal-keeper';
  static [SERVICE] = 'main';

  readonly #named = new Set<string>();

  protected override preStart(): void {
    const wake = (): void => this.ctx.entity(Journal, '').tell.resume();
    this.ctx.events.subscribe('threadLost', wake);
    // The thread may have died before this subscription.
    wake();
  }

  keep(): void {}

  addNames(typeNames: readonly string[]): void {
    for (const typeName of typeNames) this.#named.add(typeName);
  }

  async acceptsMessagesFor(typeName: string): Promise<boolean> {
    return this.#named.has(typeName) || !(await this.ctx.use(namesRequired));
  }
}
