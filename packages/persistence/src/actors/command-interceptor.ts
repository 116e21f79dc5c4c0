/**
 * Wraps each handler of a persistent actor in recovery and commit.
 *
 * Before the handler, the actor recovers if it has not yet, if a write has failed, or if another process has changed
 * its stream.
 *
 * After the handler:
 * - The reply waits for the handler's writes, and for the outbox entries that it added after its last write.
 * - If the store failed, the handler fails, even if it caught the error. It also fails if it ignored a refused write.
 * - If the handler threw, the outbox entries that it added after its last write are dropped.
 * - A change to `this.state` that was not stored is undone, and fails the handler.
 */
import { type ActorContext, Rejection } from '@corecast/core';
import { CellContext, Detached, type Handler, isThenable, messageOf, PersistenceError } from '@corecast/core/internal';
import type { Recovery } from '../journal/journal.js';
import { HANDLED, Receipt } from '../journal/receipt.js';
import { hasSender } from '../store/stored-message.js';
import type { JournalWriter } from './journal-writer.js';
import { openStoredMessage } from './outbox.js';
import { OpenUnits, UnitOfWork } from './unit-of-work.js';

const noChanges = (): Record<string, never> => ({});

export class CommandInterceptor {
  readonly writer: JournalWriter;
  /** Whether the actor's `apply` is running. A write from there would be repeated at each recovery. */
  applying = false;
  readonly #ctx: ActorContext;
  readonly #restore: (recovery: Recovery) => unknown;
  readonly #undoChanges: (isLast: boolean) => Error | undefined;
  readonly #units = new OpenUnits();
  /** The outcomes of the stored messages whose handlers have detached their work, by message number. */
  #detachedDeliveries: Map<number, Promise<typeof HANDLED>> | undefined;

  /** @param undoChanges called after each handler. It returns an error if the handler changed the state */
  constructor(
    ctx: ActorContext,
    writer: JournalWriter,
    restore: (recovery: Recovery) => unknown,
    undoChanges: (isLast: boolean) => Error | undefined,
  ) {
    this.#undoChanges = undoChanges;
    this.#ctx = ctx;
    this.writer = writer;
    this.#restore = restore;
  }

  /** The current unit of work. Code outside any handler, such as a listener, gets one until its next `await`. */
  get unit(): UnitOfWork {
    if (this.applying) throw new TypeError('apply must only return the new state. Persist and send from a handler');
    let unit = this.#units.current;
    if (unit === undefined) {
      unit = new UnitOfWork(this.writer.erasedAt);
      this.#units.beginInline(unit);
      this.#complete(unit, undefined).catch((err) => {
        CellContext.runtimeLog(this.#ctx).error({ err }, `A write outside any handler has failed. ${messageOf(err)}`);
      });
    }
    return unit;
  }

  /** Recovers, and then runs the start hook. Retries need no delay here, because the journal applies the backoff. */
  async start(hook: Handler, retryWhileStoreIsDown: boolean): Promise<void> {
    for (;;) {
      try {
        await this.writer.recover(this.#restore);
        break;
      } catch (err) {
        const transient = err instanceof PersistenceError && err.code === 'STORE_FAILED';
        if (!retryWhileStoreIsDown || !transient || this.#ctx.signal.aborted) throw err;
        if (CellContext.runtimeOf(this.#ctx).table.timersOff) throw err;
        CellContext.runtimeLog(this.#ctx).warn({ err }, `Recovery is tried again. ${err.message}`);
      }
    }
    this.writer.keepRegistered();
    await this.run(hook, []);
  }

  handle(handler: Handler, args: unknown[]): unknown {
    const checking = this.writer.failure === undefined ? this.writer.checkFreshness() : undefined;
    return checking?.then(() => this.#handleRecovered(handler, args)) ?? this.#handleRecovered(handler, args);
  }

  #handleRecovered(handler: Handler, args: unknown[]): unknown {
    const { writer } = this;
    if (writer.failure !== undefined)
      return writer.recover(this.#restore).then(() => this.#handleRecovered(handler, args));
    return args[0] instanceof Receipt ? this.#handleDelivery(handler, args[0]) : this.run(handler, args);
  }

  run(handler: Handler, args: unknown[], unit = new UnitOfWork(this.writer.erasedAt)): unknown {
    let result: unknown;
    try {
      result = this.#units.begin(unit, handler, args);
    } catch (error) {
      result = Promise.reject(error);
    }
    const isAsync = isThenable(result) || result instanceof Detached;
    if (isAsync || unit.lastWrite !== undefined || this.#hasPendingOutbox(unit)) return this.#complete(unit, result);
    this.#units.end(unit);
    const changed = this.#checkState();
    return changed === undefined ? result : Promise.reject(changed);
  }

  #checkState(): Error | undefined {
    return this.#undoChanges(this.#units.noneOpen && this.writer.writing === undefined);
  }

  #hasPendingOutbox(unit: UnitOfWork): boolean {
    return unit.outbox !== undefined || this.writer.inFlight?.has(unit) === true;
  }

  async #complete(unit: UnitOfWork, result: unknown): Promise<unknown> {
    let value: unknown;
    try {
      value = await result;
    } catch (error) {
      this.#units.end(unit);
      await unit.lastWrite;
      this.#checkState();
      throw error instanceof Rejection ? (unit.failure ?? error) : error;
    }
    if (value instanceof Detached) return this.#ctx.detach(this.#complete(unit, Detached.promiseOf(value)));
    this.#units.end(unit);
    if (unit.lastWrite !== undefined) await unit.lastWrite;
    const changed = this.#checkState();
    if (unit.failure !== undefined) throw unit.failure;
    if (unit.unobservedRejection !== undefined) throw unit.unobservedRejection.error;
    if (changed !== undefined) throw changed;
    if (this.#hasPendingOutbox(unit)) await this.writer.write(unit, noChanges, noChanges);
    return value;
  }

  /** The handler's first commit removes the stored message, so that commit takes effect exactly once. */
  async #handleDelivery(handler: Handler, { number, method }: Receipt): Promise<unknown> {
    const { writer } = this;
    const inProgress = this.#detachedDeliveries?.get(number);
    if (inProgress !== undefined) return this.#ctx.detach(inProgress);
    // A write from detached work may be about to cancel the message.
    await writer.writing;
    // An erase may delete the message while it is being read, so the unit begins first.
    const unit = new UnitOfWork(writer.erasedAt);
    const body = await writer.message(number);
    if (body === undefined) return HANDLED;
    const [args, removal] = openStoredMessage(writer.stream, number, method, body);
    if (hasSender(body)) unit.senderLane = body.lane;
    writer.inFlight ??= new Map();
    writer.inFlight.set(unit, removal);

    let result: unknown;
    try {
      result = await this.run(handler, args, unit);
    } catch (error) {
      return this.#onDeliveryError(unit, method, error);
    }
    if (!(result instanceof Detached)) return HANDLED;
    const outcome = Promise.resolve(Detached.promiseOf(result))
      .then(
        (): typeof HANDLED => HANDLED,
        (error) => this.#onDeliveryError(unit, method, error),
      )
      .finally(() => this.#detachedDeliveries!.delete(number));
    this.#detachedDeliveries ??= new Map();
    this.#detachedDeliveries.set(number, outcome);
    return this.#ctx.detach(outcome);
  }

  /** Drops the stored message if its handler threw a `Rejection`. Any other error is rethrown, so the relay retries. */
  async #onDeliveryError(unit: UnitOfWork, method: string, err: unknown): Promise<typeof HANDLED> {
    try {
      if (!(err instanceof Rejection)) throw err;
      // A retry would be rejected again, and there is no sender to tell.
      CellContext.runtimeLog(this.#ctx).warn(
        { method, err },
        `The stored ${method}() was rejected, and is dropped: ${messageOf(err)}`,
      );
      unit.clearOutbox();
      await this.writer.write(unit, noChanges, noChanges);
      return HANDLED;
    } finally {
      this.writer.inFlight!.delete(unit);
    }
  }
}
