import { type ActorContext, CorecastError, MemberLostError, type Ref } from '@corecast/core';
import { CellContext, PersistenceError } from '@corecast/core/seams';
import { type Recovery, STARTED } from '../journal/journal.js';
import {
  type Commit,
  type MessageBody,
  type MessageChange,
  nameOf,
  type Storage,
  type StoredEvent,
  type Stream,
} from '../store/store.js';
import { Freshness } from './freshness.js';
import { journalOf, storeFailure } from './journal-client.js';
import type { Post } from './outbox.js';
import { checkRecipients } from './recipient-check.js';
import type { Turn } from './turn.js';

export interface Changes extends Partial<Pick<Commit, 'events' | 'snapshot' | 'deleteThrough'>> {
  /** Brings the state up to date. */
  readonly onStored?: () => void;
}

/** A stored message that is being handled. Its `posts` remove it, in the first commit of that turn and of no other. */
interface InHand {
  readonly lane: string;
  readonly posts: readonly Post[];
}

/**
 * Reads and writes for one instance of a persistent actor, one write at a time. After a write has failed it cannot know
 * what is stored, and refuses all others until it has recovered.
 */
export class Scribe {
  readonly stream: Stream;
  /** The stream's, for errors. */
  readonly name: string;
  /** Of the last stored event. */
  sequence = 0;
  failure: PersistenceError | undefined;
  /** More than one only if their handlers have detached their work. */
  inHand: Map<Turn, InHand> | undefined;
  readonly #ctx: ActorContext;
  readonly #version: number;
  readonly #spawned: Ref | undefined;
  readonly #freshness: Freshness;
  #revision = 0;
  #last: Promise<void> | undefined;

  constructor(ctx: ActorContext, stream: Stream, version: number, storage: Storage, isEntity: boolean) {
    this.stream = stream;
    this.name = nameOf(stream);
    this.#ctx = ctx;
    this.#version = version;
    this.#freshness = new Freshness(ctx, storage);
    this.#spawned = isEntity ? undefined : ctx.self;
  }

  /** Resolves when the writes so far have ended, however that is. */
  get writing(): Promise<void> | undefined {
    return this.#last;
  }

  /** Has a spawned actor keep its id when the journal's thread dies. */
  keepClaim(): void {
    const spawned = this.#spawned;
    if (spawned === undefined) return;
    this.#ctx.events.subscribe(STARTED, () => journalOf(this.#ctx).tell.claimAgain(this.stream, spawned));
  }

  /** Sets `failure` if another writer has changed the stream. Undefined if there is no need to look. */
  checkFreshness(): Promise<void> | undefined {
    return this.#freshness.check(this.#compareRevision);
  }

  /** @param restore builds the state from what is stored */
  recover(restore: (recovery: Recovery) => unknown): Promise<void> {
    const recover = async (): Promise<void> => {
      const date = CellContext.backstage(this.#ctx).clock.date();
      const recovery = await this.read();
      await restore(recovery);
      this.#freshness.confirm(date, recovery.changeCounts);
      this.#revision = recovery.revision;
      this.sequence = recovery.sequence;
      this.failure = undefined;
    };
    const done = this.#last?.then(recover) ?? recover();
    this.#holdOthers(done);
    return done;
  }

  read(): Promise<Recovery> {
    return journalOf(this.#ctx).ask.recover(this.stream, this.#spawned).catch(this.#cannotRead);
  }

  events(afterSequence: number): Promise<StoredEvent[]> {
    return journalOf(this.#ctx).ask.events(this.stream, afterSequence).catch(this.#cannotRead);
  }

  message(number: number): Promise<MessageBody | undefined> {
    return journalOf(this.#ctx).ask.message(number).catch(this.#cannotRead);
  }

  /**
   * Stores a value, and with it what the turn has posted so far. If either function throws, neither is stored.
   * @param encode takes the value down as it is now
   * @param prepare is called once the writes before this have ended
   */
  write<T>(turn: Turn, encode: () => T, prepare: (encoded: T) => Changes | Promise<Changes>): Promise<void> {
    const { posts, recipients } = turn;
    turn.dropPosts();
    let prepared: Changes | Promise<Changes>;
    try {
      const encoded = encode();
      const check = () => recipients && checkRecipients(this.#ctx, recipients);
      const allowed = this.#last === undefined ? check() : this.#last.then(check);
      prepared = allowed?.then(() => prepare(encoded)) ?? prepare(encoded);
    } catch (error) {
      prepared = (this.#last ?? Promise.resolve()).then(() => Promise.reject(error));
    }
    const done =
      prepared instanceof Promise
        ? prepared.then((changes) => this.#commit(turn, changes, posts))
        : this.#commit(turn, prepared, posts);
    const outcome = prepared instanceof Promise ? turn.watch(done) : done;
    turn.lastWrite = this.#holdOthers(done);
    return outcome;
  }

  #holdOthers(work: Promise<void>): Promise<void> {
    const forget = (): void => {
      if (this.#last === ended) this.#last = undefined;
    };
    const ended = work.then(forget, forget);
    this.#last = ended;
    return ended;
  }

  async #commit(turn: Turn, changes: Changes, posts: readonly Post[] | undefined): Promise<void> {
    const { events = [], snapshot, deleteThrough, onStored } = changes;
    turn.failure ??= this.failure;
    if (turn.failure !== undefined) throw turn.failure;
    let time: number;
    try {
      const { clock, entities } = CellContext.backstage(this.#ctx);
      time = clock.date();
      // The store would accept it until a successor has written, and that one would not know of it.
      if (entities.refs.lacksLease(this.#ctx.self.path)) {
        throw new MemberLostError(`A write of ${this.name} was refused: its member has no lease`);
      }
    } catch (stopped) {
      turn.failure = stopped;
      throw stopped;
    }
    const messages = this.#messages(turn, posts, time);
    if (events.length === 0 && snapshot === undefined && messages === undefined) return onStored?.();
    const { type, id } = this.stream;
    const [revision, sequence, version] = [this.#revision, this.sequence, this.#version];
    const commit = { type, id, revision, sequence, time, version, events, snapshot, deleteThrough, messages };
    try {
      if (await journalOf(this.#ctx).ask.commit(commit)) {
        this.#revision++;
        this.#freshness.confirm(time);
        this.sequence += events.length;
        return onStored?.();
      }
      this.failure = this.#conflict();
    } catch (cause) {
      this.failure = storeFailure(`A write of ${this.name} may or may not be stored`, cause);
    }
    turn.failure ??= this.failure;
    this.#failInHand();
    throw this.failure;
  }

  /** Another writer may have taken those messages too. */
  #failInHand(): void {
    for (const turn of this.inHand?.keys() ?? []) turn.failure ??= this.failure;
  }

  /** In turn with the writes, which change the revision too. */
  readonly #compareRevision = (): Promise<void> => {
    const compare = async (): Promise<void> => {
      if ((await journalOf(this.#ctx).ask.revision(this.stream)) === this.#revision) return;
      this.failure ??= this.#conflict();
      this.#failInHand();
    };
    const done = this.#last?.then(compare) ?? compare();
    this.#holdOthers(done);
    return done;
  };

  #conflict(): PersistenceError {
    return new PersistenceError('STORE_CONFLICT', `A write of ${this.name} was refused: another writer has changed it`);
  }

  #messages(turn: Turn, posts: readonly Post[] | undefined, time: number): MessageChange[] | undefined {
    const { inHand } = this;
    const removal = inHand?.get(turn)?.posts;
    const messages = (removal === undefined ? posts : [...removal, ...(posts ?? [])])?.map((post) => post(time));
    if (inHand === undefined || messages === undefined) return messages;
    inHand.delete(turn);
    // A repeating reminder that is cancelled during its tick must not be set again at the end of that.
    for (const [other, { lane }] of inHand) {
      if (messages.some((change) => change.kind === 'clear' && change.lane === lane)) inHand.delete(other);
    }
    return messages;
  }

  readonly #cannotRead = (cause: unknown): never => {
    if (cause instanceof CorecastError && cause.code === 'DUPLICATE_NAME') throw cause;
    throw storeFailure(`Cannot read ${this.name}`, cause);
  };
}
