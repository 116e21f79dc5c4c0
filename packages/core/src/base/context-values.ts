/** Holds the values of context keys for the running code. The kernel only passes them on, as text. */
import { AsyncLocalStorage } from 'node:async_hooks';

/** Each key's name, followed by its encoded value. A list is never changed. */
export type ContextValues = readonly string[];

/** Undefined until a value is set or arrives, so that a program with no key does not even look. */
let storage: AsyncLocalStorage<ContextValues | undefined> | undefined;

export function currentContextValues(): ContextValues | undefined {
  return storage?.getStore();
}

export function withContextValues<T>(values: ContextValues | undefined, run: () => T): T {
  if (values === currentContextValues()) return run();
  storage ??= new AsyncLocalStorage();
  return storage.run(values, run);
}

/** Sets them for the rest of the current scope, which must be the caller's own. */
export function enterContextValues(values: ContextValues): void {
  storage ??= new AsyncLocalStorage();
  storage.enterWith(values);
}
