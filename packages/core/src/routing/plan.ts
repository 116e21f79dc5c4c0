/** What travels with a ref that has a router, so that each thread can route by itself. */
import type { ActorRef } from '../actor/actor-ref.js';
import { Address } from '../actor/address.js';
import type { RouterName } from '../config/index.js';
import { childPath } from '../path.js';

export interface PoolPlan {
  readonly kind: 'pool';
  readonly router: RouterName;
  /** The routees', which is charged with the pool's dead letters. */
  readonly className: string;
  /** Each routee's. The routees are numbered right after their pool, so this is all that their addresses need. */
  readonly slots: readonly number[];
  /** A balancing pool's messages wait in it. Another pool has one only to count them, for `maxQueue`. */
  readonly queue: SharedArrayBuffer | undefined;
  readonly maxQueue: number;
  readonly pushLimit: number;
  readonly pushLimitBytes: number;
  readonly pushTimeoutMs: number;
}

export interface GroupPlan {
  readonly kind: 'group';
  readonly router: Exclude<RouterName, 'balancing'>;
  /** One word, set when the group stops, so that a thread that has yet to hear of that sends nothing on. */
  readonly stopped: SharedArrayBuffer;
  readonly members:
    | { readonly refs: readonly ActorRef[] }
    | { readonly service: string }
    | { readonly paths: readonly string[] };
}

export type Plan = PoolPlan | GroupPlan | { readonly kind: 'tasks' } | { readonly kind: 'remote' };

export function routeeName(index: number): string {
  return `$${index + 1}`;
}

export function routeeAddress(pool: Address, index: number, slot: number): Address {
  return new Address(slot, pool.creator, pool.serial + 1 + index, childPath(pool.path, routeeName(index)));
}
