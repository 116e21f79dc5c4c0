/** Lets the program's code find the call that it is serving. */

import { AsyncLocalStorage } from 'node:async_hooks';
import { sharedByCopies } from '../base/copies.js';
import { createLog, type Log } from './log.js';
import type { Sendable } from './sendable.js';

/** One message, as the function that handles it sees it. */
export interface Call {
  /** Shows that the call does not hang, and sends the value to the asker's `onProgress` if it has one. */
  progress<T>(value: T & Sendable<T>): void;
  /** Throws once the asker has given up or the actor is being stopped, even in a loop that never yields. */
  throwIfCancelled(): void;
  /** Aborts for the same reasons, when the event loop next runs. */
  readonly signal: AbortSignal;
  /** Writes to the system's logger, as `ctx.log` does. */
  readonly log: Log;
}

/** Holds the call across `await`s. That has a cost, so most calls are never put here. */
export const callStorage = sharedByCopies('callStorage', new AsyncLocalStorage<Call>());

/** The instance whose code is on this thread's stack. */
export const onStack: { instance: { readonly call: Call | undefined } | undefined } = { instance: undefined };

const NO_CALL: Call = {
  progress() {},
  throwIfCancelled() {},
  get signal() {
    return new AbortController().signal;
  },
  get log() {
    return createLog(
      '',
      (level) => level !== 'trace' && level !== 'debug',
      (_level, _fields, message) => console.error(message),
    );
  },
};

/**
 * The call that a pool's function, a task or a method is serving. Outside any, such as in a unit test of the function,
 * it gives one that is never cancelled.
 */
export function currentCall(): Call {
  return onStack.instance?.call ?? callStorage.getStore() ?? NO_CALL;
}
