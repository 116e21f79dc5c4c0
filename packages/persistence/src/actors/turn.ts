import { AsyncLocalStorage } from 'node:async_hooks';
import type { Post } from './outbox.js';
import type { Statics } from './versions.js';

/** What one run of a handler or a hook has asked to be stored. It lasts through the work that the handler detaches. */
export class Turn {
  /** For its next write. */
  posts: Post[] | undefined;
  /** The classes that they are for. */
  recipients: Set<Statics> | undefined;
  /** Settles when all its writes have ended. */
  lastWrite: Promise<void> | undefined;
  /** Of the store. */
  failure: unknown;
  #refusals: { readonly outcome: Outcome; readonly error: unknown }[] | undefined;

  /** A write that was refused before it reached the store, and whose promise nobody has looked at. */
  get ignored(): { readonly error: unknown } | undefined {
    return this.#refusals?.find(({ outcome }) => !outcome.heeded);
  }

  post(...posts: Post[]): void {
    this.posts ??= [];
    this.posts.push(...posts);
  }

  postTo(recipient: Statics, ...posts: Post[]): void {
    this.recipients ??= new Set();
    this.recipients.add(recipient);
    this.post(...posts);
  }

  dropPosts(): void {
    this.posts = this.recipients = undefined;
  }

  /** Returns the promise to hand to the program for a write that may be refused. */
  watch(write: Promise<void>): Promise<void> {
    const outcome: Outcome = new Outcome((resolve, reject) => {
      write.then(
        () => resolve(undefined),
        (error) => {
          this.#refusals ??= [];
          this.#refusals.push({ outcome, error });
          reject(error);
        },
      );
    });
    Promise.prototype.then.call(outcome, undefined, () => {});
    return outcome;
  }
}

class Outcome extends Promise<undefined> {
  static override readonly [Symbol.species] = Promise;
  heeded = false;

  // biome-ignore lint/suspicious/noThenProperty: it is a promise
  override then<A = void, B = never>(
    onValue?: ((value: undefined) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.heeded = true;
    return super.then(onValue, onError);
  }
}

const running = new AsyncLocalStorage<Turn>();
/** On this thread. Before Node 24, `running` slows every promise for as long as it is on. */
let tracked = 0;

/**
 * Knows which of an actor's open turns is running. Nearly always there is only one. A turn that begins beside detached
 * work is tracked through its awaits; so at most one is not, and that is the one running when no other is.
 */
export class Turns {
  #untracked: Turn | undefined;
  #tracked: Set<Turn> | undefined;

  get current(): Turn | undefined {
    const turn = this.#tracked?.size ? running.getStore() : undefined;
    return turn !== undefined && this.#tracked!.has(turn) ? turn : this.#untracked;
  }

  get noneOpen(): boolean {
    return this.#untracked === undefined && !this.#tracked?.size;
  }

  begin(turn: Turn, handler: (...args: unknown[]) => unknown, args: unknown[]): unknown {
    if (this.noneOpen) {
      this.#untracked = turn;
      return handler(...args);
    }
    this.#tracked ??= new Set();
    this.#tracked.add(turn);
    tracked++;
    return running.run(turn, handler, ...args);
  }

  /** For code that is already running, while there is no current turn. */
  adopt(turn: Turn): void {
    this.#untracked = turn;
  }

  end(turn: Turn): void {
    if (this.#untracked === turn) this.#untracked = undefined;
    else if (this.#tracked?.delete(turn) && --tracked === 0) running.disable();
  }
}
