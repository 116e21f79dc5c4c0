import { Actor, isWrapped, NEEDS_INSTANCE, wrappedMethod } from '../api/actor.js';
import { RESERVED_NAMES } from '../api/ref.js';
import { CorecastError, Rejection } from '../base/errors.js';
import { type Method, UNNUMBERED } from '../protocol/method.js';

export type Handler = (...args: unknown[]) => unknown;

/** Runs a handler or a start hook on behalf of a base class, which may act before and after it. */
export type Around = (this: object, run: Handler, args: unknown[], starts: false | 'first' | 'again') => unknown;

/** A base class of corecast's own, between `Actor` and the program's class. */
export interface BaseClass {
  /** Like the base class's own methods, these are not messages, whichever subclass declares them. */
  readonly hooks: readonly string[];
  /** Methods of the base class that become messages where a subclass declares them. */
  readonly overridable?: readonly string[];
  readonly around?: Around;
}

const baseClasses = new WeakMap<object, BaseClass>();

export function declareBase(type: { readonly prototype: object }, base: BaseClass): void {
  baseClasses.set(type.prototype, base);
  Object.defineProperty(type.prototype, NEEDS_INSTANCE, { value: true });
}

export interface Handlers {
  readonly around?: Around | undefined;
  get(method: Method): Handler | 'rejected' | undefined;
}

const NEVER_MESSAGES = new Set<string>([...RESERVED_NAMES, ...Object.getOwnPropertyNames(Object.prototype)]);

class MethodTable implements Handlers {
  readonly around: Around | undefined;
  readonly #object: object;
  readonly #byName: ReadonlyMap<string, Handler>;
  /** Caches the handlers that have been called, by the id of their method. */
  readonly #byId: (Handler | undefined)[] = [];

  constructor(object: object) {
    this.around = [...prototypeChain(object)].map((level) => baseClasses.get(level)?.around).find(Boolean);
    this.#object = object;
    this.#byName = new Map(declaredMethods(object));
  }

  get(method: Method): Handler | undefined {
    return (method.id < this.#byId.length ? this.#byId[method.id] : undefined) ?? this.#find(method);
  }

  #find({ id, name }: Method): Handler | undefined {
    const handler = isWrapped(this.#object) && this.#byName.has(name) ? throughWrapper(name) : this.#byName.get(name);
    if (handler === undefined || id === UNNUMBERED) return handler;
    while (this.#byId.length <= id) this.#byId.push(undefined);
    this.#byId[id] = handler;
    return handler;
  }
}

function throughWrapper(name: string): Handler {
  return function (this: object, ...args) {
    return wrappedMethod(this, name).apply(this, args);
  };
}

const handlersByPrototype = new WeakMap<object, Handlers>();

/** The methods that an object and its prototypes declare, except corecast's and JavaScript's. No getter is run. */
export function handlersOf(object: object): Handlers {
  let handlers = handlersByPrototype.get(object);
  if (handlers === undefined) {
    handlers = new MethodTable(object);
    handlersByPrototype.set(object, handlers);
  }
  return handlers;
}

/** Makes an actor class accept messages of any name, as a test's probe does. */
export function handleAnyMethod(type: { readonly prototype: object }, handlerFor: (name: string) => Handler): void {
  handlersByPrototype.set(type.prototype, {
    get: ({ name }) => (NEVER_MESSAGES.has(name) ? undefined : handlerFor(name)),
  });
}

function* declaredMethods(object: object): Generator<[string, Handler]> {
  const seen = new Set(NEVER_MESSAGES);
  for (const level of prototypeChain(object)) {
    const base = baseClasses.get(level);
    if (base === undefined) continue;
    for (const name of [...base.hooks, ...Object.getOwnPropertyNames(level)]) {
      if (!base.overridable?.includes(name)) seen.add(name);
    }
  }
  for (const level of prototypeChain(object)) {
    if (baseClasses.has(level)) continue;
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(level))) {
      if (!seen.has(name) && typeof value === 'function') yield [name, value];
      seen.add(name);
    }
  }
}

const CHAIN_ENDS: unknown[] = [null, Actor.prototype, Object.prototype, Function.prototype];

/** The object and its prototypes, up to but not including those of `Actor` and of JavaScript. */
function* prototypeChain(object: object): Generator<object> {
  for (let level = object; !CHAIN_ENDS.includes(level); level = Object.getPrototypeOf(level)) yield level;
}

/** The error for a message that has no handler. */
export function noHandlerError(path: string, instance: object, name: string, found: 'rejected' | undefined): Error {
  if (found === 'rejected') return new Rejection(`${path} does not take ${name}() now`, { details: { method: name } });
  const isField =
    !NEVER_MESSAGES.has(name) && typeof Object.getOwnPropertyDescriptor(instance, name)?.value === 'function';
  const hint = isField ? ': it is a field, and only methods are messages' : '';
  return new CorecastError('UNKNOWN_METHOD', `${path} has no message ${JSON.stringify(name)}${hint}`);
}
