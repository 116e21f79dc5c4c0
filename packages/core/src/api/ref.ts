/** The type of a ref, worked out from the methods of a class or an interface. */
import type { Inputs, MapOptions } from './map-options.js';
import type { SendOptions } from './send-options.js';

/** Names that are never messages. */
export const RESERVED_NAMES = [
  'then',
  'toJSON',
  'asymmetricMatch',
  'ctx',
  'supervisorStrategy',
  'preStart',
  'postStop',
  'preRestart',
  'postRestart',
  'onTerminated',
  'onReceiveTimeout',
] as const;

/** Exists only as a type. Under this key a base class lists its hooks, which are not messages even if public. */
export declare const HOOKS: unique symbol;

type ReservedName = (typeof RESERVED_NAMES)[number] | keyof typeof Object.prototype;
type AnyFunction = (...args: never[]) => unknown;

export type MessageName<P, K extends keyof P> = K extends ReservedName | symbol | P[typeof HOOKS & keyof P]
  ? never
  : NonNullable<P[K]> extends AnyFunction
    ? K
    : never;

/**
 * `T` with `never` for the functions and symbols in it. It looks into arrays and object literal types, five levels deep
 * so that recursive types stay cheap. The methods of a class cannot be told from fields, so those are left to run time.
 */
export type Sendable<T, Depth extends 0[] = []> = T extends AnyFunction | symbol
  ? never
  : Depth['length'] extends 5
    ? T
    : T extends readonly unknown[] | Record<string, unknown>
      ? { [K in keyof T]: Sendable<T[K], [...Depth, 0]> }
      : T;

export type SendableArgs<Args extends readonly unknown[]> = { [K in keyof Args]: Sendable<Args[K]> };

/** What `ctx.detach` returns. The asker receives a `T`. */
export class Detached<T> {
  readonly #promise: PromiseLike<T>;

  /** @internal */
  constructor(promise: PromiseLike<T>) {
    this.#promise = promise;
  }

  static promiseOf<T>(detached: Detached<T>): PromiseLike<T> {
    return detached.#promise;
  }
}

type Reply<Result> = Result extends Detached<infer T> ? Awaited<T> : Result;

export type Tell<P> = {
  readonly [K in keyof P as MessageName<P, K>]-?: NonNullable<P[K]> extends (...args: infer Args) => unknown
    ? (...args: SendableArgs<Args>) => void
    : never;
};

export type Ask<P> = {
  readonly [K in keyof P as MessageName<P, K>]-?: NonNullable<P[K]> extends (...args: infer Args) => infer Result
    ? (...args: SendableArgs<Args>) => Promise<Reply<Awaited<Result>>>
    : never;
};

export type Push<P> = {
  readonly [K in keyof P as MessageName<P, K>]-?: NonNullable<P[K]> extends (...args: infer Args) => unknown
    ? (...args: SendableArgs<Args>) => Promise<void>
    : never;
};

type Streaming = (...args: never[]) => AsyncIterable<unknown> | PromiseLike<AsyncIterable<unknown>>;

type ItemOf<Result> = Result extends AsyncIterable<infer Item> ? Item : never;

export type Stream<P> = {
  readonly [K in keyof P as NonNullable<P[K]> extends Streaming ? MessageName<P, K> : never]-?: NonNullable<
    P[K]
  > extends (...args: infer Args) => infer Result
    ? (...args: SendableArgs<Args>) => AsyncGenerator<ItemOf<Awaited<Result>>, void, undefined>
    : never;
};

/** `args` may be left out only if the method needs nothing but its input. */
type MapArgs<Rest extends unknown[], Options> = [] extends Rest
  ? [options?: Options & { readonly args?: Readonly<SendableArgs<Rest>> | undefined }]
  : [options: Options & { readonly args: Readonly<SendableArgs<Rest>> }];

type MapOptionsWith<Settle> = Omit<MapOptions, 'args' | 'settle'> & Settle;

interface MapMethod<Input, Rest extends unknown[], Value> {
  (
    inputs: Inputs<Sendable<Input>>,
    ...options: MapArgs<Rest, MapOptionsWith<{ readonly settle?: false | undefined }>>
  ): AsyncGenerator<Value, void, undefined>;
  (
    inputs: Inputs<Sendable<Input>>,
    ...options: MapArgs<Rest, MapOptionsWith<{ readonly settle: true }>>
  ): AsyncGenerator<PromiseSettledResult<Value>, void, undefined>;
  (
    inputs: Inputs<Sendable<Input>>,
    ...options: MapArgs<Rest, MapOptionsWith<{ readonly settle?: boolean | undefined }>>
  ): AsyncGenerator<Value | PromiseSettledResult<Value>, void, undefined>;
}

export type MapVerb<P> = {
  readonly [K in keyof P as MessageName<P, K>]-?: NonNullable<P[K]> extends (
    input: infer Input,
    ...rest: infer Rest
  ) => infer Result
    ? MapMethod<Input, Rest, Reply<Awaited<Result>>>
    : never;
};

/** A handle on an actor, a pool or a group. It works on any thread of its system, and can be sent in a message. */
export interface Ref<P = unknown> {
  /** Sends a message, and does not wait. */
  readonly tell: Tell<P>;
  /** Sends a message, and resolves with what the method returns. */
  readonly ask: Ask<P>;
  /** Sends a message, and resolves once the mailbox has had room for it. */
  readonly push: Push<P>;
  /** Iterates over what an async generator method yields. */
  readonly stream: Stream<P>;
  /** Asks once for each input, several at a time, and iterates over the replies. */
  readonly map: MapVerb<P>;
  /** Such as `/user/importer/parser`. */
  readonly path: string;
  /** Equal for all refs to one actor, and for no other. */
  readonly id: string;
  /** A ref to the same actor whose messages use these options. The options stay behind if the ref is sent. */
  with(options: SendOptions): Ref<P>;
  /** Stops the actor, if this is the ref that `spawn`, `pool`, `group`, `tasks` or `expose` returned. */
  [Symbol.asyncDispose](): Promise<void>;
}
