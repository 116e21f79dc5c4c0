import type { SharedQueue } from '@corecast/wire';
import type { Router } from '../actor/actor-ref.js';
import type { Address } from '../actor/address.js';
import type { Terms } from '../actor/envelope.js';
import { FLUSH, type Method } from '../actor/method.js';
import type { Route } from '../actor/protocol.js';
import { Intake } from './intake.js';
import type { Target } from './letter.js';
import { type PoolPlan, routeeAddress } from './plan.js';
import type { QueueFrames } from './queue-frames.js';
import type { Engaged, RoutingVenue } from './routing-venue.js';
import { Spread } from './spread.js';

export interface PoolRegistry {
  readonly frames: QueueFrames;
  openQueue(buffer: SharedArrayBuffer): SharedQueue;
  engage(actor: Address, state: Engaged, onStopped: (cause: unknown) => void): void;
}

/** A pool, as one thread sends to it. */
export class PoolRouter implements Router {
  readonly address: Address;
  readonly plan: PoolPlan;
  readonly routees: readonly Address[];
  readonly queue: SharedQueue | undefined;
  readonly #venue: RoutingVenue;
  readonly #registry: PoolRegistry;
  /** Undefined if it balances. */
  readonly #spread: Spread | undefined;
  #targets: Target[] | undefined;
  #intake: Intake | undefined;

  constructor(venue: RoutingVenue, registry: PoolRegistry, address: Address, plan: PoolPlan) {
    this.address = address;
    this.plan = plan;
    this.routees = plan.slots.map((slot, index) => routeeAddress(address, index, slot));
    this.queue = plan.queue && registry.openQueue(plan.queue);
    this.#venue = venue;
    this.#registry = registry;
    this.#spread = plan.router === 'balancing' ? undefined : new Spread(venue, plan.router, this.routees);
  }

  get intake(): Intake | undefined {
    const { queue } = this;
    if (this.#intake !== undefined || queue === undefined) return this.#intake;
    const intake = new Intake(this.#venue, this, queue, this.#registry.frames);
    this.#intake = intake;
    this.#registry.engage(this.address, intake, (cause) => {
      queue.close();
      this.refuseQueued(cause);
    });
    return intake;
  }

  /** On a stack of its own, since the news that leads to it comes in a frame. */
  refuseQueued(cause: unknown): void {
    this.#venue.queue.defer(() => this.intake?.refuseAll(cause));
  }

  deliver(_: Address, method: Method, args: unknown[], askId: number, terms?: Terms): void {
    const to = this.address;
    if (this.#spread === undefined) {
      this.intake!.deliver(to, method, args, askId, terms);
      return;
    }
    this.#targets ??= this.routees.map((address) => ({ address, router: this.intake }));
    this.#spread.send({ to, method, args, askId, terms }, this.#targets);
  }

  cancel(askId: number): void {
    (this.#spread ?? this.#intake)?.cancel(askId);
  }

  credit(askId: number, items: number): void {
    this.#intake?.credit(askId, items);
  }

  lastProgress(askId: number): number | undefined {
    return this.#spread === undefined ? this.#intake?.lastProgress(askId) : undefined;
  }

  /** First through the queue, so that all is with a routee, and then through each routee's mailbox. */
  async flush(): Promise<unknown> {
    const flush = (to: Address, route?: Route): Promise<unknown> =>
      this.#venue.asks.send(to, FLUSH, [], { timeout: Infinity, route }).catch(() => {});
    if (this.#spread === undefined) await flush(this.address, this);
    return Promise.all(this.routees.map((routee) => flush(routee)));
  }

  close(): readonly Address[] {
    this.queue?.close();
    return this.routees;
  }
}
