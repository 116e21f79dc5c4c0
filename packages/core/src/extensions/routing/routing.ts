import { ActorCell } from '../../actor/actor-cell.js';
import { RecentMap } from '../../base/recent-map.js';
import type { Address } from '../../protocol/address.js';
import type { Cause } from '../../protocol/control.js';
import { ChildSpec, Props } from '../../protocol/props.js';
import type { Extension } from '../../runtime/extension.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { ElasticRoutee } from './elastic-routee.js';
import { ElasticSize } from './elastic-size.js';
import { GroupRouter } from './group-router.js';
import { type GroupPlan, type PoolPlan, ROUTING, type RouteePlan } from './plan.js';
import { PoolConsumer } from './pool-consumer.js';
import type { PoolQueue } from './pool-queue.js';
import { PoolRouter } from './pool-router.js';
import { QueueFrames } from './queue-frames.js';
import { POOL_QUEUE } from './relayed-queue.js';
import type { Resizer } from './resizer.js';
import { RouterStates } from './router-states.js';

/** A guess, far above the pools that one thread sends to. For a forgotten one the thread merely builds another router. */
const CACHED_ROUTERS = 4096;

/** Pools and groups, as an extension of one thread's kernel. */
export class Routing implements Extension {
  readonly id = ROUTING;
  /** How many this thread has made. */
  elasticPools = 0;
  readonly #runtime: ThreadRuntime;
  readonly #frames: QueueFrames;
  readonly #states: RouterStates;
  /** By id. A router keeps its place in the round and its segment, however often its ref arrives in a message. */
  readonly #routers = new RecentMap<string, PoolRouter | GroupRouter>(CACHED_ROUTERS);
  /** By the id of the pool. */
  readonly #consumers = new Map<string, PoolConsumer>();
  #isPaused = false;

  constructor(runtime: ThreadRuntime) {
    this.#runtime = runtime;
    this.#frames = new QueueFrames(runtime);
    this.#states = new RouterStates(runtime, ({ id }) => this.#routers.delete(id));
  }

  createRoute(plan: PoolPlan | GroupPlan, address: Address): PoolRouter | GroupRouter {
    let router = this.#routers.get(address.id);
    if (router === undefined) {
      router =
        plan.kind === 'group'
          ? new GroupRouter(this.#runtime, address, plan, this.#states)
          : new PoolRouter(
              this.#runtime,
              address,
              plan,
              plan.queue && this.#open(plan.queue, plan.concurrency),
              this.#states,
              this.#frames,
            );
      this.#routers.set(address.id, router);
    }
    return router;
  }

  /** For a routee of a pool that has a shared queue. */
  createCell(
    { queue, isBalancing, elastic }: RouteePlan,
    serial: number,
    spec: ChildSpec,
    restart: Cause | undefined,
  ): ActorCell {
    const { parent, calls } = spec.props;
    const { id } = parent!;
    if (!this.#consumers.has(id)) {
      const shared = this.#open(queue, calls.concurrency);
      const consumer = new PoolConsumer(this.#runtime, spec.props, shared, this.#frames, elastic !== undefined, () => {
        this.#consumers.delete(id);
        this.#states.delete(consumer);
      });
      if (this.#isPaused) consumer.setPaused(true);
      this.#consumers.set(id, consumer);
      this.#states.add(consumer);
    }
    const ownSpec = isBalancing ? withFairPriorities(spec) : spec;
    const size =
      elastic &&
      new ElasticSize(this.#runtime, parent!, elastic, this.#open(queue, calls.concurrency), calls.concurrency);
    const routee =
      size === undefined
        ? new ActorCell(this.#runtime, serial, ownSpec, restart)
        : new ElasticRoutee(this.#runtime, serial, ownSpec, restart, size);
    this.#consumers.get(id)!.add(routee);
    return routee;
  }

  /** Has this thread's routees take no messages from their pools' shared queues, or take them again. */
  setPaused(isPaused: boolean): void {
    this.#isPaused = isPaused;
    for (const consumer of this.#consumers.values()) consumer.setPaused(isPaused);
  }

  /** For an elastic pool that this thread has made. */
  addResizer(pool: Address, resizer: Resizer): void {
    this.elasticPools++;
    this.#states.addUntilStopped(pool, resizer, () => resizer.close());
  }

  classNameAt({ id }: Pick<Address, 'id'>): string | undefined {
    const router = this.#routers.get(id);
    return router instanceof PoolRouter ? router.plan.className : undefined;
  }

  alarmRaised(): void {
    for (const state of this.#states) state.poll?.();
  }

  threadLost(slot: number): void {
    for (const state of this.#states) state.threadLost(slot);
  }

  get drained(): boolean {
    return [...this.#states].every((state) => state.drained);
  }

  tableSizes(): Record<string, number> {
    return { routers: this.#states.size };
  }

  #open(queue: SharedArrayBuffer, concurrency: number): PoolQueue {
    return this.#runtime.sharedMemory.open(POOL_QUEUE, queue, concurrency);
  }
}

/** A balancing pool's assigned messages wait in its routees' mailboxes, which therefore follow priorities as the queue does. */
function withFairPriorities({ props, basePath, args, pathId }: ChildSpec): ChildSpec {
  const mailbox = { ...props.mailbox, fairPriorities: true };
  const fair = new Props({ ...props, mailbox }, props.parent, props.creator, props.ancestorSlots);
  return new ChildSpec(fair, basePath, args, pathId);
}
