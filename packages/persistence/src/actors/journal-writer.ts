import { type ActorContext, CorecastError, MemberLostError, type Ref } from '@corecast/core';
import { CellContext, Entities, PersistenceError } from '@corecast/core/internal';
import { JOURNAL_STARTED, type Recovery } from '../journal/journal.js';
import {
  type Commit,
  describeStream,
  ERASURE,
  type MessageBody,
  type MessageChange,
  type StorageKind,
  type StoredEvent,
  type Stream,
} from '../store/store.js';
import { Freshness } from './freshness.js';
import { checkRecipients, journalOf, storeError } from './journal-client.js';
import type { OutboxEntry } from './outbox.js';
import type { UnitOfWork } from './unit-of-work.js';

export interface PreparedWrite extends Partial<Pick<Commit, 'events' | 'snapshot' | 'deleteThrough' | 'erase'>> {
  /** Updates the actor's state once the write is durable. */
  readonly onStored?: () => void;
}

/**
 * Reads and writes the stream of one persistent actor instance, one operation at a time. After a failed write it cannot
 * know what is stored, so it refuses further writes until it has recovered.
 */
export class JournalWriter {
  readonly stream: Stream;
  /** The stream's name in error messages. */
  readonly name: string;
  /** The sequence number of the last stored event. */
  sequence = 0;
  /** The sequence number of the latest erasure. */
  erasedAt: number | undefined;
  /** Set from a failed write or a detected conflict until the next recovery. */
  failure: PersistenceError | undefined;
  /**
   * For each stored message that is being handled, the entry that removes it, which goes into its unit's first commit.
   * There are several only if their handlers have detached their work.
   */
  inFlight: Map<UnitOfWork, OutboxEntry> | undefined;
  readonly #ctx: ActorContext;
  readonly #version: number;
  readonly #spawned: Ref | undefined;
  readonly #freshness: Freshness;
  #revision = 0;
  #lastOperation: Promise<void> | undefined;

  constructor(ctx: ActorContext, stream: Stream, version: number, storage: StorageKind, isEntity: boolean) {
    this.stream = stream;
    this.name = describeStream(stream);
    this.#ctx = ctx;
    this.#version = version;
    this.#freshness = new Freshness(ctx, storage);
    this.#spawned = isEntity ? undefined : ctx.self;
  }

  /** Resolves when the operations so far have finished, whether or not they succeeded. */
  get writing(): Promise<void> | undefined {
    return this.#lastOperation;
  }

  /** Registers a spawned actor's id again whenever the journal restarts. */
  keepRegistered(): void {
    const spawned = this.#spawned;
    if (spawned === undefined) return;
    this.#ctx.events.subscribe(JOURNAL_STARTED, () => journalOf(this.#ctx).tell.registerAgain(this.stream, spawned));
  }

  /** Sets `failure` if another process has changed the stream. Returns undefined if no check is due. */
  checkFreshness(): Promise<void> | undefined {
    return this.#freshness.check(this.#compareRevision);
  }

  /** @param restore builds the state from what is stored */
  recover(restore: (recovery: Recovery) => unknown): Promise<void> {
    const recover = async (): Promise<void> => {
      const date = CellContext.runtimeOf(this.#ctx).clock.date();
      const recovery = await this.read();
      try {
        await restore(recovery);
      } catch (error) {
        // Another process may have deleted events between two reads, by an erase or by retention.
        if ((await this.#storedRevision()) !== recovery.revision) return recover();
        throw error;
      }
      this.#freshness.confirm(date, recovery.changeCounts);
      this.#revision = recovery.revision;
      this.sequence = recovery.sequence;
      this.erasedAt = recovery.erasedAt;
      this.failure = undefined;
    };
    return this.#inSequence(recover);
  }

  read(): Promise<Recovery> {
    return journalOf(this.#ctx).ask.recover(this.stream, this.#spawned).catch(this.#throwReadError);
  }

  events(afterSequence: number): Promise<StoredEvent[]> {
    return journalOf(this.#ctx).ask.events(this.stream, afterSequence).catch(this.#throwReadError);
  }

  message(number: number): Promise<MessageBody | undefined> {
    return journalOf(this.#ctx).ask.message(number).catch(this.#throwReadError);
  }

  /**
   * Commits a value together with the unit's outbox entries so far. If either callback throws, nothing is stored.
   * @param encode called at once, so that later changes to the value are not stored
   * @param prepare called once the earlier writes have finished
   */
  write<T>(
    unit: UnitOfWork,
    encode: () => T,
    prepare: (encoded: T) => PreparedWrite | Promise<PreparedWrite>,
  ): Promise<void> {
    const { outbox, recipients } = unit;
    unit.clearOutbox();
    let prepared: PreparedWrite | Promise<PreparedWrite>;
    try {
      const encoded = encode();
      const check = () => recipients && checkRecipients(this.#ctx, recipients);
      const ready = this.#lastOperation === undefined ? check() : this.#lastOperation.then(check);
      prepared = ready?.then(() => prepare(encoded)) ?? prepare(encoded);
    } catch (error) {
      prepared = (this.#lastOperation ?? Promise.resolve()).then(() => Promise.reject(error));
    }
    const done =
      prepared instanceof Promise
        ? prepared.then((changes) => this.#commit(unit, changes, outbox))
        : this.#commit(unit, prepared, outbox);
    const outcome = prepared instanceof Promise ? unit.observe(done) : done;
    unit.lastWrite = this.#blockLaterOperations(done);
    return outcome;
  }

  /**
   * Erases the stream. The later messages of the sender that asked for this stay, since they were sent after it.
   * @param prepareReset returns the function that resets the actor's state
   */
  erase(unit: UnitOfWork, prepareReset: () => () => void): Promise<void> {
    return this.write(unit, prepareReset, (reset) => ({
      events: [ERASURE.data],
      erase: { keepLane: unit.senderLane },
      onStored: () => {
        unit.erasedAt = this.erasedAt = this.sequence;
        reset();
      },
    }));
  }

  #inSequence(operation: () => Promise<void>): Promise<void> {
    const done = this.#lastOperation?.then(operation) ?? operation();
    this.#blockLaterOperations(done);
    return done;
  }

  #blockLaterOperations(work: Promise<void>): Promise<void> {
    const forget = (): void => {
      if (this.#lastOperation === settled) this.#lastOperation = undefined;
    };
    const settled = work.then(forget, forget);
    this.#lastOperation = settled;
    return settled;
  }

  async #commit(unit: UnitOfWork, changes: PreparedWrite, outbox: readonly OutboxEntry[] | undefined): Promise<void> {
    const { events = [], snapshot, deleteThrough, erase, onStored } = changes;
    unit.failure ??= this.failure;
    if (unit.erasedAt !== this.erasedAt) unit.failure ??= this.#conflictError('it was erased after the handler began');
    if (unit.failure !== undefined) throw unit.failure;
    let time: number;
    try {
      const { clock, extensions } = CellContext.runtimeOf(this.#ctx);
      time = clock.date();
      // The store would accept this write until the entity's new owner has written, and that owner would not see it.
      if (extensions.get(Entities).refs.lacksLease(this.#ctx.self.path)) {
        throw new MemberLostError(`A write of ${this.name} was refused: its member has no lease`);
      }
    } catch (error) {
      unit.failure = error;
      throw error;
    }
    const messages = this.#outboxChanges(unit, outbox, time);
    if (events.length === 0 && snapshot === undefined && messages === undefined) return onStored?.();
    const { type, id } = this.stream;
    const [revision, sequence, version] = [
      this.#revision,
      this.sequence,
      erase === undefined ? this.#version : ERASURE.version,
    ];
    const commit = { type, id, revision, sequence, time, version, events, snapshot, deleteThrough, messages, erase };
    try {
      if (await journalOf(this.#ctx).ask.commit(commit)) {
        this.#revision++;
        this.#freshness.confirm(time);
        this.sequence += events.length;
        return onStored?.();
      }
      this.failure = this.#conflictError();
    } catch (cause) {
      this.failure = storeError(`A write of ${this.name} may or may not be stored`, cause);
    }
    unit.failure ??= this.failure;
    this.#failInFlight();
    throw this.failure;
  }

  /** Fails the deliveries in flight, because the other writer may have handled those messages too. */
  #failInFlight(): void {
    for (const unit of this.inFlight?.keys() ?? []) unit.failure ??= this.failure;
  }

  /** Runs in sequence with the writes, because they change the revision too. */
  readonly #compareRevision = (): Promise<void> => {
    const compare = async (): Promise<void> => {
      if ((await this.#storedRevision()) === this.#revision) return;
      this.failure ??= this.#conflictError();
      this.#failInFlight();
    };
    return this.#inSequence(compare);
  };

  #storedRevision(): Promise<number> {
    return journalOf(this.#ctx).ask.revision(this.stream).catch(this.#throwReadError);
  }

  #conflictError(why = 'another writer has changed it'): PersistenceError {
    return new PersistenceError('STORE_CONFLICT', `A write of ${this.name} was refused: ${why}`);
  }

  #outboxChanges(
    unit: UnitOfWork,
    outbox: readonly OutboxEntry[] | undefined,
    time: number,
  ): MessageChange[] | undefined {
    const removal = this.inFlight?.get(unit);
    this.inFlight?.delete(unit);
    return (removal === undefined ? outbox : [removal, ...(outbox ?? [])])?.map((entry) => entry(time));
  }

  readonly #throwReadError = (cause: unknown): never => {
    if (cause instanceof CorecastError && cause.code === 'DUPLICATE_NAME') throw cause;
    throw storeError(`Cannot read ${this.name}`, cause);
  };
}
