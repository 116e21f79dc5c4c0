import type { ActorCell } from '../../actor/actor-cell.js';
import { Actor } from '../../api/actor.js';
import { checkCount, checkOptions } from '../../base/options.js';
import { type Deployment, type MailboxSettings, ROUTER_NAMES, type RouterName } from '../../config/index.js';
import type { ActorRef } from '../../messaging/actor-ref.js';
import type { Address } from '../../protocol/address.js';
import { classNameOf } from '../../protocol/props.js';
import { CALL_OPTIONS, callRules, SPAWN_OPTIONS, type WithArgs } from '../../runtime/lifecycle.js';
import { PoolRegistry } from '../../runtime/pool-registry.js';
import { SHARED_FLAG } from '../../runtime/shared-flag.js';
import { createChild, SpawnRequest } from '../../runtime/spawn-request.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { serviceOf } from '../receptionist/api.js';
import type { GroupOptions, PoolOptions } from './api.js';
import type { GroupRouter } from './group-router.js';
import { type GroupPlan, MOST_CALLS, type PoolPlan, ROUTING, type RouteePlan } from './plan.js';
import type { PoolRouter } from './pool-router.js';
import { poolBounds, routeeSlots } from './pool-size.js';
import { PoolSupervisor } from './pool-supervisor.js';
import { POOL_QUEUE } from './relayed-queue.js';
import { Resizer } from './resizer.js';
import { ROUTEE_STATES } from './routee-states.js';
import { Routing } from './routing.js';

/** A larger message is assigned to a routee at the send. */
const MAX_SEGMENT_BYTES = 1024 * 1024;

const GROUP_ROUTERS = ROUTER_NAMES.filter((name) => name !== 'balancing');

/** The parent of a pool's routees. It only supervises them: messages never pass through it. */
const PoolActor = class Pool extends Actor {
  /** The routees stay, and restart with the pool, since every ref to the pool holds their addresses. */
  protected override preRestart(): void {}
};

/** Gives a group its path and its lifetime. */
const GroupActor = class Group extends Actor {};

export function spawnPool(
  runtime: ThreadRuntime,
  parent: ActorCell,
  type: unknown,
  options: WithArgs<PoolOptions>,
): ActorRef {
  checkOptions('pool', options, [...SPAWN_OPTIONS, 'size', 'router', 'maxQueue', ...CALL_OPTIONS]);
  const isModule = typeof type === 'string' || type instanceof URL;
  const calls = callRules(options, isModule);
  if (Object(type).filename !== undefined)
    throw new TypeError("pool takes a module's URL first, and its options after that");
  if (isModule && options.args !== undefined)
    throw new TypeError('A pool of functions has no constructor to take args. Pass them with each call');
  const { settings, extensions, childRegistry, sharedMemory } = runtime;
  const request = new SpawnRequest(runtime, parent, options.name);
  const deployment = request.deployment('pool');
  const { dispatcher, mailbox, nearSlot } = request.resolveOptions(options, deployment);
  const limits = poolSettings(options, deployment, mailbox);
  const bounds = poolBounds(options.size, deployment, limits.router, dispatcher);
  const source = isModule ? request.moduleSource(type) : request.source(type, dispatcher);
  const args = request.copyArgs(options.args, dispatcher);
  request.checkAvailable();

  const slots = routeeSlots(runtime, { source, dispatcher }, bounds, nearSlot);
  const segmentBytes = limits.router === 'balancing' ? Math.min(settings.wire.ringBytes, MAX_SEGMENT_BYTES) : 0;
  const queue =
    segmentBytes > 0 || limits.maxQueue !== Infinity
      ? sharedMemory.create(POOL_QUEUE, [...new Set(slots)], segmentBytes)
      : undefined;
  const className = classNameOf(source, runtime.loader);
  const { min, max, idleMs } = bounds;
  const room = Math.min(calls.concurrency, MOST_CALLS);
  const elastic =
    min < max ? { min, max, idleMs, states: sharedMemory.create(ROUTEE_STATES, min, max, room) } : undefined;
  const plan: PoolPlan = { kind: 'pool', ...limits, className, concurrency: calls.concurrency, slots, queue, elastic };
  const ref = request.createHere(PoolActor, (address) => {
    // The routees have the serials right after the pool's.
    childRegistry.takeSerials(max);
    return extensions.get(Routing).createRoute(plan, address);
  });

  const [pool, router] = [runtime.directory.find(ref.address) as ActorCell, ref.route as PoolRouter];
  const children = pool.ensureChildren();
  const props = children.propsFor({
    source,
    dispatcher,
    mailbox,
    calls,
    createdBy: queue && {
      extension: ROUTING,
      data: { queue, isBalancing: segmentBytes > 0, elastic } satisfies RouteePlan,
    },
  });
  const create = (routee: Address, cause?: 'replacement'): void => {
    createChild(runtime, pool, props.childSpec(routee.path, args), routee, undefined, cause);
  };
  const resizer =
    router.elastic &&
    new Resizer(runtime, pool, router.elastic, router.routees, (routee) => create(routee, 'replacement'));
  if (resizer !== undefined) extensions.get(Routing).addResizer(ref.address, resizer);
  const supervisor = new PoolSupervisor(pool, router, resizer);
  pool.setHooks(supervisor);
  PoolRegistry.of(runtime).addPool({ address: ref.address, className, router: limits.router, min, max });
  children.replaceStopped = (routee, cause) => supervisor.replace(routee, cause);
  for (const routee of router.routees.slice(0, min)) create(routee);
  return ref;
}

function poolSettings(
  options: PoolOptions,
  deployment: Deployment,
  mailbox: MailboxSettings,
): Omit<PoolPlan, 'kind' | 'className' | 'concurrency' | 'slots' | 'queue' | 'elastic'> {
  checkRouter(options.router, ROUTER_NAMES);
  checkCount('maxQueue', options.maxQueue, Infinity);
  // The shared queue has no strict priorities, and drops the newest message.
  const canBalance = !mailbox.prioritized && mailbox.overflow !== 'drop-oldest';
  // A message that is to wait for room does so in its sender's thread.
  const capacity = mailbox.overflow === 'wait' ? Infinity : mailbox.capacity;
  const router = deployment.router ?? options.router ?? (canBalance ? 'balancing' : 'round-robin');
  const maxQueue = deployment.maxQueue ?? options.maxQueue ?? (router === 'balancing' ? capacity : Infinity);
  return {
    router,
    maxQueue,
    pushLimit: maxQueue === Infinity ? mailbox.pushLimit : maxQueue,
    pushLimitBytes: mailbox.pushLimitBytes,
    pushTimeoutMs: mailbox.pushTimeoutMs,
  };
}

export function spawnGroup(
  runtime: ThreadRuntime,
  parent: ActorCell,
  routees: unknown,
  options: GroupOptions,
): ActorRef {
  checkOptions('group', options, ['name', 'router']);
  const request = new SpawnRequest(runtime, parent, options.name);
  const deployment = request.deployment('group');
  checkRouter(options.router, GROUP_ROUTERS);
  const given = Array.isArray(routees)
    ? { refs: routees.map((ref) => runtime.checkRef(ref, 'group').withoutOptions()) }
    : { service: serviceOf(routees, 'group takes an array of refs, or else it') };
  const plan: GroupPlan = {
    kind: 'group',
    router: (deployment.router ?? options.router ?? 'round-robin') as GroupPlan['router'],
    stopped: runtime.sharedMemory.create(SHARED_FLAG),
    routees: deployment.paths ? { paths: deployment.paths } : given,
  };
  request.checkAvailable();

  const ref = request.createHere(GroupActor, (address) => runtime.extensions.get(Routing).createRoute(plan, address));
  // `postStop` would come too late, since the group must take no message from when it begins to stop.
  (runtime.directory.find(ref.address) as ActorCell).setHooks({ onStopping: () => (ref.route as GroupRouter).close() });
  return ref;
}

function checkRouter(router: RouterName | undefined, names: readonly RouterName[]): void {
  if (router === undefined || names.includes(router)) return;
  throw new RangeError(`router must be one of ${names.join(', ')}, not ${JSON.stringify(router)}`);
}
