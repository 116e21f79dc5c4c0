import { callStorage, onStack } from '../api/current-call.js';
import type { Envelope } from '../protocol/envelope.js';
import { ActorCall, type CallHandler, recordProgress, throwIfCancelled } from './actor-call.js';
import type { Handler } from './handlers.js';

export interface TrackedInstance extends CallHandler {
  /** The message whose handler is on the stack, or is the only one in progress. */
  readonly envelope: Envelope | undefined;
  readonly hasDetached: boolean;
}

/** The instance's call that the running code is a part of, if that has been put in `callStorage`. */
export function storedCallOf(instance: CallHandler): ActorCall | undefined {
  const call = callStorage.getStore();
  return call instanceof ActorCall && call.handler === instance ? call : undefined;
}

/**
 * Finds out which message an instance's code is serving. Past an `await` only `callStorage` can tell, and that slows every
 * promise on Node 20. So an ordinary actor's calls are stored only from when it first asks.
 */
export class CallTracker {
  readonly #instance: TrackedInstance;
  #stores: 'async' | 'all';
  /** Whether no message has begun since it was created, so that the one in progress may not have been stored. */
  #isNew = true;

  /** @param stores which calls to store. `async` means those of async functions, and is for objects that have no `ctx` */
  constructor(instance: TrackedInstance, stores: 'async' | 'all') {
    this.#instance = instance;
    this.#stores = stores;
  }

  /** A message begins. Returns whether to store its call. */
  begins(handler: Handler, { self }: Envelope): boolean {
    this.#isNew = false;
    // Async functions and generators are the ones that have a tag.
    return this.#stores === 'all' || self !== undefined || Symbol.toStringTag in handler;
  }

  /** A handler has returned a promise. If it is not declared async, others may not be either. */
  handlerAwaits(): void {
    if (this.#stores === 'async' && storedCallOf(this.#instance) === undefined) this.#stores = 'all';
  }

  /** For code that the instance has called, and that has yet to await. */
  get callOnStack(): ActorCall | undefined {
    const { envelope } = this.#instance;
    const stored = storedCallOf(this.#instance);
    if (stored !== undefined || envelope === undefined) return stored;
    const call = new ActorCall(this.#instance, envelope);
    if (this.#stores === 'all') callStorage.enterWith(call);
    return call;
  }

  throwIfCancelled(): void {
    throwIfCancelled(this.#instance, this.#knownCall()?.envelope ?? this.#likelyEnvelope());
  }

  /** A value goes only to an asker that is known to be the right one. */
  progress(value: unknown): void {
    const [call, envelope] = [this.#knownCall(), this.#likelyEnvelope()];
    if (call !== undefined) call.progress(value);
    else if (envelope !== undefined) recordProgress(this.#instance, envelope);
  }

  #knownCall(): ActorCall | undefined {
    const instance = this.#instance;
    return (onStack.instance as object | undefined) === instance ? this.callOnStack : storedCallOf(instance);
  }

  /** Other code that is in no stored call is detached work or the like, which is no part of the message in progress. */
  #likelyEnvelope(): Envelope | undefined {
    return this.#isNew && !this.#instance.hasDetached ? this.#instance.envelope : undefined;
  }
}
