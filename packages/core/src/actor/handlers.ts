import { CorecastError, Rejection } from '../errors.js';
import { Actor, isWrapped, NEEDS_INSTANCE, wrappedMethod } from './actor.js';
import { type Method, UNNUMBERED } from './method.js';
import { RESERVED_NAMES } from './ref.js';

export type Handler = (...args: unknown[]) => unknown;

/** Runs a handler or a start hook on behalf of a base class, which may act before and after it. */
export type Around = (this: object, run: Handler, args: unknown[], starts: false | 'first' | 'again') => unknown;

/** A base class of corecast's own, between `Actor` and the program's class. */
export interface Base {
  /** Besides its methods, these are no messages, whichever class declares them. */
  readonly hooks: readonly string[];
  readonly around?: Around;
}

const bases = new WeakMap<object, Base>();

export function declareBase(type: { readonly prototype: object }, base: Base): void {
  bases.set(type.prototype, base);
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
  /** Those that have been called. */
  readonly #byId: (Handler | undefined)[] = [];

  constructor(object: object) {
    this.around = [...levelsOf(object)].map((level) => bases.get(level)?.around).find(Boolean);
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

const byPrototype = new WeakMap<object, Handlers>();

/** The methods that an object and its prototypes declare, short of corecast's and JavaScript's own. No getter is run. */
export function handlersOf(object: object): Handlers {
  let handlers = byPrototype.get(object);
  if (handlers === undefined) {
    handlers = new MethodTable(object);
    byPrototype.set(object, handlers);
  }
  return handlers;
}

/** Has an actor class take messages of any name, as a test's probe does. */
export function handleAnyMethod(type: { readonly prototype: object }, handlerFor: (name: string) => Handler): void {
  byPrototype.set(type.prototype, { get: ({ name }) => (NEVER_MESSAGES.has(name) ? undefined : handlerFor(name)) });
}

function* declaredMethods(object: object): Generator<[string, Handler]> {
  const seen = new Set(NEVER_MESSAGES);
  for (const level of levelsOf(object)) {
    const base = bases.get(level);
    if (base !== undefined) for (const name of [...base.hooks, ...Object.getOwnPropertyNames(level)]) seen.add(name);
  }
  for (const level of levelsOf(object)) {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(level))) {
      if (!seen.has(name) && typeof value === 'function') yield [name, value];
      seen.add(name);
    }
  }
}

function* levelsOf(object: object): Generator<object> {
  for (let level = object; isProgramLevel(level); level = Object.getPrototypeOf(level)) yield level;
}

function isProgramLevel(level: object | null): boolean {
  return level !== null && level !== Actor.prototype && level !== Object.prototype && level !== Function.prototype;
}

/** Why a message has no handler. */
export function refusal(path: string, instance: object, name: string, found: 'rejected' | undefined): Error {
  if (found === 'rejected') return new Rejection(`${path} does not take ${name}() now`, { details: { method: name } });
  const isField =
    !NEVER_MESSAGES.has(name) && typeof Object.getOwnPropertyDescriptor(instance, name)?.value === 'function';
  const hint = isField ? ': it is a field, and only methods are messages' : '';
  return new CorecastError('UNKNOWN_METHOD', `${path} has no message ${JSON.stringify(name)}${hint}`);
}
