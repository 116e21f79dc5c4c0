import { forwardTo, type SharedType } from './shared-memory.js';

/** One word that any thread can set, and that stays set. */
export class SharedFlag {
  readonly #word: Int32Array;

  constructor(buffer: SharedArrayBuffer) {
    this.#word = new Int32Array(buffer);
  }

  get isSet(): boolean {
    return Atomics.load(this.#word, 0) === 1;
  }

  set(): void {
    Atomics.store(this.#word, 0, 1);
  }
}

export const SHARED_FLAG: SharedType<SharedFlag> = {
  id: 'flag',
  create: () => new SharedArrayBuffer(4),
  open: (_, buffer) => new SharedFlag(buffer),
  connect: (relayed) => forwardTo(relayed, SharedFlag),
};
