/** Works out a pool's size from its options and its deployment, and the threads of its routees. */

import { checkCount, checkMilliseconds, checkOptions } from '../../base/options.js';
import { type Deployment, type DispatcherSettings, LARGEST_POOL, type RouterName } from '../../config/index.js';
import type { PropsInit } from '../../protocol/props.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import type { PoolOptions } from './api.js';
import { Routing } from './routing.js';

/** As long as a thread's default `idle-timeout`. What a routee has loaded outlasts the usual gaps in a service's load. */
const IDLE_MS = 60_000;

/** A pool of a fixed size has `min` equal to `max`. */
export interface Bounds {
  readonly min: number;
  readonly max: number;
  readonly idleMs: number;
}

export function poolBounds(
  size: PoolOptions['size'],
  deployment: Deployment,
  router: RouterName,
  { threads, type }: DispatcherSettings,
): Bounds {
  checkSize(size);
  const obstacle =
    router !== 'balancing' ? `the router ${router}` : type === 'PinnedDispatcher' ? 'a pinned dispatcher' : undefined;
  // Akka's files have resizers on any router. Such a pool keeps a fixed size.
  const resizer = obstacle === undefined ? deployment.resizer : undefined;
  const given = resizer === undefined ? (deployment.size ?? size ?? threads) : size;
  if (resizer === undefined && typeof given === 'number') return { min: given, max: given, idleMs: Infinity };
  if (obstacle !== undefined)
    throw new RangeError(`A pool with ${obstacle} cannot be elastic. Give it a number as its size`);

  const inCode = typeof given === 'object' ? given : { max: deployment.size ?? given };
  const min = resizer?.min ?? Math.min(inCode.min ?? 0, resizer?.max ?? Infinity);
  const max = resizer?.max ?? Math.max(inCode.max ?? threads, min);
  return { min, max, idleMs: resizer?.idleMs ?? inCode.idle ?? IDLE_MS };
}

function checkSize(size: PoolOptions['size']): void {
  if (typeof size !== 'object' || size === null || Array.isArray(size)) {
    checkCount("A pool's size", size as number | undefined, LARGEST_POOL);
    return;
  }
  checkOptions("A pool's size", size, ['min', 'max', 'idle']);
  const { min = 0, max = LARGEST_POOL, idle } = size;
  checkCount('size.max', max, LARGEST_POOL);
  checkMilliseconds('size.idle', idle);
  if (!Number.isInteger(min) || min < 0 || min > max)
    throw new RangeError(`size.min must be a whole number from 0 to ${max}, not ${String(min)}`);
}

/** The slot of each routee. Only the first `min` are placed. No thread gets a second routee before each has one. */
export function routeeSlots(
  { placement, childRegistry, extensions, table, slot: ownSlot }: ThreadRuntime,
  kind: Pick<PropsInit, 'source' | 'dispatcher'>,
  { min, max }: Bounds,
  nearSlot: number | undefined,
): number[] {
  const { dispatcher } = kind;
  const firstSerial = childRegistry.nextSerial + 1;
  const onlySlot = nearSlot ?? (dispatcher.type === 'CallingThreadDispatcher' ? ownSlot : undefined);
  if (onlySlot !== undefined)
    return Array.from({ length: max }, (_, index) => (index < min ? placement.placeAt(onlySlot) : onlySlot));

  const slots = placement.placeApart(kind, firstSerial, min);
  if (min === max) return slots;
  const counts = new Array<number>(dispatcher.threads).fill(0);
  for (const slot of slots) counts[table.threadNumber(slot) - 1]!++;
  try {
    // Pools begin at different threads, since each may never have more than one routee.
    for (let turn = extensions.get(Routing).elasticPools; slots.length < max; turn++) {
      const ordinal = turn % counts.length;
      if (counts[ordinal]! > Math.min(...counts)) continue;
      counts[ordinal]!++;
      slots.push(placement.reserve(dispatcher, ordinal));
    }
  } catch (error) {
    for (const [index, slot] of slots.slice(0, min).entries()) placement.vacate(kind, firstSerial + index, slot);
    throw error;
  }
  return slots;
}
