import { createSharedQueue } from '@corecast/wire';
import type { ActorRef } from '../actor/actor-ref.js';
import type { GroupOptions, PoolOptions } from '../actor/context.js';
import { serviceOf } from '../actor/service-key.js';
import { type Deployment, LARGEST_POOL, type MailboxSettings, ROUTER_NAMES, type RouterName } from '../config/index.js';
import type { GroupPlan, PoolPlan } from './plan.js';

/** A larger value binds to a routee at the send, as one that needs the channel does. */
const MAX_LANE_BYTES = 1024 * 1024;

export type PoolShape = Omit<PoolPlan, 'className' | 'slots' | 'queue'> & { readonly size: number };

export function poolShape(
  options: PoolOptions,
  deployed: Deployment,
  mailbox: MailboxSettings,
  threads: number,
): PoolShape {
  checkRouter(options.router, ROUTER_NAMES);
  checkCount("A pool's size", options.size, LARGEST_POOL);
  checkCount('maxQueue', options.maxQueue, Infinity);
  // The shared queue is first in, first out, and drops what comes last.
  const canBalance = !mailbox.prioritized && mailbox.overflow !== 'drop-oldest';
  // What is to wait for room does so in its sender's thread.
  const capacity = mailbox.overflow === 'wait' ? Infinity : mailbox.capacity;
  const router = deployed.router ?? options.router ?? (canBalance ? 'balancing' : 'round-robin');
  const maxQueue = deployed.maxQueue ?? options.maxQueue ?? (router === 'balancing' ? capacity : Infinity);
  return {
    kind: 'pool',
    router,
    size: deployed.size ?? options.size ?? threads,
    maxQueue,
    pushLimit: maxQueue === Infinity ? mailbox.pushLimit : maxQueue,
    pushLimitBytes: mailbox.pushLimitBytes,
    pushTimeoutMs: mailbox.pushTimeoutMs,
  };
}

export function poolPlan(
  { size: _, ...shape }: PoolShape,
  className: string,
  slots: number[],
  ringBytes: number,
): PoolPlan {
  const laneBytes = shape.router === 'balancing' ? Math.min(ringBytes, MAX_LANE_BYTES) : 0;
  const counts = laneBytes > 0 || shape.maxQueue !== Infinity;
  return { ...shape, className, slots, queue: counts ? createSharedQueue([...new Set(slots)], laneBytes) : undefined };
}

export function groupPlan(
  routees: unknown,
  options: GroupOptions,
  deployed: Deployment,
  own: (ref: unknown) => ActorRef,
): GroupPlan {
  const router = deployed.router ?? options.router ?? 'round-robin';
  const names = ROUTER_NAMES.filter((name) => name !== 'balancing');
  checkRouter(options.router, names);
  const members = Array.isArray(routees)
    ? { refs: routees.map((ref) => own(ref).withoutOptions()) }
    : { service: serviceOf(routees, 'group takes an array of refs, or else it') };
  return {
    kind: 'group',
    router: router as GroupPlan['router'],
    stopped: new SharedArrayBuffer(4),
    members: deployed.paths ? { paths: deployed.paths } : members,
  };
}

export function checkCount(what: string, count: number | undefined, most: number): void {
  if (count === undefined || (typeof count === 'number' && Math.floor(count) === count && count >= 1 && count <= most))
    return;
  throw new RangeError(
    `${what} must be a whole number from 1${most === Infinity ? '' : ` to ${most}`}, not ${String(count)}`,
  );
}

function checkRouter(router: RouterName | undefined, names: readonly RouterName[]): void {
  if (router === undefined || names.includes(router)) return;
  throw new RangeError(`router must be one of ${names.join(', ')}, not ${JSON.stringify(router)}`);
}
