/** Lets the program's code find the call that it is serving. */
import { AsyncLocalStorage } from 'node:async_hooks';

/** One message, as the function that handles it sees it. */
export interface Call {
  /** Sends a value to the asker's `onProgress`. If it has none, this does nothing. */
  progress(value: unknown): void;
  /** Throws once the asker has given up or the actor is being stopped, even in a loop that never yields. */
  throwIfCancelled(): void;
  /** Aborts for the same reasons, when the event loop next runs. */
  readonly signal: AbortSignal;
}

/** Holds the call across `await`s. That has a cost, so most calls are never put here. */
export const callStorage = new AsyncLocalStorage<Call>();

/** The instance whose code is on this thread's stack. */
export const onStack: { instance: { readonly call: Call | undefined } | undefined } = { instance: undefined };
