import { Readable } from 'node:stream';
import type { Inputs } from '../../api/map-options.js';
import { interrupt } from '../../base/interrupts.js';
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
    this.#iterator = Symbol.asyncIterator in inputs ? inputs[Symbol.asyncIterator]() : inputs[Symbol.iterator]();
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
    const closing = this.#iterator.return?.();
    if (state === 'ready') return void (await closing);
    // A generator returns only after the input that it is waiting for, which may never come.
    Promise.resolve(closing).catch(() => {});
    if (this.#inputs instanceof Readable) this.#inputs.destroy();
    else interrupt(this.#iterator);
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
