import { Actor, type Detached } from '@corecast/core';
import { CellContext, SERVICE } from '@corecast/core/seams';
import { JOURNAL_MODULE } from '../journal-module.js';
import type * as store from '../store/store.js';
import { CommitQueue } from './commit-queue.js';
import { Gateway } from './gateway.js';
import { Postman } from './postman.js';
import { Progress } from './progress.js';

/** Published when there may be new events. */
export const COMMITTED = 'corecast.persistence.committed';

/** How many positions one read for a projection may pass over. A guess, at a few milliseconds of the writer's time. */
const SCANNED_POSITIONS = 10_000;

export interface Recovery extends store.Head {
  /** The first page after the snapshot. */
  readonly events: readonly store.StoredEvent[];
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
  readonly #gateway = new Gateway(this.ctx, this.#backstage);
  readonly #postman = new Postman(this.#gateway, this.#backstage, this.ctx.log);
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
    this.resume();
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
   */
  recover(stream: store.Stream): Detached<Recovery> {
    this.#notice(stream.type);
    const read = (): Promise<Recovery> =>
      this.#gateway.use(async (store) => {
        const head = await store.head(stream);
        const after = head.snapshot?.sequence ?? 0;
        return { ...head, events: after < head.sequence ? await store.events(stream, after) : [] };
      });
    const readAfterBackoff = (): Promise<Recovery> => this.#gateway.afterBackoff()?.then(read) ?? read();
    return this.ctx.detach(this.#commits.whenWritten(stream)?.then(readAfterBackoff) ?? readAfterBackoff());
  }

  events(stream: store.Stream, afterSequence: number): Detached<store.StoredEvent[]> {
    return this.#use((store) => store.events(stream, afterSequence));
  }

  message(number: number): Detached<store.MessageBody | undefined> {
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
    return this.#use((store) => store.advance(advance));
  }

  caughtUp(name: string): Detached<void> {
    const { messageSignal } = this.ctx;
    return this.#use(async (store) => {
      const last = await store.lastPosition();
      this.#announceEvents();
      await this.#progress.when(name, last, messageSignal);
    });
  }

  query(statement: store.Statement): Detached<unknown[]> {
    return this.#use((store) => store.query(statement));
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
    if (commits.some(({ messages }) => messages !== undefined)) this.#postman.look();
    if (commits.some(({ events }) => events.length > 0)) this.#announceEvents();
  }

  #announceEvents(): void {
    if (!this.#stopping.aborted) this.ctx.events.publish(COMMITTED, undefined);
  }
}

/** Wakes the journal when its thread has died, since reminders fall due whether or not anybody writes. */
export class Keeper extends Actor {
  static module = JOURNAL_MODULE;
  static typeName = 'journal-keeper';
  static [SERVICE] = 'main';

  protected override preStart(): void {
    const wake = (): void => this.ctx.entity(Journal, '').tell.resume();
    this.ctx.events.subscribe('threadLost', wake);
    // The thread may have died before this subscription.
    wake();
  }

  keep(): void {}
}
