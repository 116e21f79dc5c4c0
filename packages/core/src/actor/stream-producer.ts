import Denque from 'denque';
import type { Clock } from '../base/clock.js';
import type { Envelope, ReplyTo, Responder } from '../protocol/envelope.js';
import type { Cell } from './cell.js';
import { cancelSelfMessage, type SendToSelf } from './self-message.js';

/**
 * The actor's end of a stream. Each step of the generator is a message to the actor itself, and the next is sent when
 * the last has ended, as long as the consumer has credit. The request stays open as an ask until the generator ends.
 */
export class StreamProducer implements Responder, ReplyTo {
  readonly #request: Envelope;
  readonly #iterator: AsyncIterator<unknown>;
  readonly #cell: Cell;
  readonly #clock: Clock;
  readonly #sendToSelf: SendToSelf;
  readonly #onEnd: () => void;
  #credit: number;
  /** The sizes of the items that the consumer has yet to take, and their sum. */
  readonly #unread = new Denque<number>();
  #unreadBytes = 0;
  /** The step that waits or runs. */
  #step: Envelope | undefined;
  /** `cancelled`: the consumer has gone, and the next step runs the generator's `finally`. */
  #state: 'open' | 'cancelled' | 'ended' = 'open';

  constructor(
    request: Envelope,
    iterator: AsyncIterator<unknown>,
    cell: Cell,
    clock: Clock,
    sendToSelf: SendToSelf,
    onEnd: () => void,
  ) {
    this.#request = request;
    this.#iterator = iterator;
    this.#cell = cell;
    this.#clock = clock;
    this.#sendToSelf = sendToSelf;
    this.#onEnd = onEnd;
    this.#credit = request.headers!.window;
  }

  start(): void {
    this.#request.handOver(this);
    if (this.#request.awaited) this.#advance();
    else this.cancel();
  }

  /** The instance is ending. The consumer is told at once, and the result runs the generator's `finally`. */
  close(error: Error): () => Promise<unknown> {
    cancelSelfMessage(this.#step);
    this.#request.reject(error);
    this.#state = 'ended';
    this.#request.abort();
    return async () => this.#iterator.return?.();
  }

  // From the consumer.

  credit(items: number): void {
    this.#credit += items;
    for (let left = Math.min(items, this.#unread.length); left > 0; left--) this.#unreadBytes -= this.#unread.shift()!;
    this.#advance();
  }

  cancel(): void {
    if (this.#state === 'open') this.#state = 'cancelled';
    this.#advance();
  }

  lastProgress(): number {
    // The generator may report progress through the call of an earlier step.
    return Math.max(this.#cell.lastProgress(this.#step ?? this.#request), this.#request.since ?? -Infinity);
  }

  // The outcome of a step.

  resolve(step: Envelope, result: unknown): void {
    if (typeof result !== 'object' || result === null) {
      this.reject(step, new TypeError(`The iterator of ${step.method.name}() gave a result that is not an object`));
      return;
    }
    const { done, value } = result as IteratorResult<unknown>;
    this.#step = undefined;
    this.#request.since = this.#clock.now();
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
      this.#state = 'cancelled';
    }
    this.#advance();
  }

  reject(step: Envelope, error: unknown): void {
    // A step that never began means that the actor is stopping, and `close` follows.
    if (step.status === 'dead') return;
    this.#request.reject(error);
    this.#end();
  }

  #end(): void {
    this.#state = 'ended';
    this.#onEnd();
  }

  #advance(): void {
    const request = this.#request;
    const isFull = this.#credit === 0 || this.#unreadBytes >= request.headers!.windowBytes;
    if (this.#step !== undefined || this.#state === 'ended' || (this.#state === 'open' && isFull)) return;
    this.#credit--;
    this.#step = this.#sendToSelf(request.method, [], { run: this.#runStep, reportable: false, stepOf: request }, this);
  }

  readonly #runStep = (): unknown => {
    if (this.#state === 'open') return this.#iterator.next();
    return Promise.resolve(this.#iterator.return?.()).then(() => ({ done: true }));
  };
}
