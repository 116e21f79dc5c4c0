import type { Config } from '@corecast/hocon';
import type { ActorCell } from '../actor/actor-cell.js';
import type { Incarnation } from '../actor/incarnation.js';
import { type InstanceContext, logOf } from '../actor/runtime-context.js';
import type { StopOptions } from '../api/context.js';
import { createLog, type Log } from '../api/log.js';
import { Detached } from '../api/ref.js';
import type { Resource } from '../api/resource.js';
import { checkMilliseconds } from '../base/options.js';
import { ActorRef } from '../messaging/actor-ref.js';
import type { Envelope } from '../protocol/envelope.js';
import type { EventBus, Listener } from '../runtime/event-bus.js';
import type { ThreadRuntime } from '../runtime/thread-runtime.js';
import { Scope } from './scope.js';
import { timerVerbs } from './timer-verbs.js';

export function createCellContext(runtime: ThreadRuntime, cell: ActorCell, incarnation: Incarnation): InstanceContext {
  return new CellContext(runtime, cell, incarnation) as object as InstanceContext;
}

/** `this.ctx`, without its generic types. It belongs to one instance, and cannot act once that has been replaced. */
export class CellContext extends Scope {
  readonly #runtime: ThreadRuntime;
  readonly #cell: ActorCell;
  readonly #incarnation: Incarnation;
  #self: ActorRef | undefined;
  #parent: ActorRef | undefined;
  #log: Log | undefined;
  #subscriptions: Set<() => void> | undefined;

  /** For corecast's own kinds of actor. Throws `ActorStoppedError` if the instance has been stopped or replaced. */
  static runtimeOf(context: object): ThreadRuntime {
    return (context as CellContext).runtime();
  }

  /** Like `ctx.log`, for corecast's own kinds of actor. Lines that repeat are summarised. */
  static runtimeLog(context: object): Log {
    const { reporter } = (context as CellContext).#runtime;
    return createLog((context as CellContext).#cell.path, reporter.wants.bind(reporter), reporter.log.bind(reporter));
  }

  constructor(runtime: ThreadRuntime, cell: ActorCell, incarnation: Incarnation) {
    super(runtime, cell);
    this.#runtime = runtime;
    this.#cell = cell;
    this.#incarnation = incarnation;
  }

  get self(): ActorRef {
    this.#self ??= this.#runtime.refTo(this.#runtime.publicAddress(this.#cell.address));
    const { origins } = this.#cell;
    if (!origins?.needsMarks) return this.#self;
    // While the instance runs no code of its own, the sender is a listener that passes on input from outside.
    const onSend = (envelope: Envelope): void => {
      if (this.#incarnation.status === 'starting' || this.#incarnation.isBusy || this.#cell.isRestarting)
        origins.mark(envelope);
    };
    return new ActorRef(this.#self.messenger, this.#self.address, { route: this.#self.route, onSend });
  }

  get parent(): ActorRef {
    this.#parent ??= this.#runtime.refTo(this.#cell.spec.props.parent ?? this.#cell.address).withSender(this.#cell);
    return this.#parent;
  }

  get children(): ActorRef[] {
    return Array.from(this.#cell.children ?? [], (child) => child.ref);
  }

  get config(): Config {
    return this.#runtime.settings.config;
  }

  get log(): Log {
    this.#log ??= logOf(this.#runtime, this.#cell.path);
    return this.#log;
  }

  get signal(): AbortSignal {
    return this.#incarnation.abortSignal;
  }

  get messageSignal(): AbortSignal {
    return this.#incarnation.messageSignal;
  }

  throwIfCancelled(): void {
    this.#incarnation.throwIfCancelled();
  }

  progress(value: unknown): void {
    this.#incarnation.progress(value);
  }

  now(): number {
    return this.#runtime.clock.date();
  }

  get events(): Pick<EventBus, 'subscribe' | 'publish'> {
    return {
      subscribe: (topic, listener) =>
        this.#untilClosed(this.runtime().events.subscribe(topic, this.#asInput(listener))),
      publish: (topic, value) => this.runtime().events.publish(topic, value),
    };
  }

  override get receptionist(): Scope['receptionist'] {
    const receptionist = super.receptionist;
    return { ...receptionist, subscribe: (key, listener) => this.#untilClosed(receptionist.subscribe(key, listener)) };
  }

  get timers(): object {
    return timerVerbs(this.#cell.address, this.runtime().codec, this.#incarnation.backgroundWork());
  }

  override stop(ref?: unknown, options?: StopOptions): Promise<void> {
    if (ref !== undefined || options !== undefined) return super.stop(ref === undefined ? this.self : ref, options);
    const { slot, childRegistry } = this.runtime();
    const child = childRegistry.find(this.#cell);
    if (child === undefined) this.#cell.signal({ kind: 'stop' }, undefined, slot);
    else child.stop();
    return Promise.resolve();
  }

  use(resource: Resource<unknown>): Promise<unknown> {
    return this.runtime().resources.use(resource);
  }

  watch(ref: unknown): unknown {
    const { address } = this.runtime().checkRef(ref, 'watch');
    if (!address.is(this.#cell.creator, this.#cell.serial)) this.#cell.ensureDeathWatch().watch(address);
    return ref;
  }

  unwatch(ref: unknown): void {
    this.#cell.ensureDeathWatch().unwatch(this.runtime().checkRef(ref, 'unwatch').address);
  }

  detach(promise: PromiseLike<unknown>): Detached<unknown> {
    return new Detached(promise);
  }

  pipe(promise: PromiseLike<unknown>, onValue: Listener, onError: Listener = rethrow): void {
    if (typeof onValue !== 'function' || typeof onError !== 'function')
      throw new TypeError('pipe takes a promise and callbacks');
    this.#liveIncarnation().backgroundWork().pipe(promise, onValue, onError);
  }

  become(overlay: object): void {
    this.#liveIncarnation().become(overlay);
  }

  setReceiveTimeout(ms = Infinity): void {
    checkMilliseconds('A receive timeout', ms);
    this.#liveIncarnation().setReceiveTimeout(ms);
  }

  close(): void {
    for (const unsubscribe of this.#subscriptions ?? []) unsubscribe();
  }

  /** Has a subscription end with the instance. */
  #untilClosed(end: () => void): () => void {
    const unsubscribe = (): void => {
      this.#subscriptions?.delete(unsubscribe);
      end();
    };
    this.#subscriptions ??= new Set();
    this.#subscriptions.add(unsubscribe);
    return unsubscribe;
  }

  /** A failure that an event leads to does not follow from the instance's start. */
  #asInput(listener: Listener): Listener {
    const { origins } = this.#cell;
    if (origins === undefined || typeof listener !== 'function') return listener;
    return (event) => {
      origins.inputArrived();
      return listener(event);
    };
  }

  protected override runtime(): ThreadRuntime {
    this.#liveIncarnation();
    return this.#runtime;
  }

  #liveIncarnation(): Incarnation {
    const { status } = this.#incarnation;
    if (status === 'ended' || status === 'dropped') throw this.#incarnation.goneError();
    return this.#incarnation;
  }
}

function rethrow(error: unknown): never {
  throw error;
}
