import { CorecastError, Rejection } from '../errors.js';
import { Actor } from './actor.js';
import { type Method, UNNUMBERED } from './method.js';
import { RESERVED_NAMES } from './ref.js';

export type Handler = (...args: unknown[]) => unknown;

export interface Handlers {
  get(method: Method): Handler | 'rejected' | undefined;
}

const NEVER_MESSAGES = new Set<string>([...RESERVED_NAMES, ...Object.getOwnPropertyNames(Object.prototype)]);

class MethodTable implements Handlers {
  readonly #byName: ReadonlyMap<string, Handler>;
  /** Those that have been called. */
  readonly #byId: (Handler | undefined)[] = [];

  constructor(object: object) {
    this.#byName = new Map(declaredMethods(object));
  }

  get(method: Method): Handler | undefined {
    return (method.id < this.#byId.length ? this.#byId[method.id] : undefined) ?? this.#find(method);
  }

  #find({ id, name }: Method): Handler | undefined {
    const handler = this.#byName.get(name);
    if (handler === undefined || id === UNNUMBERED) return handler;
    while (this.#byId.length <= id) this.#byId.push(undefined);
    this.#byId[id] = handler;
    return handler;
  }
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
  for (let level = object; isProgramLevel(level); level = Object.getPrototypeOf(level)) {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(level))) {
      if (!seen.has(name) && typeof value === 'function') yield [name, value];
      seen.add(name);
    }
  }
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
