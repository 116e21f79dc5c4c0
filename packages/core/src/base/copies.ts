/**
 * A linked or nested package may bring a second copy of corecast, whose classes fail `instanceof`. So each class
 * carries a mark under a symbol that all copies share. Instances that are plain data are accepted from any copy. The
 * others are refused, with an error that says where both copies are.
 */
import { OWN_DIRECTORY } from './bundled.js';

const MARK = Symbol.for('corecast.class');

interface Mark {
  readonly name: string;
  /** The directory of the class's copy. Compared by identity, since a loader may run the same files twice. */
  readonly copy: URL;
}

type Class = { readonly prototype: object };

export function markClass(type: Class, name: string): void {
  Object.defineProperty(type.prototype, MARK, { value: { name, copy: OWN_DIRECTORY } satisfies Mark });
}

/** Marks the class, and makes `instanceof` accept the instances of the same class of another copy. */
export function shareClass(type: Class, name: string): void {
  markClass(type, name);
  Object.defineProperty(type, Symbol.hasInstance, { value: isInstance, configurable: true });
}

/** The name that a class of any copy was marked with. A subclass has none. */
export function markedName(type: Class): string | undefined {
  return ownMark(type.prototype)?.name;
}

/** Says what is wrong if the object is an instance, or a prototype, of a class of another copy. */
export function secondCopyProblem(object: unknown): string | undefined {
  const mark: Mark | undefined = Object(object)[MARK];
  if (mark?.copy === undefined || mark.copy === OWN_DIRECTORY) return undefined;
  return (
    `${mark.name} from a second copy of corecast, in ${mark.copy}, and this one is in ${OWN_DIRECTORY}. ` +
    'Leave one copy: `npm ls corecast` lists them, and a library should have corecast as a peer dependency'
  );
}

function isInstance(this: Class, value: unknown): boolean {
  if (Function.prototype[Symbol.hasInstance].call(this, value)) return true;
  const name = markedName(this);
  if (name === undefined || !(MARK in Object(value))) return false;
  for (let level = Object.getPrototypeOf(value); level !== null; level = Object.getPrototypeOf(level)) {
    if (ownMark(level)?.name === name) return true;
  }
  return false;
}

function ownMark(prototype: object): Mark | undefined {
  return Object.getOwnPropertyDescriptor(prototype, MARK)?.value;
}

/** One value for all copies on this thread. Under tsx, a task's thread has two without the program's doing. */
export function sharedByCopies<T>(name: string, value: T): T {
  const key = Symbol.for(`corecast.${name}`);
  if (!(key in globalThis)) Object.defineProperty(globalThis, key, { value });
  return Reflect.get(globalThis, key);
}
