/** Holds the values of context keys for the running code. The kernel only passes them on, as text. */

import { AsyncLocalStorage } from 'node:async_hooks';
import { sharedByCopies } from './copies.js';

/** Each key's name, followed by its encoded value. A list is never changed. */
export type ContextValues = readonly string[];

/** It has no storage until a value is set or arrives, so that a program with no key does not even look. */
const shared = sharedByCopies('contextValues', {
  storage: undefined as AsyncLocalStorage<ContextValues | undefined> | undefined,
});

export function currentContextValues(): ContextValues | undefined {
  return shared.storage?.getStore();
}

export function withContextValues<T>(values: ContextValues | undefined, run: () => T): T {
  if (values === currentContextValues()) return run();
  shared.storage ??= new AsyncLocalStorage();
  return shared.storage.run(values, run);
}

/** Sets them for the rest of the current scope, which must be the caller's own. */
export function enterContextValues(values: ContextValues): void {
  shared.storage ??= new AsyncLocalStorage();
  shared.storage.enterWith(values);
}
