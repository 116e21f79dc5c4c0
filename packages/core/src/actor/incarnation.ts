import { Actor, type Binding, type Hooks, instantiate, isActorClass, type Message } from '../api/actor.js';
import type { ActorContext } from '../api/context.js';
import { callStorage, onStack } from '../api/current-call.js';
import { Detached } from '../api/ref.js';
import { DEFAULT_STRATEGY, SupervisorStrategy } from '../api/strategy.js';
import { emptyScope, inEmptyContext } from '../base/async-context.js';
import { enterContextValues } from '../base/context-values.js';
import { ActorStoppedError, Rejection } from '../base/errors.js';
import { isWithin } from '../base/path.js';
import { isThenable } from '../base/promises.js';
import { ActorRef } from '../messaging/actor-ref.js';
import type { Sender } from '../messaging/pending-asks.js';
import type { Cause } from '../protocol/control.js';
import type { Envelope } from '../protocol/envelope.js';
import type { OnHandled } from '../protocol/instrumentation.js';
import { DECIDING, type Method, POST_STOP, STARTING, TERMINATED } from '../protocol/method.js';
import { NO_ARGS } from '../protocol/props.js';
import { ActorCall, abortCall, isCancellation } from './actor-call.js';
import { BackgroundWork } from './background-work.js';
import { Behavior } from './behavior.js';
import { CallTracker, storedCallOf, type TrackedInstance } from './call-tracker.js';
import type { Cell } from './cell.js';
import { EndHooks, type EndingInstance } from './end-hooks.js';
import { type Around, type Handler, type Handlers, handlersOf, noHandlerError } from './handlers.js';
import { type PendingCall, PendingCalls } from './pending-calls.js';
import type { InstanceContext, RuntimeContext } from './runtime-context.js';

/** The cell that an incarnation belongs to, and reports to. `ActorCell` implements it. */
export interface IncarnationOwner extends Cell, Sender {
  readonly runtime: RuntimeContext;
  readonly isAtRest: boolean;
  readonly isStopping: boolean;
  readonly hasDetached: boolean;
  isDetached(request: Envelope): boolean;
  started(): void;
  progressed(): void;
  startFailed(cause: unknown): void;
  handlerFailed(error: unknown, message: Message): void;

  schedule(): void;
  detach(request: Envelope, promise: PromiseLike<unknown>): void;
  setStashedMethods(methods: ReadonlySet<string>): void;
  stopChildrenForRestart(): Promise<void>;
}

/** What only some instances have. It is kept apart so that an idle actor takes less memory. */
class InstanceState {
  context: InstanceContext | undefined;
  backgroundWork: BackgroundWork | undefined;
  windingDown = false;
  /** Whether another instance has taken its place, while it finishes its streams. */
  isReplaced = false;
  callTracker: CallTracker | undefined;
  /** Behind `ctx.signal`. */
  abortController: AbortController | undefined;
  endHooks: EndHooks | undefined;
}

const DEFAULT_HOOKS = Actor.prototype as object as Hooks;

/**
 * One instance of an actor, from its construction to its stop or restart. All of the actor's code is called from here,
 * one piece at a time.
 */
export class Incarnation implements Binding, TrackedInstance, EndingInstance {
  /** `broken`: it could not start. `dropped`: it overran `stop-timeout`, and whatever it does from now on is ignored. */
  status: 'starting' | 'started' | 'broken' | 'ended' | 'dropped' = 'starting';
  /** The message that is being handled. With a `concurrency` above 1, that is only until its method first awaits. */
  envelope: Envelope | undefined;
  readonly #cell: IncarnationOwner;
  #instance: object | undefined;
  #handlers: Handlers | undefined;
  #pendingCalls: PendingCalls | undefined;
  #state: InstanceState | undefined;

  constructor(cell: IncarnationOwner) {
    this.#cell = cell;
  }

  get runtime(): RuntimeContext {
    return this.#cell.runtime;
  }

  get path(): string {
    return this.#cell.path;
  }

  isStopping(request: Envelope | undefined): boolean {
    if (this.#cell.isStopping || this.status === 'dropped') return true;
    return this.status === 'ended' && (request === undefined || !this.#cell.isDetached(request));
  }

  /** Whether a method or hook is running or awaiting. */
  get isBusy(): boolean {
    return this.envelope !== undefined || this.#pendingCalls !== undefined;
  }

  /** Whether it can begin on another message. */
  get hasRoom(): boolean {
    if (this.envelope !== undefined) return false;
    return this.#pendingCalls === undefined || this.#pendingCalls.size < this.#cell.spec.props.calls.concurrency;
  }

  get callsInProgress(): number {
    return this.#pendingCalls?.size ?? Number(this.envelope !== undefined);
  }

  get pendingCalls(): PendingCalls | undefined {
    return this.#pendingCalls;
  }

  get hasDetached(): boolean {
    return this.#cell.hasDetached;
  }

  get hasStreams(): boolean {
    return this.#state?.backgroundWork?.hasStreams === true;
  }

  get streams(): Iterable<object> {
    return this.#state?.backgroundWork?.streams ?? [];
  }

  /** Whether its class keeps its state in the journal. It is known once the class has loaded. */
  get isPersistent(): boolean {
    return this.#handlers?.around !== undefined;
  }

  /** Whether it serves an exposed object or a module's functions, which a restart does not renew, and has not ended. */
  get isReusable(): boolean {
    return this.status === 'started' && this.hooks === undefined;
  }

  /** Whether a piped promise or a stream is open. */
  get hasBackgroundWork(): boolean {
    return this.#state?.backgroundWork?.inProgress === true;
  }

  /** Whether it can decide what to do about a failed child. */
  get canSupervise(): boolean {
    return this.#instance !== undefined && (this.status === 'starting' || this.status === 'started');
  }

  // Starting.

  /** Loads the class, constructs the instance and runs its start hook. The cell hears how that went. */
  start(restart: Cause | undefined): void {
    try {
      const starting = this.callHook(STARTING, () => this.#load(restart));
      if (isThenable(starting)) {
        this.#await(
          STARTING,
          starting,
          () => this.#finishStart('started'),
          (cause) => this.#finishStart('broken', cause),
        );
        return;
      }
    } catch (cause) {
      this.#finishStart('broken', cause);
      return;
    }
    this.#finishStart('started');
  }

  #load(restart: Cause | undefined): unknown {
    const { loader } = this.#cell.runtime;
    const { args, props } = this.#cell.spec;
    const type = typeof props.source === 'string' ? loader.loaded(props.source) : props.source;
    if (type !== undefined && Array.isArray(args)) return this.#construct(type, args, restart);
    return Promise.all([type ?? loader.load(props.source as string), args]).then(([loadedType, loadedArgs]) =>
      this.#call(STARTING, this.#construct, this, [loadedType, loadedArgs, restart]),
    );
  }

  #construct(type: unknown, specArgs: unknown[], restart: Cause | undefined): unknown {
    if (this.status === 'dropped') return undefined;
    const cell = this.#cell;
    cell.runtime.instrumentation.starting(cell, cell.metrics, specArgs, restart !== undefined);
    const isConcurrent = cell.spec.props.calls.concurrency > 1;
    if (isConcurrent) this.#callTracker('all');
    if (typeof type === 'object' && type !== null && 'exposed' in type) {
      this.#callTracker('async');
      this.#instance = type.exposed as object;
      this.#handlers = handlersOf(this.#instance);
      return undefined;
    }
    if (!isActorClass(type)) throw new TypeError("Its class does not extend Actor from the system's copy of corecast");
    // Each instance gets its own copy, so that a restart begins from the same arguments.
    const args = specArgs.length === 0 ? specArgs : cell.runtime.codec.copy(specArgs.slice());
    this.#setSenderOfRefs(args);
    this.#handlers = handlersOf(type.prototype);
    if (isConcurrent && this.#handlers.around !== undefined)
      throw new TypeError('A persistent actor handles one message at a time, and cannot have a concurrency');
    this.#instance = instantiate(type, args, this);

    const hooks = this.#instance as Hooks;
    const runHook = (): unknown => (restart === undefined ? hooks.preStart() : hooks.postRestart(restart.error));
    const { around } = this.#handlers;
    if (around === undefined) return inEmptyContext(runHook);
    const run = (): unknown => this.#call(STARTING, runHook, undefined, NO_ARGS);
    return inEmptyContext(() => around.call(hooks, run, args, restart === undefined ? 'first' : 'again'));
  }

  #finishStart(status: 'started' | 'broken', cause?: unknown): void {
    if (this.status === 'dropped') return;
    this.status = status;
    if (status === 'started') this.#cell.started();
    else this.#cell.startFailed(cause);
  }

  /** An ask to an ancestor can deadlock with a stop, so each ref that may be to one must know who asks through it. */
  #setSenderOfRefs(args: unknown[]): void {
    for (let i = 0; i < args.length; i++) {
      const arg = args[i];
      if (typeof arg !== 'object' || !(arg instanceof ActorRef)) continue;
      // A shorter path is a cheap test for a possible ancestor.
      if (arg.address.basePath.length < this.#cell.basePath.length) args[i] = arg.withSender(this.#cell);
    }
  }

  // Handling a message.

  handle(envelope: Envelope): void {
    emptyScope().runInAsyncScope(this.#dispatch, this, envelope);
  }

  #dispatch(envelope: Envelope): void {
    const { method, self, headers } = envelope;
    const handler =
      self === undefined && !method.isSystem ? this.#handlers!.get(method) : this.#specialHandler(envelope);
    if (typeof handler !== 'function') {
      this.#refuse(envelope, handler);
      return;
    }
    if (headers !== undefined || this.#state?.callTracker !== undefined) this.#enterStores(handler, envelope);
    if (headers?.trace === undefined) this.#invoke(handler, envelope);
    else this.#invokeTraced(handler, envelope);
  }

  /** The scope is this message's alone, so the stores need not be left again. */
  #enterStores(handler: Handler, envelope: Envelope): void {
    const { headers } = envelope;
    // The journal and the like serve many requests in one go, and would pass one's values on with another's messages.
    if (headers?.contextValues !== undefined && !isWithin(this.#cell.basePath, '/system'))
      enterContextValues(headers.contextValues);
    const isTracked = this.#state?.callTracker?.begins(handler, envelope);
    if (headers?.progress || isTracked) callStorage.enterWith(new ActorCall(this, envelope));
  }

  #specialHandler({ method, self }: Envelope): Handler | 'rejected' | undefined {
    if (self?.run !== undefined) return self.run;
    return method === TERMINATED ? ((this.#instance as Hooks).onTerminated as Handler) : this.#handlers!.get(method);
  }

  #refuse(envelope: Envelope, found: 'rejected' | undefined): void {
    const error = noHandlerError(envelope.to.path, this.#instance!, envelope.method.name, found);
    this.#cell.runtime.reporter.deadLetter(envelope, found ?? 'unknown-method', error);
  }

  #invokeTraced(handler: Handler, envelope: Envelope): void {
    const { runtime, address, metrics } = this.#cell;
    runtime.instrumentation.aroundMessage(address, metrics, envelope, (done) => this.#invoke(handler, envelope, done));
  }

  #invoke(handler: Handler, envelope: Envelope, onHandled?: OnHandled): void {
    const { method, args } = envelope;
    const { around } = this.#handlers!;
    this.#cell.metrics.countMessage();
    this.#setSenderOfRefs(args);
    envelope.status = 'taken';
    this.envelope = envelope;
    let result: unknown;
    try {
      result =
        around === undefined
          ? this.#call(method, handler, this.#instance, args)
          : this.#callAround(around, handler, envelope);
      if (isThenable(result)) {
        this.#awaitHandler(envelope, result, onHandled);
        return;
      }
    } catch (error) {
      this.#threw(envelope, error, onHandled);
      return;
    }
    this.#returned(envelope, result, onHandled);
  }

  /** The base class may run the handler after an `await`, and it is shown as running all the same. */
  #callAround(around: Around, handler: Handler, { method, args }: Envelope): unknown {
    const run: Handler = (...given) => this.#call(method, handler, this.#instance, given);
    return around.call(this.#instance!, run, args, false);
  }

  #awaitHandler(envelope: Envelope, result: PromiseLike<unknown>, onHandled: OnHandled | undefined): void {
    const onValue = (value: unknown): void => {
      this.#returned(envelope, value, onHandled);
      this.#cell.schedule();
    };
    const onError = (error: unknown): void => {
      this.#threw(envelope, error, onHandled);
      this.#cell.schedule();
    };
    this.#state?.callTracker?.handlerAwaits();
    envelope.since = this.#await(envelope.method, result, onValue, onError, envelope, onHandled).since;
    if (this.#cell.spec.props.calls.concurrency > 1) this.envelope = undefined;
  }

  #returned(envelope: Envelope, result: unknown, onHandled: OnHandled | undefined): void {
    this.envelope = undefined;
    this.#state?.backgroundWork?.messageHandled();
    onHandled?.();
    if (envelope.headers !== undefined || typeof result === 'object') this.#answer(envelope, result);
    else if (envelope.replyTo !== undefined) envelope.resolve(result);
  }

  #answer(envelope: Envelope, result: unknown): void {
    if (envelope.headers?.window) this.backgroundWork().stream(envelope, result);
    else if (result instanceof Detached) this.#cell.detach(envelope, Detached.promiseOf(result));
    else envelope.resolve(result);
  }

  #threw(envelope: Envelope, error: unknown, onHandled: OnHandled | undefined): void {
    this.envelope = undefined;
    this.#state?.backgroundWork?.messageHandled();
    onHandled?.({ error });
    // The parent is told before the asker, so that a parent that asked cannot retry before it has decided.
    if (!isCancellation(error)) this.#reportThrow(envelope, error);
    envelope.reject(error);
  }

  #reportThrow(envelope: Envelope, error: unknown): void {
    const cell = this.#cell;
    const { reporter } = cell.runtime;
    if (error instanceof Rejection || cell.spec.props.calls.rejectsErrors) reporter.rejection(envelope, error);
    else if (this.#state?.isReplaced) reporter.failure(cell, error, envelope.method.name);
    else cell.handlerFailed(error, { method: envelope.method.name, args: envelope.args });
  }

  // The call that the running code serves.

  get call(): ActorCall | undefined {
    return this.#callTracker('all').callOnStack;
  }

  get messageSignal(): AbortSignal {
    return (storedCallOf(this)?.envelope ?? this.envelope)?.abortSignal ?? new AbortController().signal;
  }

  throwIfCancelled(): void {
    this.#callTracker('all').throwIfCancelled();
  }

  progress(value: unknown): void {
    this.#callTracker('all').progress(value);
  }

  progressed(): void {
    this.#cell.progressed();
  }

  /** @param stores applies if there is no tracker yet */
  #callTracker(stores: 'async' | 'all'): CallTracker {
    const state = this.#ensureState();
    state.callTracker ??= new CallTracker(this, stores);
    return state.callTracker;
  }

  // For `ctx`.

  get context(): ActorContext {
    if (this.status === 'dropped') throw this.goneError();
    const state = this.#ensureState();
    state.context ??= this.#cell.runtime.createContext(this.#cell, this);
    return state.context;
  }

  /** The instance's timers, pipes and streams. They are created at the first call. */
  backgroundWork(): BackgroundWork {
    const state = this.#ensureState();
    if (state.backgroundWork === undefined) {
      state.backgroundWork = new BackgroundWork(this.#cell.runtime, this.#cell, this);
      if (state.windingDown) state.backgroundWork.close();
    }
    return state.backgroundWork;
  }

  /** Aborts when the instance begins to stop or restart. */
  get abortSignal(): AbortSignal {
    const state = this.#ensureState();
    state.abortController ??= new AbortController();
    if (state.windingDown) state.abortController.abort();
    return state.abortController.signal;
  }

  become(entries: object): void {
    const behavior = new Behavior(this.#cell.path, this.#handlers!, entries);
    this.#handlers = behavior;
    if (!this.#state?.isReplaced) this.#cell.setStashedMethods(behavior.stashed);
  }

  setReceiveTimeout(ms: number): void {
    this.backgroundWork().setReceiveTimeout(ms, () => this.hooks!.onReceiveTimeout());
  }

  goneError(): Error {
    const how = this.status === 'dropped' ? 'was dropped for overrunning stop-timeout' : 'has been stopped or replaced';
    return new ActorStoppedError(`This instance of ${this.#cell.path} ${how}`);
  }

  #ensureState(): InstanceState {
    this.#state ??= new InstanceState();
    return this.#state;
  }

  // Supervising.

  /** Runs `decide` as the actor's code, with the instance's strategy. */
  withStrategy<T>(decide: (strategy: SupervisorStrategy) => T): T {
    return this.callHook(DECIDING, () => {
      const strategy = this.hooks?.supervisorStrategy ?? DEFAULT_STRATEGY;
      if (strategy instanceof SupervisorStrategy) return decide(strategy);
      throw new TypeError('supervisorStrategy must be made by oneForOne, allForOne or restForOne');
    });
  }

  // Ending. A method that may return a promise returns undefined if there is nothing to wait for.

  /** Another instance takes its place. It calls back when its streams have ended, and ends only then. */
  finishStreams(end: () => Promise<void>): void {
    const state = this.#ensureState();
    state.isReplaced = true;
    state.context?.close();
    state.backgroundWork!.finishStreams(() => this.#cell.runtime.queue.trackAsync(end()));
  }

  /** Aborts `ctx.signal`, waits for the handler or start hook that is in progress, and ends the streams. */
  windDown(): Promise<void> | undefined {
    const state = this.#ensureState();
    state.windingDown = true;
    state.abortController?.abort();
    if (this.#cell.isStopping) this.abortCalls();
    const finalizeStreams = state.backgroundWork?.close();
    const callEnded = this.#pendingCalls && this.#endHooks().awaitOrDrop();
    if (finalizeStreams === undefined) return callEnded;
    return Promise.resolve(callEnded).then(() =>
      this.status === 'dropped' ? undefined : this.#endHooks().run(POST_STOP, finalizeStreams),
    );
  }

  abortCalls(): void {
    if (this.#pendingCalls === undefined) return;
    for (const { envelope } of this.#pendingCalls) if (envelope !== undefined) abortCall(this, envelope);
  }

  preRestart(error: unknown, message: Message | undefined): Promise<void> {
    return this.#endHooks().preRestart(error, message);
  }

  stopForRestart(): Promise<void> {
    return this.#endHooks().stopForRestart();
  }

  /** A replaced instance had no children. Those that the actor has by now are the new instance's. */
  async stopChildren(): Promise<void> {
    if (!this.#state?.isReplaced) await this.#cell.stopChildrenForRestart();
  }

  postStop(): Promise<void> | undefined {
    const { hooks } = this;
    if (hooks === undefined || hooks.postStop === DEFAULT_HOOKS.postStop) return undefined;
    return this.#endHooks().run(POST_STOP, () => hooks.postStop());
  }

  end(): void {
    if (this.status !== 'dropped') this.status = 'ended';
    this.#state?.context?.close();
  }

  /** Gives up on whatever is in progress. */
  drop(): void {
    this.status = 'dropped';
    this.envelope = undefined;
    for (const call of [...(this.#pendingCalls ?? [])]) this.#endAwait(call);
    this.#state?.context?.close();
    this.#state?.backgroundWork?.close();
  }

  #endHooks(): EndHooks {
    const state = this.#ensureState();
    state.endHooks ??= new EndHooks(this);
    return state.endHooks;
  }

  // Calling the program's code.

  /** An exposed object has no hooks. */
  get hooks(): Hooks | undefined {
    return this.#instance instanceof Actor ? (this.#instance as object as Hooks) : undefined;
  }

  callHook<T>(hook: Method, body: () => T): T {
    const cell = this.#cell;
    return inEmptyContext(() =>
      cell.runtime.instrumentation.aroundHook(cell, () => this.#call(hook, body, undefined, NO_ARGS)),
    );
  }

  awaitHook(hook: Method, result: PromiseLike<unknown>, onError: (error: unknown) => void): void {
    this.#await(hook, result, () => {}, onError);
  }

  /** Shows the heartbeat, the messenger and `currentCall` whose code is on the stack. */
  #call<T>(method: Method, body: (...args: never[]) => T, receiver: unknown, args: unknown[]): T {
    const cell = this.#cell;
    const { heartbeat, messenger } = cell.runtime;
    const outerActor = messenger.currentActor;
    const outerInstance = onStack.instance;
    const outerLabel = heartbeat.enter(cell, method);
    messenger.currentActor = cell;
    onStack.instance = this;
    try {
      return apply(body as (...args: unknown[]) => T, receiver, args);
    } finally {
      messenger.currentActor = outerActor;
      onStack.instance = outerInstance;
      heartbeat.leave(outerLabel);
    }
  }

  /** Keeps the actor busy until the result settles. Neither callback runs if the instance is dropped first. */
  #await(
    method: Method,
    result: PromiseLike<unknown>,
    onValue: (value: unknown) => void,
    onError: (error: unknown) => void,
    envelope?: Envelope,
    onHandled?: OnHandled,
  ): PendingCall {
    const { clock, heartbeat, queue } = this.#cell.runtime;
    const settled = Promise.resolve(result).then(
      (value) => {
        if (this.status === 'dropped') return;
        this.#endAwait(call);
        onValue(value);
      },
      (error) => {
        if (this.status === 'dropped') return;
        this.#endAwait(call);
        onError(error);
      },
    );
    queue.beginAsync();
    const call: PendingCall = {
      method,
      envelope,
      since: clock.now(),
      heartbeatToken: heartbeat.begin(this.#cell, method),
      settled,
      onHandled,
      previous: undefined,
      next: undefined,
    };
    if (this.#pendingCalls === undefined) this.#pendingCalls = new PendingCalls(call);
    else this.#pendingCalls.add(call);
    return call;
  }

  #endAwait(call: PendingCall): void {
    const { heartbeat, queue } = this.#cell.runtime;
    heartbeat.end(call.heartbeatToken);
    if (this.#pendingCalls!.size === 1) this.#pendingCalls = undefined;
    else this.#pendingCalls!.delete(call);
    queue.endAsync();
  }
}

/** Most messages have up to two arguments, and a direct call is cheaper than one that spreads an array. */
function apply<T>(body: (...args: unknown[]) => T, receiver: unknown, args: unknown[]): T {
  if (args.length === 1) return body.call(receiver, args[0]);
  if (args.length === 2) return body.call(receiver, args[0], args[1]);
  return args.length === 0 ? body.call(receiver) : body.apply(receiver, args);
}
