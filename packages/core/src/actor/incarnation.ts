import { Deferred } from '@corecast/wire';
import { emptyScope, inEmptyContext } from '../async-context.js';
import { ActorStoppedError, Rejection } from '../errors.js';
import type { Mailbox } from '../mailbox/mailbox.js';
import { countMessage } from '../observe/meters.js';
import { Actor, cast, type Hooks, isActorClass, type Message, type Role } from './actor.js';
import { ActorRef } from './actor-ref.js';
import type { Address } from './address.js';
import { Agenda } from './agenda.js';
import type { Asker } from './asks.js';
import { type Blueprint, NO_ARGS } from './blueprint.js';
import type { ActorContext } from './context.js';
import { Desk, type Recipient } from './desk.js';
import type { Envelope, Terms } from './envelope.js';
import { type Around, type Handler, type Handlers, handlersOf, refusal } from './handlers.js';
import { DECIDING, POST_STOP, PRE_RESTART, STARTING, TERMINATED } from './method.js';
import { Overlay } from './overlay.js';
import { isThenable, Performer } from './performer.js';
import type { Cause } from './protocol.js';
import { Detached } from './ref.js';
import { DEFAULT_STRATEGY, SupervisorStrategy } from './strategy.js';
import type { Metered } from './venue.js';

export interface OwnedContext extends ActorContext {
  /** Ends what lasts only as long as the instance. */
  close(): void;
}

/** The cell, as its current instance sees it. */
export interface Owner extends Asker, Recipient, Metered {
  readonly mailbox: Mailbox;
  contextFor(incarnation: Incarnation): OwnedContext;
  started(): void;
  startFailed(cause: unknown): void;
  handlerFailed(error: unknown, message: Message): void;
  /** It may be able to take a message that it could not take before. */
  reconsider(): void;
  detached(envelope: Envelope, promise: PromiseLike<unknown>): void;
  stopChildrenForRestart(): Promise<void>;
}

/** Few instances ever step down, and a field would cost each a word. */
const stepDowns = new WeakMap<Incarnation, { readonly childrenStopped: Promise<void>; readonly done: Promise<void> }>();

const DEFAULT_HOOKS = Actor.prototype as object as Hooks;

/**
 * One instance of an actor, from its construction to its stop or restart.
 */
export class Incarnation extends Performer<Owner> implements Role {
  /** Its class's, kept at hand. */
  readonly #counts = this.owner.meter.row;
  #instance: object | undefined;
  #handlers: Handlers | undefined;
  #context: OwnedContext | undefined;
  #agenda: Agenda | undefined;
  #ending: AbortController | 'begun' | undefined;

  get context(): ActorContext {
    if (this.status === 'dropped') throw this.goneError();
    this.#context ??= this.owner.contextFor(this);
    return this.#context;
  }

  get agenda(): Agenda {
    if (this.#agenda === undefined) {
      this.#agenda = new Agenda(new Desk(this.owner, this), () => this.#hooks!.onReceiveTimeout());
      if (this.#ending === 'begun' || this.#ending?.signal.aborted) this.#agenda.close();
    }
    return this.#agenda;
  }

  become(entries: object): void {
    const overlay = new Overlay(this.owner.address.path, this.#handlers!, entries);
    this.#handlers = overlay;
    this.owner.mailbox.hold(overlay.stashed);
    this.owner.reconsider();
  }

  get engaged(): boolean {
    return this.#agenda?.engaged === true;
  }

  /** Whether it can decide about a failed child. */
  get supervises(): boolean {
    return this.#instance !== undefined && (this.status === 'starting' || this.status === 'started');
  }

  get signal(): AbortSignal {
    if (this.#ending === 'begun') return AbortSignal.abort();
    this.#ending ??= new AbortController();
    return this.#ending.signal;
  }

  goneError(): Error {
    const how = this.status === 'dropped' ? 'was dropped for overrunning stop-timeout' : 'has been stopped or replaced';
    return new ActorStoppedError(`This instance of ${this.owner.address.path} ${how}`);
  }

  /** Loads the class, builds the instance and runs its start hook. The owner hears how that went. */
  start(blueprint: Blueprint, restart: Cause | undefined): void {
    try {
      const starting = this.callHook(STARTING, this.#load, this, [blueprint, restart]);
      if (isThenable(starting)) {
        this.#awaitStart(starting);
        return;
      }
    } catch (cause) {
      this.#finishStart('broken', cause);
      return;
    }
    this.#finishStart('started');
  }

  #awaitStart(starting: PromiseLike<unknown>): void {
    this.await(
      STARTING,
      starting,
      () => this.#finishStart('started'),
      (cause) => this.#finishStart('broken', cause),
    );
  }

  #finishStart(status: 'started' | 'broken', cause?: unknown): void {
    if (this.status === 'dropped') return;
    this.status = status;
    if (status === 'started') this.owner.started();
    else this.owner.startFailed(cause);
  }

  #load({ args, pedigree: { source } }: Blueprint, restart: Cause | undefined): unknown {
    const { catalog } = this.owner.venue;
    const type = typeof source === 'string' ? catalog.loaded(source) : source;
    if (type !== undefined && !(args instanceof Deferred)) return this.#build(type, args, restart);
    const loading = Promise.all([
      type ?? catalog.load(source as string),
      args instanceof Deferred ? args.values : args,
    ]);
    return loading.then(([loadedType, values]) =>
      this.call(STARTING, this.#build, this, [loadedType, values, restart]),
    );
  }

  #build(type: unknown, kept: unknown[], restart: Cause | undefined): unknown {
    if (this.status === 'dropped') return undefined;
    this.owner.venue.escort.builds(this.owner, kept, restart !== undefined);
    if (typeof type === 'object' && type !== null && 'exposed' in type) {
      this.#instance = type.exposed as object;
      this.#handlers = handlersOf(this.#instance);
      return undefined;
    }
    if (!isActorClass(type)) throw new TypeError("Its class does not extend Actor from the system's copy of corecast");

    const args = kept.length === 0 ? kept : this.owner.venue.codec.copy(kept.slice());
    this.#claim(args, this.owner.address);
    this.#handlers = handlersOf(type.prototype);
    this.#instance = cast(type, args, this);
    const hooks = this.#instance as Hooks;
    const { around } = this.#handlers;
    if (around === undefined) return inEmptyContext(() => runStartHook(hooks, restart));
    const start = (): unknown => this.call(STARTING, runStartHook, undefined, [hooks, restart]);
    return inEmptyContext(() => around.call(hooks, start, args, restart === undefined ? 'first' : 'again'));
  }

  /** Marks each ref that may be to an ancestor as this actor's, as `ctx.parent` is. */
  #claim(args: unknown[], { stem }: Address): void {
    for (let i = 0; i < args.length; i++) {
      const arg = args[i];
      if (arg instanceof ActorRef && arg.address.stem.length < stem.length) args[i] = arg.heldBy(this.owner);
    }
  }

  handle(envelope: Envelope): void {
    emptyScope().runInAsyncScope(this.#dispatch, this, envelope);
  }

  #dispatch(envelope: Envelope): void {
    const { method, terms } = envelope;
    const handler =
      method === TERMINATED ? ((this.#instance as Hooks).onTerminated as Handler) : this.#handlers!.get(method);
    if (terms === undefined && typeof handler === 'function') this.#perform(handler, envelope);
    else this.#handleOther(terms?.errand?.run ?? handler, envelope);
  }

  /** Apart, like `#returnedOnTerms`: V8 inlines only so much, and that should be the way of a plain message. */
  #handleOther(handler: Handler | 'rejected' | undefined, envelope: Envelope): void {
    const { reports, escort } = this.owner.venue;
    if (typeof handler !== 'function') {
      const error = refusal(envelope.to.path, this.#instance!, envelope.method.name, handler);
      reports.deadLetter(envelope, handler ?? 'unknown-method', error);
    } else if (envelope.terms!.postmark === undefined) {
      this.#perform(handler, envelope);
    } else {
      escort.accompany(this.owner, envelope, () => this.#perform(handler, envelope));
    }
  }

  #perform(handler: Handler, envelope: Envelope): void {
    const args = envelope.args as unknown[];
    countMessage(this.#counts);
    envelope.status = 'taken';
    this.envelope = envelope;
    this.#claim(args, envelope.to);
    let result: unknown;
    try {
      const { around } = this.#handlers!;
      result =
        around === undefined
          ? this.call(envelope.method, handler, this.#instance, args, envelope.to)
          : this.#callAround(around, handler, envelope);
      if (isThenable(result)) {
        this.#awaitHandler(envelope, args, result);
        return;
      }
    } catch (error) {
      this.#threw(envelope, args, error);
      return;
    }
    this.#returned(envelope, result);
  }

  /** The handler may be run after an `await`, and is shown as running all the same. */
  #callAround(around: Around, handler: Handler, { method, args, to }: Envelope): unknown {
    const run: Handler = (...given) => this.call(method, handler, this.#instance, given, to);
    return around.call(this.#instance!, run, args as unknown[], false);
  }

  #awaitHandler(envelope: Envelope, args: unknown[], result: PromiseLike<unknown>): void {
    const onValue = (value: unknown): void => {
      this.#returned(envelope, value);
      this.owner.reconsider();
    };
    const onError = (error: unknown): void => {
      this.#threw(envelope, args, error);
      this.owner.reconsider();
    };
    this.await(envelope.method, result, onValue, onError);
    envelope.since = this.awaitingSince;
  }

  #returned(envelope: Envelope, result: unknown): void {
    this.envelope = undefined;
    this.#agenda?.handled();
    if (envelope.terms === undefined) this.#answer(envelope, result);
    else this.#returnedOnTerms(envelope, envelope.terms, result);
  }

  #returnedOnTerms(envelope: Envelope, terms: Terms, result: unknown): void {
    terms.onHandled?.();
    if (terms.window > 0) this.agenda.stream(envelope, result);
    else this.#answer(envelope, result);
  }

  #answer(envelope: Envelope, result: unknown): void {
    if (result instanceof Detached) this.owner.detached(envelope, Detached.promiseOf(result));
    else envelope.resolve(result);
  }

  #threw(envelope: Envelope, args: unknown[], error: unknown): void {
    this.envelope = undefined;
    this.#agenda?.handled();
    envelope.terms?.onHandled?.({ error });
    // The parent is told first, so that a parent that asked cannot retry before it has decided.
    if (error instanceof Rejection) this.owner.venue.reports.rejection(envelope, error);
    else this.owner.handlerFailed(error, { method: envelope.method.name, args });
    envelope.reject(error);
  }

  /** Runs `decide` with the instance's strategy. */
  consult<T>(decide: (strategy: SupervisorStrategy) => T): T {
    const consult = (): T => {
      const strategy = this.#hooks?.supervisorStrategy ?? DEFAULT_STRATEGY;
      if (strategy instanceof SupervisorStrategy) return decide(strategy);
      throw new TypeError('supervisorStrategy must be made by oneForOne, allForOne or restForOne');
    };
    return this.callHook(DECIDING, consult, undefined, NO_ARGS);
  }

  /** Aborts `ctx.signal`, waits for the handler or start hook that is in progress, and ends the streams. */
  windDown(): Promise<void> | undefined {
    this.#abort();
    const finishStreams = this.#agenda?.close();
    const handlerEnded = this.work && this.outwait();
    if (finishStreams === undefined) return handlerEnded;
    return Promise.resolve(handlerEnded).then(() =>
      this.status === 'dropped' ? undefined : this.runHook(POST_STOP, finishStreams),
    );
  }

  async preRestart(error: unknown, message: Message | undefined): Promise<void> {
    const preRestart = async (): Promise<void> => {
      try {
        await this.#hooks?.preRestart(error, message);
      } finally {
        // The hook may have called `super.preRestart()` without awaiting it.
        await stepDowns.get(this)?.done;
      }
    };
    await this.runHook(PRE_RESTART, preRestart);
  }

  stepDown(): Promise<void> {
    if (!stepDowns.has(this)) {
      const childrenStopped = this.owner.stopChildrenForRestart();
      const done = childrenStopped
        .then(() =>
          this.status === 'started'
            ? this.callHook(POST_STOP, this.#hooks!.postStop, this.#instance, NO_ARGS)
            : undefined,
        )
        .then(
          () => {},
          (error) => this.logHookFailure(POST_STOP, error),
        );
      stepDowns.set(this, { childrenStopped, done });
    }
    return stepDowns.get(this)!.done;
  }

  postStop(): Promise<void> | undefined {
    const hooks = this.#hooks;
    return hooks?.postStop === DEFAULT_HOOKS.postStop ? undefined : this.runHook(POST_STOP, () => hooks?.postStop());
  }

  end(): void {
    if (this.status !== 'dropped') this.status = 'ended';
    this.#context?.close();
  }

  /** Gives up on whatever is in progress. */
  override drop(): void {
    super.drop();
    this.#context?.close();
    this.#agenda?.close();
  }

  /** An exposed object has no hooks. */
  get #hooks(): Hooks | undefined {
    return this.#instance instanceof Actor ? (this.#instance as object as Hooks) : undefined;
  }

  protected override get childrenStopped(): Promise<void> | undefined {
    return stepDowns.get(this)?.childrenStopped;
  }

  #abort(): void {
    if (this.#ending instanceof AbortController) this.#ending.abort();
    else this.#ending = 'begun';
  }
}

function runStartHook(hooks: Hooks, restart: Cause | undefined): unknown {
  return restart === undefined ? hooks.preStart() : hooks.postRestart(restart.error);
}
