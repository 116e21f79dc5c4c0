import type { Config } from '@corecast/hocon';
import { ActorRef } from '../actor/actor-ref.js';
import type { Cell } from '../actor/cell.js';
import type { GroupOptions, StopOptions, TasksOptions } from '../actor/context.js';
import { lastingAddress } from '../actor/entity-address.js';
import type { Incarnation } from '../actor/incarnation.js';
import { createLog, type Log } from '../actor/log.js';
import { FIND_CHILD, SELF } from '../actor/method.js';
import { Detached } from '../actor/ref.js';
import type { Resource } from '../actor/resource.js';
import { checkMilliseconds } from '../options.js';
import type { Backstage } from './backstage.js';
import type { EventBus, Listener } from './event-bus.js';
import type { Listings } from './listings.js';
import type { SelfOptions } from './post-office.js';
import type { Reporter } from './reporter.js';
import type { Resources } from './resources.js';
import { Scope, type ScopeVenue } from './scope.js';
import type { Order } from './spawner.js';
import { timersOf } from './timer-verbs.js';

export interface ContextVenue extends ScopeVenue {
  readonly reports: Reporter;
  readonly events: EventBus;
  readonly listings: Listings;
  readonly resources: Resources;
}

type Events = Pick<EventBus, 'subscribe' | 'publish'>;

/** `this.ctx`, without its generic types. It belongs to one instance, and cannot act once that has been replaced. */
export class CellContext {
  readonly #venue: ContextVenue;
  readonly #cell: Cell;
  readonly #incarnation: Incarnation;
  #self: ActorRef | undefined;
  #parent: ActorRef | undefined;
  #log: Log | undefined;
  #unsubscribes: Set<() => void> | undefined;

  /** @throws ActorStoppedError if the instance has been stopped or replaced */
  static backstage(context: object): Backstage {
    return (context as CellContext).#acting();
  }

  /** Like `ctx.log`, for the lines of corecast's own kinds of actor: those that repeat are summarised. */
  static runtimeLog(context: object): Log {
    const { reports } = (context as CellContext).#venue;
    return createLog(
      (context as CellContext).#cell.address.path,
      reports.wants.bind(reports),
      reports.log.bind(reports),
    );
  }

  /** Whether the actor has yet to stop. It does not wait for the mailbox, and does not activate an entity. */
  static isAlive(context: object, ref: object): Promise<boolean> {
    const venue = (context as CellContext).#acting();
    return venue.asks.send(venue.own(ref, 'isAlive').address, FIND_CHILD, [SELF]).then(Boolean, () => false);
  }

  constructor(venue: ContextVenue, cell: Cell, incarnation: Incarnation) {
    this.#venue = venue;
    this.#cell = cell;
    this.#incarnation = incarnation;
  }

  get self(): ActorRef {
    this.#self ??= this.#venue.refTo(lastingAddress(this.#cell.address));
    const { origins } = this.#cell.affairs;
    if (!origins?.marks) return this.#self;
    // While the instance is idle, the sender is a listener that passes on input from outside.
    const options: SelfOptions = { mark: (method, terms) => (this.#working ? origins.mark(method, terms) : terms) };
    return new ActorRef(this.#self.courier, this.#self.address, { router: this.#self.router, ...options });
  }

  get parent(): ActorRef {
    this.#parent ??= this.#venue.refTo(this.#cell.parent ?? this.#cell.address).heldBy(this.#cell);
    return this.#parent;
  }

  get children(): ActorRef[] {
    return Array.from(this.#cell.children, (child) => child.ref);
  }

  get config(): Config {
    return this.#venue.settings.config;
  }

  get log(): Log {
    const { reports } = this.#venue;
    this.#log ??= createLog(this.#cell.address.path, reports.wants.bind(reports), reports.write.bind(reports));
    return this.#log;
  }

  get signal(): AbortSignal {
    return this.#incarnation.signal;
  }

  get messageSignal(): AbortSignal {
    return this.#incarnation.envelope?.signal ?? new AbortController().signal;
  }

  get events(): Events {
    return {
      subscribe: (topic, listener) => this.#own(this.#acting().events.subscribe(topic, this.#asInput(listener))),
      publish: (topic, value) => this.#acting().events.publish(topic, value),
    };
  }

  get receptionist(): Pick<Listings, 'register' | 'deregister' | 'find' | 'subscribe'> {
    return {
      register: (key, ref) => this.#acting().listings.register(key, ref),
      deregister: (key, ref) => this.#acting().listings.deregister(key, ref),
      find: (key) => this.#acting().listings.find(key),
      subscribe: (key, listener) => this.#own(this.#acting().listings.subscribe(key, listener)),
    };
  }

  get timers(): object {
    return timersOf(this.#cell.address, this.#acting().codec, this.#incarnation.agenda);
  }

  spawn(type: unknown, order?: Order): ActorRef {
    return this.#scope().spawn(type, order);
  }

  pool(type: unknown, order?: Order): ActorRef {
    return this.#scope().pool(type, order);
  }

  group(routees: unknown, options?: GroupOptions): ActorRef {
    return this.#scope().group(routees, options);
  }

  entity(type: unknown, id: unknown): ActorRef {
    return this.#acting().entities.refs.of(type, id);
  }

  tasks(module: unknown, options?: TasksOptions): ActorRef {
    return this.#scope().tasks(module, options);
  }

  expose(object: object, options?: Order): ActorRef {
    return this.#scope().expose(object, options);
  }

  ready(ref: unknown): Promise<void> {
    return this.#scope().ready(ref);
  }

  resolve(path: string): Promise<ActorRef | undefined> {
    return this.#scope().resolve(path);
  }

  stop(ref?: unknown, options?: StopOptions): Promise<void> {
    if (ref !== undefined || options !== undefined)
      return this.#scope().stop(ref === undefined ? this.self : ref, options);
    const { slot, offspring } = this.#acting();
    const child = offspring.find(this.#cell.blueprint.pedigree.creator, this.#cell.serial);
    if (child === undefined) this.#cell.signal({ kind: 'stop' }, undefined, slot);
    else child.stop();
    return Promise.resolve();
  }

  use(resource: Resource<unknown>): Promise<unknown> {
    return this.#acting().resources.use(resource);
  }

  watch(ref: unknown): unknown {
    const { address } = this.#acting().own(ref, 'watch');
    if (address.id !== this.#cell.address.id) this.#cell.ties.watch(address);
    return ref;
  }

  unwatch(ref: unknown): void {
    this.#cell.ties.unwatch(this.#acting().own(ref, 'unwatch').address);
  }

  detach(promise: PromiseLike<unknown>): Detached<unknown> {
    return new Detached(promise);
  }

  pipe(promise: PromiseLike<unknown>, onValue: Listener, onError: Listener = rethrow): void {
    if (typeof onValue !== 'function' || typeof onError !== 'function')
      throw new TypeError('pipe takes a promise and callbacks');
    this.#acting();
    this.#incarnation.agenda.pipe(promise, onValue, onError);
  }

  become(overlay: object): void {
    this.#acting();
    this.#incarnation.become(overlay);
  }

  setReceiveTimeout(ms = Infinity): void {
    checkMilliseconds('A receive timeout', ms);
    this.#acting();
    this.#incarnation.agenda.setReceiveTimeout(ms);
  }

  close(): void {
    for (const unsubscribe of this.#unsubscribes ?? []) unsubscribe();
  }

  /** Has a subscription end with the instance. */
  #own(leave: () => void): () => void {
    const unsubscribe = (): void => {
      this.#unsubscribes?.delete(unsubscribe);
      leave();
    };
    this.#unsubscribes ??= new Set();
    this.#unsubscribes.add(unsubscribe);
    return unsubscribe;
  }

  get #working(): boolean {
    const { status, busy } = this.#incarnation;
    return status === 'starting' || busy || this.#cell.standing.phase === 'restarting';
  }

  /** What an event leads to does not follow from the instance's start. */
  #asInput(listener: Listener): Listener {
    const { origins } = this.#cell.affairs;
    if (origins === undefined || typeof listener !== 'function') return listener;
    return (event) => {
      origins.disturb();
      return listener(event);
    };
  }

  #scope(): Scope {
    return new Scope(this.#acting(), this.#cell);
  }

  #acting(): ContextVenue {
    const { status } = this.#incarnation;
    if (status === 'ended' || status === 'dropped') throw this.#incarnation.goneError();
    return this.#venue;
  }
}

function rethrow(error: unknown): never {
  throw error;
}
