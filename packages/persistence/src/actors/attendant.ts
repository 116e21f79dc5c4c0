/**
 * What happens round each handler of a persistent actor.
 *
 * - Before: the actor recovers, if it has yet to, if it has gone on after a failed write, or if another writer has
 *   changed it.
 * - After: the reply waits for the handler's writes, and for what it has posted since. If the store failed, so does the
 *   handler, even one that caught the error; and so it does if it ignored a write that was refused. If the handler threw,
 *   what it has posted since its last write is dropped. A change to `this.state` that is not stored is undone, and fails
 *   the handler.
 */
import { type ActorContext, Rejection } from '@corecast/core';
import { CellContext, Detached, type Handler, isThenable, messageOf, PersistenceError } from '@corecast/core/seams';
import type { Recovery } from '../journal/journal.js';
import { Receipt, SETTLED } from '../journal/receipt.js';
import { unpack } from './outbox.js';
import type { Scribe } from './scribe.js';
import { Turn, Turns } from './turn.js';

const nothing = (): Record<string, never> => ({});

export class Attendant {
  readonly scribe: Scribe;
  /** Whether the actor's `apply` is running. What that stored would be stored again at each recovery. */
  applying = false;
  readonly #ctx: ActorContext;
  readonly #restore: (recovery: Recovery) => unknown;
  readonly #undoChanges: (alone: boolean) => Error | undefined;
  readonly #turns = new Turns();
  /** The outcomes of the stored messages whose handlers have detached their work, by number. */
  #detached: Map<number, Promise<typeof SETTLED>> | undefined;

  /** @param undoChanges is called after each handler, and returns an error if that has changed the state */
  constructor(
    ctx: ActorContext,
    scribe: Scribe,
    restore: (recovery: Recovery) => unknown,
    undoChanges: (alone: boolean) => Error | undefined,
  ) {
    this.#undoChanges = undoChanges;
    this.#ctx = ctx;
    this.scribe = scribe;
    this.#restore = restore;
  }

  /** Code outside any handler, such as a listener, gets a turn that lasts until its next `await`. */
  get turn(): Turn {
    if (this.applying) throw new TypeError('apply must only return the new state. Persist and send from a handler');
    let turn = this.#turns.current;
    if (turn === undefined) {
      turn = new Turn();
      this.#turns.adopt(turn);
      this.#conclude(turn, undefined).catch((err) => {
        CellContext.runtimeLog(this.#ctx).error({ err }, `A write outside any handler has failed. ${messageOf(err)}`);
      });
    }
    return turn;
  }

  /** @param outwaitsStore whether to go on trying while the store is down. The journal spaces the attempts */
  async start(hook: Handler, outwaitsStore: boolean): Promise<void> {
    for (;;) {
      try {
        await this.scribe.recover(this.#restore);
        break;
      } catch (err) {
        const passing = err instanceof PersistenceError && err.code === 'STORE_FAILED';
        if (!outwaitsStore || !passing || this.#ctx.signal.aborted) throw err;
        if (CellContext.backstage(this.#ctx).timersOff) throw err;
        CellContext.runtimeLog(this.#ctx).warn({ err }, `Recovery is tried again. ${err.message}`);
      }
    }
    this.scribe.keepClaim();
    await this.run(hook, []);
  }

  handle(handler: Handler, args: unknown[]): unknown {
    const checking = this.scribe.failure === undefined ? this.scribe.checkFreshness() : undefined;
    return checking?.then(() => this.#handleRecovered(handler, args)) ?? this.#handleRecovered(handler, args);
  }

  #handleRecovered(handler: Handler, args: unknown[]): unknown {
    const { scribe } = this;
    if (scribe.failure !== undefined)
      return scribe.recover(this.#restore).then(() => this.#handleRecovered(handler, args));
    return args[0] instanceof Receipt ? this.#receive(handler, args[0]) : this.run(handler, args);
  }

  run(handler: Handler, args: unknown[], turn = new Turn()): unknown {
    let result: unknown;
    try {
      result = this.#turns.begin(turn, handler, args);
    } catch (error) {
      result = Promise.reject(error);
    }
    if (isThenable(result) || result instanceof Detached || turn.lastWrite !== undefined || this.#owes(turn)) {
      return this.#conclude(turn, result);
    }
    this.#turns.end(turn);
    const changed = this.#checkState();
    return changed === undefined ? result : Promise.reject(changed);
  }

  #checkState(): Error | undefined {
    return this.#undoChanges(this.#turns.noneOpen && this.scribe.writing === undefined);
  }

  #owes(turn: Turn): boolean {
    return turn.posts !== undefined || this.scribe.inHand?.has(turn) === true;
  }

  async #conclude(turn: Turn, result: unknown): Promise<unknown> {
    let value: unknown;
    try {
      value = await result;
    } catch (error) {
      this.#turns.end(turn);
      await turn.lastWrite;
      this.#checkState();
      throw error instanceof Rejection ? (turn.failure ?? error) : error;
    }
    if (value instanceof Detached) return this.#ctx.detach(this.#conclude(turn, Detached.promiseOf(value)));
    this.#turns.end(turn);
    if (turn.lastWrite !== undefined) await turn.lastWrite;
    const changed = this.#checkState();
    if (turn.failure !== undefined) throw turn.failure;
    if (turn.ignored !== undefined) throw turn.ignored.error;
    if (changed !== undefined) throw changed;
    if (this.#owes(turn)) await this.scribe.write(turn, nothing, nothing);
    return value;
  }

  /** The handler's first commit removes the message, so whatever it persists there takes effect once. */
  async #receive(handler: Handler, { number, method }: Receipt): Promise<unknown> {
    const { scribe } = this;
    const underWay = this.#detached?.get(number);
    if (underWay !== undefined) return this.#ctx.detach(underWay);
    // A write from detached work may be about to cancel it.
    await scribe.writing;
    const body = await scribe.message(number);
    if (body === undefined) return SETTLED;
    const [args, posts] = unpack(scribe.stream, number, method, body);
    const turn = new Turn();
    scribe.inHand ??= new Map();
    scribe.inHand.set(turn, { lane: body.lane, posts });

    let result: unknown;
    try {
      result = await this.run(handler, args, turn);
    } catch (error) {
      return this.#dismiss(turn, method, error);
    }
    if (!(result instanceof Detached)) return SETTLED;
    const outcome = Promise.resolve(Detached.promiseOf(result))
      .then(
        (): typeof SETTLED => SETTLED,
        (error) => this.#dismiss(turn, method, error),
      )
      .finally(() => this.#detached!.delete(number));
    this.#detached ??= new Map();
    this.#detached.set(number, outcome);
    return this.#ctx.detach(outcome);
  }

  /** A stored message's handler has thrown. */
  async #dismiss(turn: Turn, method: string, err: unknown): Promise<typeof SETTLED> {
    try {
      if (!(err instanceof Rejection)) throw err;
      // An answer that another attempt would not change. There is nobody to give it to.
      CellContext.runtimeLog(this.#ctx).warn(
        { method, err },
        `The stored ${method}() was rejected, and is dropped: ${messageOf(err)}`,
      );
      turn.dropPosts();
      await this.scribe.write(turn, nothing, nothing);
      return SETTLED;
    } finally {
      this.scribe.inHand!.delete(turn);
    }
  }
}
