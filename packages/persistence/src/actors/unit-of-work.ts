import { AsyncLocalStorage } from 'node:async_hooks';
import type { OutboxEntry } from './outbox.js';
import type { PersistentStatics } from './versioning.js';

/** The writes and outbox entries of one run of a handler or hook, including the work that it detaches. */
export class UnitOfWork {
  /** The entries that the next write will commit. */
  outbox: OutboxEntry[] | undefined;
  /** The classes that the outbox entries are addressed to. */
  recipients: Set<PersistentStatics> | undefined;
  /** Resolves when all writes of this unit have finished. */
  lastWrite: Promise<void> | undefined;
  /** The store's error, if a write failed. */
  failure: unknown;
  /** The stream's latest erasure as this unit knows it. A unit from before a later one may hold erased data. */
  erasedAt: number | undefined;
  /** If the unit handles a reliable message, the lane of that message's sender. */
  senderLane: string | undefined;
  #rejections: { readonly promise: ObservablePromise; readonly error: unknown }[] | undefined;

  constructor(erasedAt: number | undefined) {
    this.erasedAt = erasedAt;
  }

  /** A write that was refused before it reached the store, and whose promise the program never awaited. */
  get unobservedRejection(): { readonly error: unknown } | undefined {
    return this.#rejections?.find(({ promise }) => !promise.observed);
  }

  enqueue(...entries: OutboxEntry[]): void {
    this.outbox ??= [];
    this.outbox.push(...entries);
  }

  enqueueFor(recipient: PersistentStatics, ...entries: OutboxEntry[]): void {
    this.recipients ??= new Set();
    this.recipients.add(recipient);
    this.enqueue(...entries);
  }

  clearOutbox(): void {
    this.outbox = this.recipients = undefined;
  }

  /** Wraps the promise of a write that may be refused, to find out whether the program handles the rejection. */
  observe(write: Promise<void>): Promise<void> {
    const promise: ObservablePromise = new ObservablePromise((resolve, reject) => {
      write.then(
        () => resolve(undefined),
        (error) => {
          this.#rejections ??= [];
          this.#rejections.push({ promise, error });
          reject(error);
        },
      );
    });
    Promise.prototype.then.call(promise, undefined, () => {});
    return promise;
  }
}

/** A promise that records whether anything has awaited it. */
class ObservablePromise extends Promise<undefined> {
  static override readonly [Symbol.species] = Promise;
  observed = false;

  // biome-ignore lint/suspicious/noThenProperty: it is a promise
  override then<A = void, B = never>(
    onValue?: ((value: undefined) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.observed = true;
    return super.then(onValue, onError);
  }
}

const currentUnit = new AsyncLocalStorage<UnitOfWork>();
/**
 * The tracked units on this thread. Before Node 24 an enabled `AsyncLocalStorage` slows every promise, so it is
 * disabled at 0.
 */
let trackedCount = 0;

/**
 * An actor's open units of work. Nearly always there is only one, which needs no tracking. A unit that begins while
 * another is open is tracked with `AsyncLocalStorage`. So at most one unit is untracked, and code that runs in no
 * tracked unit belongs to that one.
 */
export class OpenUnits {
  #untracked: UnitOfWork | undefined;
  #tracked: Set<UnitOfWork> | undefined;

  get current(): UnitOfWork | undefined {
    const unit = this.#tracked?.size ? currentUnit.getStore() : undefined;
    return unit !== undefined && this.#tracked!.has(unit) ? unit : this.#untracked;
  }

  get noneOpen(): boolean {
    return this.#untracked === undefined && !this.#tracked?.size;
  }

  begin(unit: UnitOfWork, handler: (...args: unknown[]) => unknown, args: unknown[]): unknown {
    if (this.noneOpen) {
      this.#untracked = unit;
      return handler(...args);
    }
    this.#tracked ??= new Set();
    this.#tracked.add(unit);
    trackedCount++;
    return currentUnit.run(unit, handler, ...args);
  }

  /** Opens a unit for code that is already running outside any unit. */
  beginInline(unit: UnitOfWork): void {
    this.#untracked = unit;
  }

  end(unit: UnitOfWork): void {
    if (this.#untracked === unit) this.#untracked = undefined;
    else if (this.#tracked?.delete(unit) && --trackedCount === 0) currentUnit.disable();
  }
}
