import type { ActorScope, Ref } from '@corecast/core';
import { SINGLETON_ID } from './shard-allocation.js';

/** The cluster's one actor of a class that members have listed in `singletons`. */
export function singleton<S extends object>(scope: ActorScope, type: new (id: string) => S): Ref<S> {
  if (typeof scope?.entity !== 'function')
    throw new TypeError('singleton takes a system or a ctx as its first argument');
  return scope.entity(type, SINGLETON_ID);
}
