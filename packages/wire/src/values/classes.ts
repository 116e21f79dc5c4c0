/** Which classes travel, and how their instances are taken apart and put together. */
import { adviceFor } from './advice.js';
import type { Class, SendingHost } from './host.js';
import { classOf, isBuiltIn, kindOf } from './kinds.js';
import { UNREADABLE } from './thrown.js';
import { Unsendable } from './unsendable.js';

/** A class with `static encode` and `static decode`. */
type SelfCoding = Class & { encode(instance: object): unknown; decode(data: unknown): unknown };

/** One of a message's classes, or the reason why it did not load. */
export type LoadedClass = Class | { readonly failure: unknown };

export interface SendableClass {
  readonly type: Class;
  readonly key: string;
}

export function isSelfCoding(type: Class): type is SelfCoding {
  const { encode, decode } = type as Partial<SelfCoding>;
  return typeof encode === 'function' && typeof decode === 'function';
}

/** The class of an instance, or a refusal that says what would let it travel. */
export function sendableClassOf(instance: object, host: SendingHost): SendableClass {
  const type = classOf(Object.getPrototypeOf(instance));
  if (type === undefined) throw new Unsendable(classlessRefusal(instance));
  const key = host.keyOf(type);
  if (key === undefined) throw new Unsendable(refusalReason(instance, type));
  if (!isSelfCoding(type)) {
    checkStateIsInFields(type);
    if (Object.getOwnPropertyNames(instance).length > Object.keys(instance).length) {
      throw needsCoding(type, 'has fields that are not enumerable');
    }
  }
  return { type, key };
}

/** Generators and iterators have no class. */
function classlessRefusal(instance: object): string {
  const advice = adviceFor(instance);
  if (advice === undefined) return 'an object that inherits from another object cannot be sent; send a plain object';
  return `this ${Reflect.get(instance, Symbol.toStringTag) ?? 'object'} cannot be sent; ${advice}`;
}

function refusalReason(instance: object, type: Class): string {
  if (type.name === 'Promise') return 'a promise cannot be sent; await it first';
  const otherwise = isBuiltIn(type) ? 'send plain data' : 'send plain data, or give the class its own `static module`';
  return `an instance of ${type.name || 'an anonymous class'} cannot be sent; ${adviceFor(instance) ?? otherwise}`;
}

const plainClasses = new WeakSet<Class>();

/** Refuses a class whose instances have state that copying their fields would leave behind. */
export function checkStateIsInFields(type: Class): void {
  if (plainClasses.has(type)) return;
  if (typeof (type as Partial<SelfCoding>).encode === 'function') throw needsCoding(type, 'has no `static decode`');
  for (let prototype = type.prototype; prototype !== null; prototype = Object.getPrototypeOf(prototype)) {
    const ancestor = classOf(prototype);
    if (ancestor === undefined) continue;
    if (isBuiltIn(ancestor)) {
      const { is } = kindOf(Object.create(prototype));
      if (is === 'record' || is === 'error') break;
      throw needsCoding(type, `extends ${ancestor.name}`);
    }
    if (usesPrivateMembers(Function.prototype.toString.call(ancestor))) throw needsCoding(type, 'has #private members');
  }
  plainClasses.add(type);
}

function needsCoding(type: Class, because: string): Unsendable {
  return new Unsendable(`${type.name} ${because}, so it needs both \`static encode\` and \`static decode\` to be sent`);
}

/** What TypeScript, esbuild, Babel and SWC turn `this.#name` into for older targets. */
const COMPILED_PRIVATE = /(?:private_?(?:field_?|method_?)?get\d*|privateMethod)\)?\(this\b/i;
const PRIVATE_NAME = /(\.|\bstatic\s*(?:(?:async|get|set|accessor)\s*)?\*?\s*)?(#[\w$\u0080-\uffff]+)/g;

/**
 * Only a class's source shows its private members. A name counts if it is used after a dot, appears without one and
 * is not static, which distinguishes it from a colour or an anchor in a string without parsing.
 */
function usesPrivateMembers(source: string): boolean {
  const used = new Set<string>();
  const declared = new Set<string>();
  const statics = new Set<string>();
  for (const [, prefix, name] of source.matchAll(PRIVATE_NAME)) {
    (prefix === undefined ? declared : prefix === '.' ? used : statics).add(name!);
  }
  return [...used].some((name) => declared.has(name) && !statics.has(name)) || COMPILED_PRIVATE.test(source);
}

export function encodeInstance(type: SelfCoding, instance: object): unknown {
  try {
    return type.encode(instance);
  } catch (error) {
    throw Unsendable.at([], error, `${type.name}.encode`);
  }
}

export function decodeInstance(type: Class, data: unknown): object {
  const instance = (type as SelfCoding).decode(data);
  // An inherited `decode` that names its own class would silently drop the subclass.
  if (instance instanceof type) return instance;
  throw new TypeError(`${type.name}.decode must return an instance of ${type.name}`);
}

/** An instance without its fields. Within a thrown value, a plain object stands in if the class did not load. */
export function createInstance(type: LoadedClass, inThrown: boolean): object {
  if (typeof type === 'function') return Object.create(type.prototype);
  if (inThrown) return {};
  throw type.failure;
}

/** Calls `static decode`. Within a thrown value, a description stands in if that fails or the class did not load. */
export function reviveInstance(type: LoadedClass, data: unknown, inThrown: boolean): unknown {
  try {
    if (typeof type !== 'function') throw type.failure;
    return decodeInstance(type, data);
  } catch (error) {
    if (!inThrown) throw error;
    return typeof type === 'function' ? `[${type.name}]` : UNREADABLE;
  }
}
