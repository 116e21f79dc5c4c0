/** What the compiler can tell about how a type and its members were declared. */

export type AnyFunction = (...args: never[]) => unknown;

/** Whether `T` is the type of an object literal or of a `type` declaration, and not an interface or a class. */
export type IsLiteral<T> = T extends Record<string, unknown> ? true : false;

export type HasPrivateMembers<T> = Pick<T, keyof T> extends T ? false : true;

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;

export type IsReadonly<T, K extends keyof T> = Same<Pick<T, K>, Readonly<Pick<T, K>>>;

/**
 * Assignable to any method, whose parameters are compared in both directions, but to no other function that has a
 * parameter. The further signatures are for methods that are type guards.
 */
interface NarrowestMethod {
  (...args: never): never;
  (first: never): first is never;
  (first: never, second: never): second is never;
}

interface NarrowestGuard {
  guard(...args: never): this is never;
}

/**
 * False for a member that is certainly a field or a getter: it is optional or read-only, or its parameters are checked
 * as a function's are. A plain field whose function has no parameters looks exactly like a method.
 */
export type MayBeMethod<T, K extends keyof T> = [T[K]] extends [AnyFunction]
  ? IsReadonly<T, K> extends true
    ? false
    : NarrowestMethod & NarrowestGuard['guard'] extends T[K]
      ? true
      : false
  : false;
