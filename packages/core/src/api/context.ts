/** The API that an actor and a system share, and what an actor has besides. */

import type { Config } from '@corecast/hocon';
import type { EventStream } from './events.js';
import type { Log } from './log.js';
import type { Detached, MessageName, Ref, Tell } from './ref.js';
import type { Resource } from './resource.js';
import type { Sendable, SendableArgs } from './sendable.js';
import type { SpawnArgs, Spawnable, SpawnedBy } from './spawnable.js';

export interface SpawnOptions {
  /** Unique among the parent's children. Left out, one is generated. */
  readonly name?: string | undefined;
  /** A dispatcher's id, or `'..'` for the parent's. A deployment in the config overrides it. */
  readonly dispatcher?: string | undefined;
  /** A mailbox's id. A deployment in the config overrides it. */
  readonly mailbox?: string | undefined;
  /** Places the actor on the thread of this one. */
  readonly near?: Ref | undefined;
}

/** For the actors that serve many callers: a pool's routees, and an exposed object. */
export interface CallOptions {
  /** How many async calls each routee, or the object, has in progress. Left out, 1. It may be `Infinity`. */
  readonly concurrency?: number | undefined;
  /**
   * What a throw does besides rejecting its call. Left out, it is a failure, unless the pool is one of functions or
   * `concurrency` is above 1.
   */
  readonly onError?: 'restart' | 'reject' | undefined;
}

export interface ExposeOptions extends Pick<SpawnOptions, 'name'>, CallOptions {}

/** The `Self` of an actor that gives none. It has no messages, and the compiler prints the advice in its errors. */
// biome-ignore lint/suspicious/noEmptyInterface: errors would not show the argument of a type alias
export interface MissingSelf<
  _Advice = 'Give the class as the last type argument of its base: class Cart extends Actor<Cart>',
> {}

/** For each method, what is to happen in its place. */
export type Overlay<Self> = MissingSelf extends Self
  ? Readonly<Record<string, 'stash' | 'reject' | ((...args: never[]) => unknown)>>
  : { readonly [K in keyof Self as MessageName<Self, K>]?: 'stash' | 'reject' | Replacement<Self[K]> };

type Replacement<Method> = Method extends (...args: infer Args) => infer Result
  ? (...args: Args) => Awaited<Result> | PromiseLike<Awaited<Result>>
  : never;

export type TimerKey = string | number | symbol;

/** Setting a key again replaces its timer. All timers end when the actor stops or restarts. */
export interface Timers<Self> {
  /** `once('retry', 500).connect()` sends the message once, after that many milliseconds. */
  once(key: TimerKey, ms: number): Tell<Self>;
  /** Counts from the end of the last tick's handling; or, with `fixedRate`, from the start, skipping missed ticks. */
  every(key: TimerKey, ms: number, options?: { readonly fixedRate?: boolean | undefined }): Tell<Self>;
  /** No tick is handled after this, even one that is queued. */
  cancel(key: TimerKey): void;
}

export interface StopOptions {
  /** Lets the actor first handle the messages that the caller has sent it. */
  readonly drain?: boolean | undefined;
}

/** `args` is required exactly when the constructor has required parameters. */
export type OptionsWithArgs<Options, Args extends readonly unknown[]> = [] extends Args
  ? [options?: Options & { readonly args?: Readonly<SendableArgs<Args>> }]
  : [options: Options & { readonly args: Readonly<SendableArgs<Args>> }];

/** Extensions add their own methods to this interface. */
export interface ActorScope {
  /** Creates a child. The ref works at once; its messages wait until the actor has started. */
  spawn<C extends Spawnable>(type: C, ...options: OptionsWithArgs<SpawnOptions, SpawnArgs<C>>): Ref<SpawnedBy<C>>;
  /** Makes an object that cannot move, closures and sockets included, an actor on the calling thread. */
  expose<P extends object>(object: P, options?: ExposeOptions): Ref<P>;
  /** Resolves once the actor, or every routee, has started. Rejects with `ActorInitError` if one could not. */
  ready(ref: Ref): Promise<void>;
  /** Finds the actor at a path such as `/user/a/b`, or at one relative to this scope, such as `a/b` or `../c`. */
  resolve<P = unknown>(path: string): Promise<Ref<P> | undefined>;
  /** Resolves once the actor and its descendants have stopped. */
  stop(ref: Ref, options?: StopOptions): Promise<void>;
  readonly events: EventStream;

  readonly config: Config;
}

export interface ActorContext<Self = unknown> extends ActorScope {
  readonly self: Ref<Self>;
  readonly parent: Ref;
  /** In the order of spawning. */
  readonly children: readonly Ref[];
  /** Writes to the system's logger, with the actor's path. */
  readonly log: Log;
  /** Aborts when this instance begins to stop or restart. */
  readonly signal: AbortSignal;
  /** Aborts when the asker of the current message gives up. */
  readonly messageSignal: AbortSignal;
  /** Throws once that asker has given up or the actor is being stopped, even in a loop that never yields. It is no failure. */
  throwIfCancelled(): void;
  /** Shows that the handler does not hang, and sends the value to that asker's `onProgress` if it has one. */
  progress<T>(value: T & Sendable<T>): void;
  /** Milliseconds since 1970, by the test kit's clock where there is one. */
  now(): number;
  /** With no ref, stops this actor. Stopping oneself or an ancestor resolves at once. */
  stop(ref?: Ref, options?: StopOptions): Promise<void>;
  /** This thread's value of the resource, created on first use. */
  use<T>(resource: Resource<T>): Promise<T>;
  /** Asks for one call of `onTerminated` when the actor has stopped. Returns the ref. */
  watch<R extends Ref>(ref: R): R;
  unwatch(ref: Ref): void;
  /** Return this from a method to free the mailbox now, and to answer the asker when the promise settles. */
  detach<T>(promise: PromiseLike<T>): Detached<T>;
  /** Runs a callback, in turn with the messages, when the promise settles. With no `onError`, a rejection is a failure. */
  pipe<T>(promise: PromiseLike<T>, onValue: (value: T) => unknown, onError?: (error: unknown) => unknown): void;
  /** Overlays the class's methods until the next `become`. `become({})` removes the overlay. */
  become(overlay: Overlay<Self>): void;
  readonly timers: Timers<Self>;
  /** Has `onReceiveTimeout` run whenever no message has come for this long. `Infinity` turns that off. */
  setReceiveTimeout(ms: number): void;
}
