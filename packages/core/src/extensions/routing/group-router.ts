import type { ActorRef } from '../../messaging/actor-ref.js';
import type { RefRoute } from '../../messaging/ref-route.js';
import type { Watcher } from '../../messaging/watch-table.js';
import { type Address, ROOT } from '../../protocol/address.js';
import type { Envelope } from '../../protocol/envelope.js';
import type { ExtensionData } from '../../protocol/extension-data.js';
import { FLUSH } from '../../protocol/method.js';
import { neededForReady, resolvePath, stopActor } from '../../runtime/lifecycle.js';
import { SHARED_FLAG, type SharedFlag } from '../../runtime/shared-flag.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { ReceptionistClient } from '../receptionist/receptionist-client.js';
import type { ServiceSubscription } from '../receptionist/service-view.js';
import { cancelUnsent, copyArgs, refuseAsStopped, sendLate } from './forwarding.js';
import { type GroupPlan, ROUTER_HAS_NO_THREAD, ROUTING } from './plan.js';
import type { RouterState, RouterStates } from './router-states.js';
import { parallelismOf, RoutingLogic } from './routing-logic.js';

/** A group, as one thread sends to it. It looks the routees up at its first message, which waits meanwhile. */
export class GroupRouter implements RefRoute, RouterState, Watcher {
  readonly descriptor: ExtensionData<GroupPlan>;
  readonly whyNotNear = ROUTER_HAS_NO_THREAD;
  readonly neededForReady: readonly Address[];
  readonly routees: readonly Address[];
  readonly parallelism: number | undefined;
  readonly #runtime: ThreadRuntime;
  readonly #states: RouterStates;
  readonly #address: Address;
  readonly #plan: GroupPlan;
  readonly #logic: RoutingLogic;
  readonly #stopped: SharedFlag;
  #state: 'unused' | 'open' | 'stopped' = 'unused';
  /** The routees. Undefined while they are being looked up. */
  #refs: readonly ActorRef[] | undefined;
  /** For a group by service key, in place of `#refs`. */
  #subscription: ServiceSubscription | undefined;
  #waiting: Envelope[] = [];
  #resolving: Promise<void> | undefined;

  constructor(runtime: ThreadRuntime, address: Address, plan: GroupPlan, states: RouterStates) {
    const refs = 'refs' in plan.routees ? plan.routees.refs : undefined;
    this.descriptor = { extension: ROUTING, data: plan };
    this.routees = [address, ...(refs ?? []).flatMap((ref) => ref.route?.routees ?? [ref.address])];
    const least = refs?.reduce((least, { route }) => Math.min(least, route?.parallelism ?? 1), Infinity);
    this.parallelism = refs?.length ? parallelismOf(plan.router, refs.length, least!) : undefined;
    this.neededForReady = [address, ...(refs ?? []).flatMap(neededForReady)];
    this.#runtime = runtime;
    this.#states = states;
    this.#address = address;
    this.#plan = plan;
    this.#logic = new RoutingLogic(runtime, plan.router, refs);
    this.#refs = refs;
    this.#stopped = runtime.sharedMemory.open(SHARED_FLAG, plan.stopped);
  }

  send(envelope: Envelope): void {
    const { routees } = this.#plan;
    if (this.#state !== 'stopped' && this.#stopped.isSet) this.close();
    if (this.#state === 'unused') this.#open();
    if (this.#state === 'open' && 'paths' in routees && this.#refs?.length !== routees.paths.length) {
      if (this.#refs?.length === 0) this.#refs = undefined;
      this.#resolving ??= this.#resolve(routees.paths);
    }
    this.#route(envelope);
  }

  cancel(askId: number): void {
    const index = this.#waiting.findIndex((envelope) => envelope.askId === askId);
    this.#runtime.queue.wake();
    if (index < 0) this.#logic.cancel(askId);
    else cancelUnsent(this.#runtime, this.#waiting.splice(index, 1)[0]!);
  }

  /** A stream earns credit only from a routee, and by then its ask has that routee's route. */
  credit(): void {}

  /** The routees live on, so to drain it is enough that they have been sent everything. */
  async stop(drain: boolean): Promise<void> {
    if (drain && !this.drained)
      await this.#runtime.asks.request(this.#address, FLUSH, [], { route: this }).catch(() => {});
    this.close();
    await stopActor(this.#runtime, this.#address);
  }

  close(): void {
    this.#stopped.set();
    this.#state = 'stopped';
    this.#subscription?.stop();
    this.#setRoutees([]);
  }

  get drained(): boolean {
    return this.#waiting.length === 0;
  }

  threadLost(slot: number): void {
    if (slot === this.#address.slot) this.close();
  }

  /** A routee has stopped. If it was found by its path, the next message looks for another there. */
  notifyTerminated({ id }: Address): void {
    this.#refs = this.#refs?.filter((ref) => ref.id !== id);
  }

  #route(envelope: Envelope): void {
    const runtime = this.#runtime;
    const view = this.#subscription?.view;
    const refs = view === undefined || view.pending ? this.#refs : view.refs;
    if (this.#state === 'stopped') {
      refuseAsStopped(runtime, envelope);
    } else if (refs === undefined) {
      copyArgs(runtime.codec, envelope);
      this.#waiting.push(envelope);
    } else if (envelope.method === FLUSH) {
      runtime.asks.receive(envelope.askId, 'result', undefined);
    } else {
      this.#logic.send(envelope, refs);
    }
  }

  #open(): void {
    const runtime = this.#runtime;
    const { routees } = this.#plan;
    // A group ends with the thread that created it, which had no chance to say so.
    if (!runtime.isAlive(this.#address.creator)) {
      this.close();
      return;
    }
    this.#state = 'open';
    if ('refs' in routees) this.#watch(routees.refs.filter(({ address }) => !address.isReusable));
    if ('service' in routees)
      this.#subscription = runtime.extensions
        .get(ReceptionistClient)
        .follow(routees.service, () => this.#sendWaiting());
    this.#states.addUntilStopped(this.#address, this, () => this.close());
  }

  async #resolve(paths: readonly string[]): Promise<void> {
    const found = await Promise.all(paths.map((path) => resolvePath(this.#runtime, ROOT, path).catch(() => undefined)));
    this.#resolving = undefined;
    if (this.#state !== 'stopped') this.#setRoutees(found.filter((ref) => ref !== undefined));
  }

  #setRoutees(refs: readonly ActorRef[]): void {
    this.#watch(refs);
    this.#refs = refs;
    this.#sendWaiting();
  }

  /** Watches these in place of the present routees. */
  #watch(refs: readonly ActorRef[]): void {
    const { watches } = this.#runtime;
    for (const { address } of this.#refs ?? []) watches.remove(address, this);
    for (const { address } of refs) watches.add(address, this);
  }

  #sendWaiting(): void {
    if (this.#state === 'open' && this.#subscription?.view.pending) return;
    this.#runtime.queue.wake();
    for (const envelope of this.#waiting.splice(0)) sendLate(this.#runtime, envelope, () => this.#route(envelope));
  }
}
