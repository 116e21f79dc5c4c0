/**
 * Which values the compiler lets into a message. `Contents` lists the kinds of value in a type that are not plain data,
 * and `Without` puts a `Refused` in place of some kinds. What a type does not show is left to the codec.
 */
import type { Transferable } from '@corecast/wire';
import type { HasPrivateMembers, IsLiteral, MayBeMethod } from './members.js';

declare const REFUSED: unique symbol;

/** No value has this type. The compiler prints the reason in its error. */
export interface Refused<_Reason extends string> {
  readonly [REFUSED]: true;
}

/**
 * `None` if `Found` is `never`, and otherwise `Some`. A conditional type would
 * accept nothing while `Found` depends on a type parameter. This is `None` then, so that generic code compiles.
 */
export type IfNone<Found, None, Some> = ({ [none: string]: None } & { some: Some })[[Found] extends [never]
  ? string
  : 'some'];

export interface Reasons {
  function: 'A function cannot be sent. Send data, or a ref from expose({ method })';
  symbol: 'A symbol cannot be sent. Send a string';
  promise: 'A promise cannot be sent. Await it first';
  iterator: 'A generator or a Node stream cannot be sent. Send an array, or use ref.stream';
  signal: 'An AbortSignal cannot be sent. Use ref.with({ signal })';
  ref: 'A ref cannot be stored. Store the id of its entity, or its path';
  instance: 'An instance of a class cannot be stored. Store plain data';
  methods: 'An object with methods cannot be stored. Store plain data';
}

type Kind = keyof Reasons;

export type Unsendable = 'function' | 'symbol' | 'promise' | 'iterator' | 'signal';

export type Unstorable = Kind;

type Data = string | number | boolean | bigint | null | undefined | Date | Uint8Array;

/** With the DOM's types loaded, the global `MessagePort` is not Node's. */
type BuiltIn = ArrayBufferView | RegExp | URL | Blob | Transferable | InstanceType<typeof MessagePort>;

/** Comparing with `Ref` itself would look into every method of the ref's actor. */
type RefKey = 'tell' | 'ask' | 'push' | 'stream' | 'path';

/** The kind of a type that is not looked into, or `container`. A class with private members says how it travels. */
type KindOf<T> = T extends Data
  ? 'data'
  : T extends symbol
    ? 'symbol'
    : T extends CallableFunction | NewableFunction
      ? 'function'
      : T extends readonly unknown[] | ReadonlyMap<unknown, unknown> | ReadonlySet<unknown>
        ? 'container'
        : RefKey extends keyof T
          ? 'ref'
          : T extends BuiltIn
            ? 'instance'
            : T extends Promise<unknown>
              ? 'promise'
              : T extends AsyncIterable<unknown> | Generator<unknown, unknown, never>
                ? 'iterator'
                : T extends AbortSignal
                  ? 'signal'
                  : HasPrivateMembers<T> extends true
                    ? 'instance'
                    : 'container';

/** One element for each level that has been entered. The limit ends the descent into a recursive type. */
type Depth = readonly 0[];
type MaxDepth = 5;

/** A method of a class stays on its prototype, but one of an object literal is a field. */
type IsInherited<T, K extends keyof T> = IsLiteral<T> extends true ? false : MayBeMethod<T, K>;

/** The kinds of value that a `T` may be or hold. `methods` is a class or an interface, which look alike. */
export type Contents<T, D extends Depth = []> = unknown extends T
  ? never
  : D['length'] extends MaxDepth
    ? never
    : T extends unknown
      ? KindOf<T> extends 'container'
        ? ContentsOfMembers<T, [...D, 0]>
        : Extract<KindOf<T>, Kind>
      : never;

/** Symbol keys are passed over, since in a type they are mostly brands. */
type ContentsOfMembers<T, D extends Depth> = T extends readonly (infer Item)[]
  ? Contents<Item, D>
  : T extends ReadonlyMap<infer Key, infer Value>
    ? Contents<Key, D> | Contents<Value, D>
    : T extends ReadonlySet<infer Item>
      ? Contents<Item, D>
      : ContentsOfFields<T, Exclude<keyof T, symbol>, D>;

type ContentsOfFields<T, K extends keyof T, D extends Depth> = K extends unknown
  ? unknown extends T[K]
    ? never
    : IsInherited<T, K> extends true
      ? 'methods'
      : Contents<T[K], D>
  : never;

/** `T` itself if it holds none of these kinds. Otherwise each is refused where it stands, so an optional one may be left out. */
export type Without<T, Kinds extends Kind, D extends Depth = []> = IfNone<
  Contents<T, D> & Kinds,
  T,
  Replaced<T, Kinds, D>
>;

type Replaced<T, Kinds extends Kind, D extends Depth> = T extends unknown
  ? [Contents<T, D> & Kinds] extends [never]
    ? T
    : KindOf<T> extends 'container'
      ? ReplacedMembers<T, Kinds, [...D, 0]>
      : Refused<Reasons[KindOf<T> & Kinds]>
  : never;

type ReplacedMembers<T, Kinds extends Kind, D extends Depth> = T extends readonly unknown[]
  ? { [K in keyof T]: Without<T[K], Kinds, D> }
  : T extends ReadonlyMap<infer Key, infer Value>
    ? ReadonlyMap<Without<Key, Kinds, D>, Without<Value, Kinds, D>>
    : T extends ReadonlySet<infer Item>
      ? ReadonlySet<Without<Item, Kinds, D>>
      : { [K in keyof T]: K extends symbol ? T[K] : ReplacedField<T, K, Kinds, D> };

type ReplacedField<T, K extends keyof T, Kinds extends Kind, D extends Depth> =
  IsInherited<T, K> extends true
    ? 'methods' extends Kinds
      ? Refused<Reasons['methods']>
      : T[K]
    : Without<T[K], Kinds, D>;

export type ArgsWithout<Args extends readonly unknown[], Kinds extends Kind> = {
  [K in keyof Args]: Without<Args[K], Kinds>;
};

/** A `T` that can be sent in a message. */
export type Sendable<T> = Without<T, Unsendable>;

export type SendableArgs<Args extends readonly unknown[]> = ArgsWithout<Args, Unsendable>;
