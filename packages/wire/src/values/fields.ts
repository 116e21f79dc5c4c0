/** An object's fields are its own enumerable properties: what spreading copies and deep equality compares. */
import { inspect } from 'node:util';
import { isProxy, isTypedArray } from 'node:util/types';
import type { NodeType } from './node-types.js';
import { clip, Unsendable } from './unsendable.js';

export type Fields = Record<string, unknown>;

export function checkNoSymbolKeys(value: object): void {
  const symbols = Object.getOwnPropertySymbols(value);
  for (let i = 0; i < symbols.length; i++) {
    if (Object.prototype.propertyIsEnumerable.call(value, symbols[i]!)) {
      throw new Unsendable(`its key ${clip(String(symbols[i]))} is a symbol, which cannot be sent`);
    }
  }
}

/** Refuses a field that was added to a built-in, which travels by its contents alone. */
export function checkNoFields(value: object): void {
  checkNoSymbolKeys(value);
  const keys = Object.keys(value);
  if (keys.length === 0) return;
  // A boxed string lists its characters first.
  const unboxed = value.valueOf();
  const added = keys[typeof unboxed === 'string' ? (unboxed as string).length : 0];
  if (added !== undefined) throw wouldLose(added, value);
}

/** `checkNoFields` for one of Node's types. Node keeps its own state under symbols, and gives some a `constructor`. */
export function checkNoAddedFields(value: object, { ownsField }: NodeType): void {
  const added = Object.keys(value).find((key) => key !== 'constructor' && !ownsField?.(key));
  if (added !== undefined) throw wouldLose(added, value);
}

/** Up to this length, listing the elements was measured to be cheaper than `inspect`. */
const LISTED_ELEMENTS = 128;
const FIELDS_ONLY = { maxArrayLength: 0, depth: 0, customInspect: false, showHidden: false, breakLength: Infinity };

/** `checkNoFields` for a view. Only `inspect` finds a typed array's fields without listing each of its elements. */
export function checkViewHasNoFields(view: ArrayBufferView): void {
  const length = isTypedArray(view) ? view.length : 0;
  if (length > LISTED_ELEMENTS) {
    const added = /more items, (.+?): /.exec(inspect(view, FIELDS_ONLY))?.[1];
    if (added !== undefined) throw wouldLose(added, view);
    return;
  }
  checkNoSymbolKeys(view);
  if (Object.values(view).length > length) throw wouldLose(Object.keys(view)[length]!, view);
}

function wouldLose(key: string, owner: object): Unsendable {
  const field = JSON.stringify(clip(key));
  return new Unsendable(`the field ${field} added to this ${owner.constructor.name} would be lost; send it beside it`);
}

/** Up to this length, listing an array's keys was measured to be cheaper than `inspect`. */
const LISTED_INDEXES = 128;
const INDEX_KEYS = Array.from({ length: LISTED_INDEXES }, (_, index) => String(index));

/** Whether an array has neither holes nor named fields. */
export function isDense(array: readonly unknown[]): boolean {
  const { length } = array;
  if (length > LISTED_INDEXES && !isProxy(array) && inspect(array, FIELDS_ONLY) === `[ ... ${length} more items ]`) {
    // A hole reads as undefined.
    if (!array.includes(undefined)) return true;
  }
  // As many holes as named fields would pass the count, but names are listed last.
  const keys = Object.keys(array);
  return (
    keys.length === length && (length === 0 || keys[length - 1] === (INDEX_KEYS[length - 1] ?? String(length - 1)))
  );
}

/** Adds a field without running an inherited setter, such as that of `__proto__`. */
export function addField(target: object, key: string, value: unknown): void {
  if (key in target) defineField(target, key, value, true);
  else (target as Fields)[key] = value;
}

export function defineField(target: object, key: string, value: unknown, enumerable: boolean): void {
  Reflect.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });
}

export function sameKeys(a: readonly string[], b: readonly string[]): boolean {
  if (a.length !== b.length) return false;
  for (let i = a.length - 1; i >= 0; i--) if (a[i] !== b[i]) return false;
  return true;
}

/** V8 allocates up to 32 million elements for `new Array(n)`. An array that has been longer stores only what is set. */
export function sparseArray(length: number): unknown[] {
  const array = new Array(2 ** 32 - 1);
  array.length = length;
  return array;
}
