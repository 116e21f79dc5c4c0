import type { ActorContext } from '@corecast/core';
import { CellContext, PersistenceError } from '@corecast/core/seams';
import type { Recovery } from '../journal/journal.js';
import type { Commit, MessageBody, StoredEvent, Stream } from '../store/store.js';
import { journalOf, storeFailure } from './journal-client.js';
import { Outbox } from './outbox.js';
import { nameOf } from './versions.js';

export type Changes = Partial<Pick<Commit, 'events' | 'snapshot' | 'deleteThrough'>>;

/**
 * Reads and writes for one instance of a persistent actor, one write at a time. After a write has failed it cannot know
 * what is stored, and refuses all others until it has recovered.
 */
export class Scribe {
  readonly stream: Stream;
  /** The stream's, for errors. */
  readonly name: string;
  readonly outbox: Outbox;
  /** Of the last stored event. */
  sequence = 0;
  /** How many writes have been asked for. */
  requests = 0;
  failure: PersistenceError | undefined;
  readonly #ctx: ActorContext;
  readonly #version: number;
  #revision = 0;
  #last: Promise<void> | undefined;

  constructor(ctx: ActorContext, stream: Stream, version: number) {
    this.stream = stream;
    this.name = nameOf(stream);
    this.outbox = new Outbox(stream);
    this.#ctx = ctx;
    this.#version = version;
  }

  /** The last write that was asked for, if that has yet to end. */
  get writing(): Promise<void> | undefined {
    return this.#last;
  }

  /** @param restore builds the state from what is stored */
  recover(restore: (recovery: Recovery) => unknown): Promise<void> {
    return this.inTurn(async () => {
      const recovery = await this.read();
      await restore(recovery);
      this.#revision = recovery.revision;
      this.sequence = recovery.sequence;
      this.failure = undefined;
      this.outbox.discard();
    });
  }

  read(): Promise<Recovery> {
    return journalOf(this.#ctx).ask.recover(this.stream).catch(this.#cannotRead);
  }

  events(afterSequence: number): Promise<StoredEvent[]> {
    return journalOf(this.#ctx).ask.events(this.stream, afterSequence).catch(this.#cannotRead);
  }

  message(number: number): Promise<MessageBody | undefined> {
    return journalOf(this.#ctx).ask.message(number).catch(this.#cannotRead);
  }

  /** Takes down a value as it is now, and stores it in its turn. A value that is refused is a write that has failed. */
  write<T>(encode: () => T, store: (encoded: T) => Promise<void>): Promise<void> {
    try {
      const encoded = encode();
      return this.inTurn(() => store(encoded));
    } catch (error) {
      return this.inTurn(() => Promise.reject(error));
    }
  }

  /** Runs a write once those before it have ended. */
  inTurn(write: () => Promise<void>): Promise<void> {
    const done = this.#last === undefined ? write() : this.#last.then(write, write);
    const forget = (): void => {
      if (this.#last === done) this.#last = undefined;
    };
    this.requests++;
    this.#last = done;
    done.then(forget, forget);
    return done;
  }

  /**
   * For use in its turn. What is in the outbox goes with it.
   * @param onStored brings the state up to date
   */
  async commit({ events = [], snapshot, deleteThrough }: Changes, onStored?: () => void): Promise<void> {
    if (this.failure !== undefined) throw this.failure;
    const time = CellContext.backstage(this.#ctx).clock.date();
    const messages = this.outbox.take(time);
    if (events.length === 0 && snapshot === undefined && messages === undefined) return;
    const { type, id } = this.stream;
    const [revision, sequence, version] = [this.#revision, this.sequence, this.#version];
    const commit = { type, id, revision, sequence, time, version, events, snapshot, deleteThrough, messages };
    try {
      if (await journalOf(this.#ctx).ask.commit(commit)) {
        this.#revision++;
        this.sequence += events.length;
        return onStored?.();
      }
      const what = `A write of ${this.name} was refused: another writer has changed it`;
      this.failure = new PersistenceError('STORE_CONFLICT', what);
    } catch (cause) {
      this.failure = storeFailure(`A write of ${this.name} may or may not be stored`, cause);
    }
    throw this.failure;
  }

  readonly #cannotRead = (cause: unknown): never => {
    throw storeFailure(`Cannot read ${this.name}`, cause);
  };
}
