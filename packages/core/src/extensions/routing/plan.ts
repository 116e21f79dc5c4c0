/** What travels with the ref to a pool or a group, so that each thread can route by itself. */

import { childPath } from '../../base/path.js';
import type { RouterName } from '../../config/index.js';
import type { ActorRef } from '../../messaging/actor-ref.js';
import { Address } from '../../protocol/address.js';

export const ROUTING = 'routing';

export const ROUTER_HAS_NO_THREAD = 'that is a router, which has no one thread';

/** Stands for a `concurrency` of `Infinity` in the counts in shared memory. */
export const MOST_CALLS = 2 ** 20;

export interface ElasticPlan {
  readonly min: number;
  readonly max: number;
  readonly idleMs: number;
  /** As `elastic-size.ts` describes. */
  readonly states: SharedArrayBuffer;
}

/** What the thread of a routee needs to know of a pool that has a shared queue. */
export interface RouteePlan {
  readonly queue: SharedArrayBuffer;
  /** False if the queue only counts. */
  readonly isBalancing: boolean;
  readonly elastic: ElasticPlan | undefined;
}

export interface PoolPlan {
  readonly kind: 'pool';
  readonly router: RouterName;
  /** The class of the routees, to which the pool's dead letters are charged. */
  readonly className: string;
  /** The slot of each routee. The routees have the serials right after their pool's, so their addresses need no more. */
  readonly slots: readonly number[];
  /** A balancing pool's messages wait in this queue. Another pool has one only to count them, for `maxQueue`. */
  readonly queue: SharedArrayBuffer | undefined;
  /** Undefined for a fixed size. */
  readonly elastic: ElasticPlan | undefined;
  readonly concurrency: number;
  readonly maxQueue: number;
  readonly pushLimit: number;
  readonly pushLimitBytes: number;
  readonly pushTimeoutMs: number;
}

export interface GroupPlan {
  readonly kind: 'group';
  readonly router: Exclude<RouterName, 'balancing'>;
  /** One word that is set when the group stops, so that a thread that has yet to hear of the stop sends nothing on. */
  readonly stopped: SharedArrayBuffer;
  readonly routees:
    | { readonly refs: readonly ActorRef[] }
    | { readonly service: string }
    | { readonly paths: readonly string[] };
}

export function routeeSerial(pool: Address, index: number): number {
  return pool.serial + 1 + index;
}

export function routeeAddress(pool: Address, index: number, slot: number): Address {
  return new Address(slot, pool.creator, routeeSerial(pool, index), childPath(pool.path, `$${index + 1}`));
}
