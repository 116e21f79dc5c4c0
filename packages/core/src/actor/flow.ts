import Denque from 'denque';
import { callOff, type Desk } from './desk.js';
import type { Envelope, ReturnPath } from './envelope.js';

/**
 * The actor's end of a stream. Each step of the generator is an errand, and the next is posted when the last has
 * ended, as long as the reader has credit. The request stays open as an ask, which the generator's end answers.
 */
export class Flow implements ReturnPath {
  readonly #desk: Desk;
  readonly #request: Envelope;
  readonly #iterator: AsyncIterator<unknown>;
  readonly #onEnd: () => void;
  #credit: number;
  /** The sizes of the items that the reader has yet to take, and their sum. */
  readonly #unread = new Denque<number>();
  #unreadBytes = 0;
  #step: Envelope | undefined;
  /** `leaving`: the reader has gone, and the next step is the generator's `finally`. */
  #state: 'open' | 'leaving' | 'ended' = 'open';

  constructor(desk: Desk, request: Envelope, iterator: AsyncIterator<unknown>, onEnd: () => void) {
    this.#desk = desk;
    this.#request = request;
    this.#iterator = iterator;
    this.#onEnd = onEnd;
    this.#credit = request.terms!.window;
  }

  begin(): void {
    const request = this.#request;
    request.terms!.onCredit = (items) => {
      this.#credit += items;
      for (let left = Math.min(items, this.#unread.length); left > 0; left--)
        this.#unreadBytes -= this.#unread.shift()!;
      this.#advance();
    };
    request.signal.addEventListener('abort', () => this.#leave());
    if (request.awaited) this.#advance();
    else this.#leave();
  }

  /** The instance is ending. Tells the reader at once; the result runs the generator's `finally`. */
  close(error: Error): () => Promise<unknown> {
    callOff(this.#step);
    this.#request.reject(error);
    this.#state = 'ended';
    this.#request.abortSignal();
    return async () => this.#iterator.return?.();
  }

  /** A step has ended. */
  resolve(step: Envelope, result: unknown): void {
    if (typeof result !== 'object' || result === null) {
      this.reject(step, new TypeError(`The iterator of ${step.method.name}() gave a result that is not an object`));
      return;
    }
    const { done, value } = result as IteratorResult<unknown>;
    this.#step = this.#request.terms!.step = undefined;
    this.#request.since = this.#desk.actor.venue.clock.now();
    if (done) {
      this.#request.resolve(undefined);
      this.#end();
      return;
    }
    try {
      const bytes = this.#request.emit(value);
      this.#unread.push(bytes);
      this.#unreadBytes += bytes;
    } catch (refusal) {
      this.#request.reject(refusal);
      this.#state = 'leaving';
    }
    this.#advance();
  }

  reject(step: Envelope, error: unknown): void {
    // A step that was never begun means that the actor is stopping, and `close` follows.
    if (step.status === 'dead') return;
    this.#request.reject(error);
    this.#end();
  }

  #end(): void {
    this.#state = 'ended';
    this.#onEnd();
  }

  #leave(): void {
    if (this.#state === 'open') this.#state = 'leaving';
    this.#advance();
  }

  #advance(): void {
    const full = this.#credit === 0 || this.#unreadBytes >= this.#request.terms!.windowBytes;
    if (this.#step !== undefined || this.#state === 'ended' || (this.#state === 'open' && full)) return;
    this.#credit--;
    const errand = { run: this.#run, accounted: false, partOf: this.#request };
    this.#step = this.#desk.post(this.#request.method, [], errand, this);
    this.#request.terms!.step = this.#step;
  }

  readonly #run = (): unknown => {
    if (this.#state === 'open') return this.#iterator.next();
    return Promise.resolve(this.#iterator.return?.()).then(() => ({ done: true }));
  };
}
