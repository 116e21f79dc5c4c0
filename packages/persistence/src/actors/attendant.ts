/**
 * What happens round each handler of a persistent actor.
 *
 * - Before: the actor recovers, if it has yet to, or if it was resumed after a failed write.
 * - After: the reply waits for the handler's writes and for its outbox. If a write failed, so does the handler, even one
 *   that caught the error. If the handler threw, what is left in its outbox is dropped.
 */
import { type ActorContext, Rejection } from '@corecast/core';
import { Detached, type Handler, isThenable, messageOf, PersistenceError } from '@corecast/core/seams';
import type { Recovery } from '../journal/journal.js';
import { Receipt, SETTLED } from '../journal/receipt.js';
import type { Scribe } from './scribe.js';

export class Attendant {
  readonly #ctx: ActorContext;
  readonly #scribe: Scribe;
  readonly #restore: (recovery: Recovery) => unknown;

  constructor(ctx: ActorContext, scribe: Scribe, restore: (recovery: Recovery) => unknown) {
    this.#ctx = ctx;
    this.#scribe = scribe;
    this.#restore = restore;
  }

  /** @param outwaitsStore whether to go on trying while the store is down. The journal spaces the attempts */
  async start(hook: Handler, outwaitsStore: boolean): Promise<void> {
    for (;;) {
      try {
        await this.#scribe.recover(this.#restore);
        break;
      } catch (err) {
        const passing = err instanceof PersistenceError && err.code === 'STORE_FAILED';
        if (!outwaitsStore || !passing || this.#ctx.signal.aborted) throw err;
        this.#ctx.log.warn({ err }, `Recovery is tried again. ${err.message}`);
      }
    }
    await this.#run(hook, []);
  }

  handle(handler: Handler, args: unknown[]): unknown {
    const scribe = this.#scribe;
    if (scribe.failure !== undefined) return scribe.recover(this.#restore).then(() => this.handle(handler, args));
    return args[0] instanceof Receipt ? this.#receive(handler, args[0]) : this.#run(handler, args);
  }

  #run(handler: Handler, args: unknown[]): unknown {
    const { requests, outbox } = this.#scribe;
    let result: unknown;
    try {
      result = handler(...args);
    } catch (error) {
      result = Promise.reject(error);
    }
    const isPlain = !isThenable(result) && !(result instanceof Detached);
    return isPlain && outbox.empty && this.#scribe.requests === requests ? result : this.#conclude(result, requests);
  }

  /** @param requests the scribe's count before the handler began */
  async #conclude(result: unknown, requests: number): Promise<unknown> {
    const scribe = this.#scribe;
    try {
      const value = await result;
      if (value instanceof Detached) return this.#ctx.detach(this.#conclude(Detached.promiseOf(value), requests));
      if (scribe.requests !== requests && scribe.writing !== undefined) await scribe.writing;
      if (!scribe.outbox.empty) await scribe.inTurn(() => scribe.commit({}));
      if (scribe.requests !== requests && scribe.failure !== undefined) throw scribe.failure;
      return value;
    } catch (error) {
      await scribe.writing?.catch(() => {});
      scribe.outbox.discard();
      throw error instanceof Rejection && scribe.requests !== requests ? (scribe.failure ?? error) : error;
    }
  }

  /** The handler's first commit removes the message, so whatever it persists there takes effect once. */
  async #receive(handler: Handler, { number, method }: Receipt): Promise<typeof SETTLED> {
    const scribe = this.#scribe;
    // A write from detached work may be about to cancel it.
    await scribe.writing?.catch(() => {});
    const body = await scribe.message(number);
    if (body === undefined) return SETTLED;
    try {
      const result = await this.#run(handler, scribe.outbox.consume(number, method, body));
      if (result instanceof Detached) await Detached.promiseOf(result);
    } catch (err) {
      if (!(err instanceof Rejection)) throw err;
      // An answer that another attempt would not change. There is nobody to give it to.
      this.#ctx.log.warn({ method, err }, `The stored ${method}() was rejected, and is dropped: ${messageOf(err)}`);
      if (await scribe.message(number)) await this.#run(() => scribe.outbox.consume(number, method, body), []);
    }
    return SETTLED;
  }
}
