import { Readable } from 'node:stream';
import type { ReadableStream } from 'node:stream/web';
import type { Inputs } from '../../api/map-options.js';
import type { Cause } from '../../protocol/control.js';

export interface InputSink {
  add(input: unknown): void;
  /** There are no more inputs. @param failure given if the iterator has thrown */
  end(failure?: Cause): void;
  /** An input that had to be awaited has been added, or the inputs have ended. */
  resume(): void;
}

/** Reads an iterable or an async iterable, one input at a time. It awaits nothing that is there already. */
export class InputReader {
  readonly #inputs: Inputs<unknown>;
  readonly #iterator: Iterator<unknown> | AsyncIterator<unknown>;
  readonly #isAsync: boolean;
  readonly #sink: InputSink;
  #state: 'ready' | 'waiting' | 'ended' = 'ready';

  constructor(inputs: Inputs<unknown>, sink: InputSink) {
    this.#inputs = inputs;
    this.#isAsync = Symbol.asyncIterator in inputs;
    this.#iterator = iteratorOf(inputs);
    this.#sink = sink;
  }

  get isReady(): boolean {
    return this.#state === 'ready';
  }

  get isWaiting(): boolean {
    return this.#state === 'waiting';
  }

  /** It must be ready. */
  read(): void {
    this.#state = 'waiting';
    try {
      const next = this.#iterator.next();
      if (this.#isAsync) Promise.resolve(next).then(this.#take).catch(this.#fail).then(this.#resume);
      else this.#take(next as IteratorResult<unknown>);
    } catch (error) {
      this.#fail(error);
    }
  }

  /** Ends the iterator, as leaving a loop over it would. */
  async close(): Promise<void> {
    const state = this.#state;
    this.#state = 'ended';
    if (state === 'ended') return;
    // The iterator itself may be on the stack, if it has aborted the map.
    const closing = Promise.resolve().then(() => this.#iterator.return?.());
    // A generator returns only after the input that it is waiting for, which may never come.
    if (state === 'waiting') closing.catch(() => {});
    else await closing;
    // A stream's iterator is such a generator, and does not destroy it before the first read either.
    if (this.#inputs instanceof Readable) this.#inputs.on('error', () => {}).destroy();
  }

  readonly #take = ({ done, value }: IteratorResult<unknown>): void => {
    if (this.#state === 'ended') return;
    this.#state = done ? 'ended' : 'ready';
    if (done) this.#sink.end();
    else this.#sink.add(value);
  };

  readonly #fail = (error: unknown): void => {
    if (this.#state === 'ended') return;
    this.#state = 'ended';
    this.#sink.end({ error });
  };

  readonly #resume = (): void => this.#sink.resume();
}

function iteratorOf(inputs: Inputs<unknown>): Iterator<unknown> | AsyncIterator<unknown> {
  if (!(Symbol.asyncIterator in inputs)) return inputs[Symbol.iterator]();
  return 'getReader' in inputs ? webStreamIterator(inputs as ReadableStream) : inputs[Symbol.asyncIterator]();
}

/** A web stream's own iterator cancels it only after the read in progress. */
function webStreamIterator(stream: ReadableStream): AsyncIterator<unknown> {
  const reader = stream.getReader();
  async function* chunks(): AsyncGenerator<unknown, void> {
    try {
      for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
    } finally {
      reader.releaseLock();
    }
  }
  const iterator = chunks();
  return {
    next: () => iterator.next(),
    async return() {
      await reader.cancel().finally(() => reader.releaseLock());
      return { done: true, value: undefined };
    },
  };
}
