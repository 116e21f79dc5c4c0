/** The type of a ref, worked out from the methods of a class or an interface. */
import type { Inputs, MapOptions } from './map-options.js';
import type { AnyFunction, IsReadonly, MayBeMethod } from './members.js';
import type { SendOptions } from './send-options.js';
import type {
  ArgsWithout,
  Contents,
  IfNone,
  Reasons,
  Refused,
  Sendable,
  SendableArgs,
  Unsendable,
  Unstorable,
} from './sendable.js';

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

/** Exists only as a type. It marks an actor, whose fields are not messages, though those of an exposed object are. */
export declare const IS_ACTOR: unique symbol;

type ReservedName = (typeof RESERVED_NAMES)[number] | keyof typeof Object.prototype;

/** It must not look at what a method returns, since that may be inferred from a call on `ctx.self`. */
export type MessageName<P, K extends keyof P> = K extends ReservedName | symbol | P[typeof HOOKS & keyof P]
  ? never
  : NonNullable<P[K]> extends AnyFunction
    ? K
    : never;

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

/** In a `Readonly<…>` of an actor, the methods too look like fields. */
type ShowsFields<P> = typeof IS_ACTOR extends keyof P
  ? IsReadonly<P, typeof IS_ACTOR & keyof P> extends true
    ? false
    : true
  : false;

// Each of these gives the reason why a call is refused, or `never`.

type FieldProblem<P, K extends keyof P> =
  ShowsFields<P> extends true
    ? MayBeMethod<P, K> extends true
      ? never
      : 'This is a field or a getter, and only methods are messages. Make it a method'
    : never;

type UseStream = 'This is an async generator, which runs only when it is read. Use ref.stream';

type GeneratorProblem<Result> = unknown extends Result
  ? never
  : Result extends AsyncIterableIterator<unknown>
    ? UseStream
    : never;

type ValueProblem<Value> = `In the reply: ${Reasons[Contents<Value> & Unsendable]}`;

type ReplyProblem<Result> = [GeneratorProblem<Result>] extends [never]
  ? ValueProblem<Reply<Awaited<Result>>>
  : UseStream;

/**
 * A function that a call may be refused on. The refusal is the type of its `this`, which the compiler prints, and which
 * does not change what the ref is assignable to.
 */
type Stub<Problem extends string, Args extends readonly unknown[], Returns> = IfNone<
  Problem,
  IfNone<Contents<Args> & 'methods', (...args: Args) => Returns, CheckedAtCall<Args, Returns>>,
  (this: Refused<Problem>, ...args: Args) => Returns
>;

// biome-ignore lint/suspicious/noExplicitAny: only `any` compares as a missing `this` does
type ThisFor<Problem extends string> = IfNone<Problem, any, Refused<Problem>>;

/** A parameter with methods may be given an instance of a class, which travels, or an object literal, which does not. */
type CheckedAtCall<Args extends readonly unknown[], Returns> = <Given extends Args>(
  this: ThisFor<Reasons[Contents<Given> & 'function']>,
  ...args: Given
) => Returns;

type OneWay<P, K extends keyof P, Kinds extends Unstorable, Returns> =
  NonNullable<P[K]> extends (...args: infer Args) => infer Result
    ? Stub<FieldProblem<P, K> | GeneratorProblem<Result>, ArgsWithout<Args, Kinds>, Returns>
    : never;

export type Tell<P> = { readonly [K in keyof P as MessageName<P, K>]-?: OneWay<P, K, Unsendable, void> };

/** As `Tell`, for a message that is stored until it is delivered. */
export type StoredTell<P> = { readonly [K in keyof P as MessageName<P, K>]-?: OneWay<P, K, Unstorable, void> };

export type Push<P> = { readonly [K in keyof P as MessageName<P, K>]-?: OneWay<P, K, Unsendable, Promise<void>> };

export type Ask<P> = {
  readonly [K in keyof P as MessageName<P, K>]-?: NonNullable<P[K]> extends (...args: infer Args) => infer Result
    ? Stub<FieldProblem<P, K> | ReplyProblem<Result>, SendableArgs<Args>, Promise<Reply<Awaited<Result>>>>
    : never;
};

type Streaming = (...args: never[]) => AsyncIterable<unknown> | PromiseLike<AsyncIterable<unknown>>;

type ItemOf<Result> = Result extends AsyncIterable<infer Item> ? Item : never;

export type Stream<P> = {
  readonly [K in keyof P as NonNullable<P[K]> extends Streaming ? MessageName<P, K> : never]-?: NonNullable<
    P[K]
  > extends (...args: infer Args) => infer Result
    ? Stub<
        FieldProblem<P, K> | ValueProblem<ItemOf<Awaited<Result>>>,
        SendableArgs<Args>,
        AsyncGenerator<ItemOf<Awaited<Result>>, void, undefined>
      >
    : never;
};

/** `args` may be left out only if the method needs nothing but its input. */
type MapArgs<Rest extends unknown[], Options> = [] extends Rest
  ? [options?: Options & { readonly args?: Readonly<SendableArgs<Rest>> | undefined }]
  : [options: Options & { readonly args: Readonly<SendableArgs<Rest>> }];

type MapOptionsWith<Settle> = Omit<MapOptions, 'args' | 'settle'> & Settle;

interface MapMethod<This, Input, Rest extends unknown[], Value> {
  (
    this: This,
    inputs: Inputs<Sendable<Input>>,
    ...options: MapArgs<Rest, MapOptionsWith<{ readonly settle?: false | undefined }>>
  ): AsyncGenerator<Value, void, undefined>;
  (
    this: This,
    inputs: Inputs<Sendable<Input>>,
    ...options: MapArgs<Rest, MapOptionsWith<{ readonly settle: true }>>
  ): AsyncGenerator<PromiseSettledResult<Value>, void, undefined>;
  (
    this: This,
    inputs: Inputs<Sendable<Input>>,
    ...options: MapArgs<Rest, MapOptionsWith<{ readonly settle?: boolean | undefined }>>
  ): AsyncGenerator<Value | PromiseSettledResult<Value>, void, undefined>;
}

export type MapVerb<P> = {
  readonly [K in keyof P as MessageName<P, K>]-?: NonNullable<P[K]> extends (
    input: infer Input,
    ...rest: infer Rest
  ) => infer Result
    ? MapMethod<ThisFor<FieldProblem<P, K> | ReplyProblem<Result>>, Input, Rest, Reply<Awaited<Result>>>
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
