/**
 * Runs the program's code with no `AsyncLocalStorage` store.
 *
 * A thread's loop serves every request, but Node gives it the stores of the code that woke it. A handler may also leave
 * a store behind with `enterWith`. So each call into the program gets an empty scope of its own.
 */
import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks';

/** Where Node keeps a resource's stores: up to version 22 under a symbol each, and since then together in a frame. */
const STORE_KEYS = ['kResourceStore', 'context_frame'];

/** Up to Node 22, `enterWith` writes to the current resource, where the store outlasts the scope. Bun has only the name. */
const STORES_ON_RESOURCE = '_propagate' in AsyncLocalStorage.prototype && process.versions.bun === undefined;

class Scope extends AsyncResource {
  /** Tells a test runner that looks for open handles that this one keeps no process alive. */
  hasRef(): boolean {
    return false;
  }
}

const empty = new Scope('corecast', { requireManualDestroy: true });
// corecast may be imported in the middle of a request, and Node has no call that leaves every store.
for (const key of Object.getOwnPropertySymbols(empty)) {
  if (STORE_KEYS.includes(key.description!)) Reflect.set(empty, key, undefined);
}

export function emptyScope(): AsyncResource {
  return STORES_ON_RESOURCE ? Object.create(empty) : empty;
}

export function inEmptyContext<T>(run: () => T): T {
  return emptyScope().runInAsyncScope(run);
}
