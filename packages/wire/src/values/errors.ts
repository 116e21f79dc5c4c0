/** How an error is taken apart and put together. Unlike other instances, an error falls back on an ancestor class. */
import {
  checkStateIsInFields,
  decodeInstance,
  encodeInstance,
  isSelfCoding,
  type LoadedClass,
  type SendableClass,
} from './classes.js';
import { defineField } from './fields.js';
import type { Class, SendingHost } from './host.js';
import { classOf } from './kinds.js';

/** A class that an error may arrive as, with what its `static encode` gave, if it has one. */
export interface ErrorClass extends SendableClass {
  readonly data: unknown;
}

/** The classes that an error may arrive as, nearest first. For a thrown error, a class that would be refused is skipped. */
export function errorClassesOf(error: object, host: SendingHost, thrown: boolean): ErrorClass[] {
  const classes: ErrorClass[] = [];
  for (let prototype = Object.getPrototypeOf(error); prototype !== null; prototype = Object.getPrototypeOf(prototype)) {
    const type = classOf(prototype);
    const key = type && keyOf(type, host);
    if (type === undefined || key === undefined) continue;
    try {
      if (!isSelfCoding(type)) checkStateIsInFields(type);
      classes.push({ type, key, data: isSelfCoding(type) ? encodeInstance(type, error) : undefined });
    } catch (refusal) {
      if (!thrown && classes.length === 0) throw refusal;
    }
  }
  return classes;
}

function keyOf(type: Class, host: SendingHost): string | undefined {
  try {
    return host.keyOf(type);
  } catch {
    return undefined;
  }
}

/** These properties come from the original even when `static decode` has set them. */
const ALWAYS_KEPT = ['stack', 'message', 'cause'];

/** The own properties that travel. */
export function errorKeys(error: object, nearest: ErrorClass | undefined): string[] {
  const encoded = nearest && isSelfCoding(nearest.type) && nearest.type.prototype === Object.getPrototypeOf(error);
  return Object.getOwnPropertyNames(error).filter((key) => {
    if (ALWAYS_KEPT.includes(key)) return true;
    const { value, enumerable } = Object.getOwnPropertyDescriptor(error, key) ?? {};
    // A class that encodes itself is responsible for its objects. Primitives are sent for a fallback to an ancestor.
    if (encoded) return value !== undefined && Object(value) !== value && typeof value !== 'symbol';
    // A method is not a field. Node gives some errors a `toString` of their own.
    return typeof value !== 'function' || (enumerable && !(key in Error.prototype));
  });
}

/** Rebuilds an error. The error exists before its fields are read, since they may refer to it. */
export class ErrorBuilder {
  readonly error: object;
  readonly #name: unknown;
  readonly #message: unknown;

  /** `name` and `message` are what the original inherited, or undefined where it had its own. */
  constructor(base: string, classes: [type: LoadedClass, data: unknown][], name: unknown, message: unknown) {
    this.error = create(base, classes, name, message);
    this.#name = name;
    this.#message = message;
    Reflect.deleteProperty(this.error, 'stack');
  }

  add(key: string, enumerable: boolean, value: unknown): void {
    if (!Object.hasOwn(this.error, key) || ALWAYS_KEPT.includes(key)) defineField(this.error, key, value, enumerable);
  }

  /** Restores a name or message from a class that did not travel. This comes last, since a getter may read the fields. */
  finish(): object {
    this.#inherit('name', this.#name);
    this.#inherit('message', this.#message);
    return this.error;
  }

  #inherit(key: string, value: unknown): void {
    try {
      if (value === undefined || Reflect.get(this.error, key) === value) return;
    } catch {
      // The getter needs something that did not travel, so the value takes its place.
    }
    defineField(this.error, key, value, false);
  }
}

function create(base: string, classes: [LoadedClass, unknown][], name: unknown, message: unknown): object {
  // Only their own constructors give errors the internal slots that mark them as real.
  const blank = (prototype: object): object =>
    Object.setPrototypeOf(
      base === 'DOMException' ? new DOMException(textOf(message), textOf(name)) : new Error(),
      prototype,
    );
  for (const [type, data] of classes) {
    if (typeof type !== 'function') continue;
    try {
      return isSelfCoding(type) ? decodeInstance(type, data) : blank(type.prototype);
    } catch {
      // The error being reported matters more than the one in its `decode`: try the next ancestor.
    }
  }
  return blank((Reflect.get(globalThis, base) ?? Error).prototype);
}

const textOf = (value: unknown) => (typeof value === 'string' ? value : undefined);
