import type { Deferred } from '@corecast/wire';
import type { Address } from './address.js';
import type { Method } from './method.js';

/** The way back to the thread that asked. */
export interface ReturnPath {
  resolve(envelope: Envelope, value: unknown): void;
  reject(envelope: Envelope, error: unknown): void;
}

/** The ask id of a `tell`. */
export const NO_ASK = 0;

/** One message, on its recipient's thread. */
export class Envelope {
  readonly to: Address;
  readonly method: Method;
  readonly askId: number;
  /** Deferred while the classes of the arguments load. */
  args: unknown[] | Deferred;
  /** A dead letter stays in the mailbox until it reaches the front, since taking it out would mean a search. */
  status: 'queued' | 'dead' | 'taken' = 'queued';
  #returnPath: ReturnPath | undefined;
  #interest: AbortController | undefined;

  constructor(to: Address, method: Method, args: unknown[] | Deferred, askId: number, returnPath?: ReturnPath) {
    this.to = to;
    this.method = method;
    this.args = args;
    this.askId = askId;
    this.#returnPath = returnPath;
  }

  /** Aborts when nobody waits for the answer any more. */
  get signal(): AbortSignal {
    this.#interest ??= new AbortController();
    return this.#interest.signal;
  }

  resolve(value: unknown): void {
    this.#takeReturnPath()?.resolve(this, value);
  }

  reject(error: unknown): void {
    this.#takeReturnPath()?.reject(this, error);
  }

  get awaited(): boolean {
    return this.#returnPath !== undefined;
  }

  /** The asker has given up: no answer is sent. */
  abandon(): void {
    this.#returnPath = undefined;
  }

  abortSignal(): void {
    this.#interest ??= new AbortController();
    this.#interest.abort();
  }

  #takeReturnPath(): ReturnPath | undefined {
    const returnPath = this.#returnPath;
    this.#returnPath = undefined;
    return returnPath;
  }
}
