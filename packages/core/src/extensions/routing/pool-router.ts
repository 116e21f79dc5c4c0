import type { RefRoute } from '../../messaging/ref-route.js';
import type { Address } from '../../protocol/address.js';
import type { Envelope } from '../../protocol/envelope.js';
import type { ExtensionData } from '../../protocol/extension-data.js';
import { FLUSH } from '../../protocol/method.js';
import type { Route } from '../../protocol/peer.js';
import { stopActor } from '../../runtime/lifecycle.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { ElasticSize } from './elastic-size.js';
import type { Routee } from './forwarding.js';
import { type PoolPlan, ROUTER_HAS_NO_THREAD, ROUTING, routeeAddress } from './plan.js';
import { type Pool, PoolProducer } from './pool-producer.js';
import type { PoolQueue } from './pool-queue.js';
import type { QueueFrames } from './queue-frames.js';
import { ABSENT } from './routee-states.js';
import type { RouterStates } from './router-states.js';
import { parallelismOf, RoutingLogic } from './routing-logic.js';

/** A map holds few inputs, so by default it fills no more of a routee's `concurrency` than this. */
const MAP_CONCURRENCY = 64;

/** A pool, as one thread sends to it. */
export class PoolRouter implements RefRoute, Pool {
  readonly descriptor: ExtensionData<PoolPlan>;
  readonly whyNotNear = ROUTER_HAS_NO_THREAD;
  readonly address: Address;
  readonly plan: PoolPlan;
  readonly routees: readonly Address[];
  readonly neededForReady: readonly Address[];
  readonly queue: PoolQueue | undefined;
  readonly elastic: ElasticSize | undefined;
  readonly #runtime: ThreadRuntime;
  readonly #states: RouterStates;
  readonly #frames: QueueFrames;
  /** Undefined for a balancing pool. */
  readonly #logic: RoutingLogic | undefined;
  #targets: Routee[] | undefined;
  #producer: PoolProducer | undefined;

  constructor(
    runtime: ThreadRuntime,
    address: Address,
    plan: PoolPlan,
    queue: PoolQueue | undefined,
    states: RouterStates,
    frames: QueueFrames,
  ) {
    this.descriptor = { extension: ROUTING, data: plan };
    this.address = address;
    this.plan = plan;
    this.routees = plan.slots.map((slot, index) => routeeAddress(address, index, slot));
    this.neededForReady = plan.elastic ? [address, ...this.routees.slice(0, plan.elastic.min)] : this.routees;
    this.queue = queue;
    this.elastic = plan.elastic && new ElasticSize(runtime, address, plan.elastic, queue!, plan.concurrency);
    this.#runtime = runtime;
    this.#states = states;
    this.#frames = frames;
    this.#logic = plan.router === 'balancing' ? undefined : new RoutingLogic(runtime, plan.router, this.routees);
  }

  get parallelism(): number {
    return parallelismOf(this.plan.router, this.routees.length, Math.min(this.plan.concurrency, MAP_CONCURRENCY));
  }

  get maxQueue(): number {
    return this.plan.maxQueue;
  }

  /** A limit on the queue counts messages, so a pool that has one gets each input by itself. */
  get takesBatches(): boolean {
    return this.plan.router === 'balancing' && this.maxQueue === Infinity;
  }

  send(envelope: Envelope): void {
    // The producer compares this by identity.
    envelope.to = this.address;
    if (this.#logic === undefined) {
      this.#ensureProducer()!.send(envelope);
      return;
    }
    this.#targets ??= this.routees.map((address) => ({ address, route: this.#ensureProducer() }));
    this.#logic.send(envelope, this.#targets);
  }

  cancel(askId: number): void {
    (this.#logic ?? this.#producer)?.cancel(askId);
  }

  credit(askId: number, items: number): void {
    this.#producer?.credit(askId, items);
  }

  lastProgress(askId: number): number | undefined {
    return this.#logic === undefined ? this.#producer?.lastProgress(askId) : undefined;
  }

  /** The pool's messages wait with its routees, so those are drained and stopped from here. */
  async stop(drain: boolean): Promise<void> {
    if (drain) await this.#flush();
    this.queue?.close();
    for (const routee of this.#existing()) void stopActor(this.#runtime, routee);
    await stopActor(this.#runtime, this.address);
  }

  /** Makes dead letters of what waits in the queue. It is deferred, since the news that leads to it comes in a frame. */
  refuseQueued(cause: unknown): void {
    this.#runtime.queue.defer(() => this.#ensureProducer()?.refuseAll(cause));
  }

  /** A flush goes through the queue, so that all is with a routee, and then one through each routee's mailbox. */
  async #flush(): Promise<void> {
    const flush = (to: Address, route?: Route): Promise<unknown> =>
      this.#runtime.asks.request(to, FLUSH, [], { route }).catch(() => {});
    const isEmpty = this.#existing().length === 0 && this.queue?.unassigned === 0;
    if (this.#logic === undefined && !isEmpty) await flush(this.address, this);
    await Promise.all(this.routees.filter((_, index) => this.#mayHaveMail(index)).map((routee) => flush(routee)));
  }

  /**
   * A message that was assigned to an ending routee starts the next one only when its thread reads it. The count is read
   * first, since it falls only after that start.
   */
  #mayHaveMail(index: number): boolean {
    const { elastic } = this;
    if (elastic === undefined) return true;
    const host = elastic.queue.hostSlots.indexOf(this.routees[index]!.slot);
    return elastic.queue.assigned(host) > 0 || elastic.states.stateOf(index) !== ABSENT;
  }

  /** The routees, less those that an elastic pool does without at present. */
  #existing(): Address[] {
    return this.routees.filter((_, index) => this.elastic?.states.stateOf(index) !== ABSENT);
  }

  /** Undefined if the pool has no queue. */
  #ensureProducer(): PoolProducer | undefined {
    const { queue } = this;
    if (this.#producer !== undefined || queue === undefined) return this.#producer;
    const producer = new PoolProducer(this.#runtime, this, queue, this.#frames);
    this.#producer = producer;
    this.#states.addUntilStopped(this.address, producer, (cause) => {
      queue.close();
      this.refuseQueued(cause);
    });
    return producer;
  }
}
