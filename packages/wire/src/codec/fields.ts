/** An object's fields are its own enumerable properties: what spreading copies and deep equality compares. */
import { Unsendable } from './unsendable.js';

export type Fields = Record<string, unknown>;

export function checkNoSymbolKeys(value: object): void {
  const symbols = Object.getOwnPropertySymbols(value);
  for (let i = 0; i < symbols.length; i++) {
    if (Object.prototype.propertyIsEnumerable.call(value, symbols[i]!)) {
      throw new Unsendable(`its key ${String(symbols[i])} is a symbol, which cannot be sent`);
    }
  }
}

/** For built-ins that travel by their contents alone. */
export function checkNoFields(value: object): void {
  checkNoSymbolKeys(value);
  const keys = Object.keys(value);
  if (keys.length === 0) return;
  // A boxed string lists its characters first.
  const unboxed = value.valueOf();
  const added = keys[typeof unboxed === 'string' ? (unboxed as string).length : 0];
  if (added === undefined) return;
  throw new Unsendable(`the field "${added}" added to this ${value.constructor.name} would be lost; send it beside it`);
}

/** Whether an array has neither holes nor named fields. Listing its keys would make a string of every index. */
export function isDense(array: readonly unknown[]): boolean {
  const { length } = array;
  if (Object.values(array).length !== length) return false;
  // As many holes as named fields would pass the count, but a hole reads as undefined, and names are listed last.
  return !array.includes(undefined) || Object.keys(array)[length - 1] === String(length - 1);
}

/** Adds a field without running an inherited setter, such as that of `__proto__`. */
export function addField(target: object, key: string, value: unknown): void {
  if (key in target) defineField(target, key, value, true);
  else (target as Fields)[key] = value;
}

export function defineField(target: object, key: string, value: unknown, enumerable: boolean): void {
  Reflect.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });
}
