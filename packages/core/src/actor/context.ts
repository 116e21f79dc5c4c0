/** The API that an actor and a system share, and what an actor has besides. */
import type { Config } from '@corecast/hocon';
import type { EventStream } from './events.js';
import type { Log } from './log.js';
import type { Detached, Ref, SendableArgs } from './ref.js';
import type { Resource } from './resource.js';
import type { SpawnArgs, Spawnable, SpawnedBy } from './spawnable.js';

export interface SpawnOptions {
  /** Unique among the parent's children. Left out, one is generated. */
  readonly name?: string | undefined;
  /** A dispatcher's id. A deployment in the config overrides it. */
  readonly dispatcher?: string | undefined;
  /** A mailbox's id. A deployment in the config overrides it. */
  readonly mailbox?: string | undefined;
  /** Places the actor on the thread of this one. */
  readonly near?: Ref | undefined;
}

export interface PoolOptions extends SpawnOptions {
  /** The number of routees. Left out, the dispatcher's number of threads. */
  readonly size?: number | undefined;
  /** How messages are shared out. Name it if the program depends on which routee gets which. */
  readonly router?: 'round-robin' | undefined;
}

export interface StopOptions {
  /** Lets the actor first handle the messages that the caller has sent it. */
  readonly drain?: boolean | undefined;
}

/** `args` is required exactly when the constructor has required parameters. */
export type OptionsWithArgs<Options, Args extends readonly unknown[]> = [] extends Args
  ? [options?: Options & { readonly args?: Readonly<SendableArgs<Args>> }]
  : [options: Options & { readonly args: Readonly<SendableArgs<Args>> }];

export interface ActorScope {
  /** Creates a child. The ref works at once; its messages wait until the actor has started. */
  spawn<C extends Spawnable>(type: C, ...options: OptionsWithArgs<SpawnOptions, SpawnArgs<C>>): Ref<SpawnedBy<C>>;
  /** Creates several actors of one class, spread over the dispatcher's threads, behind one ref. */
  pool<C extends Spawnable>(type: C, ...options: OptionsWithArgs<PoolOptions, SpawnArgs<C>>): Ref<SpawnedBy<C>>;
  /** Makes an object that cannot move, closures and sockets included, an actor on the calling thread. */
  expose<P extends object>(object: P, options?: Pick<SpawnOptions, 'name'>): Ref<P>;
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
  /** With no ref, stops this actor. Stopping oneself or an ancestor resolves at once. */
  stop(ref?: Ref, options?: StopOptions): Promise<void>;
  /** This thread's value of the resource, created on first use. */
  use<T>(resource: Resource<T>): Promise<T>;
  /** Asks for one call of `onTerminated` when the actor has stopped. Returns the ref. */
  watch<R extends Ref>(ref: R): R;
  unwatch(ref: Ref): void;
  /** Return this from a method to free the mailbox now, and to answer the asker when the promise settles. */
  detach<T>(promise: PromiseLike<T>): Detached<T>;
}
