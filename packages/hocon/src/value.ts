// A resolved configuration. It is plain, immutable data, so that it can be shared and structured-cloned.
import { type Origin, quote, shorten } from './config-error.js';

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

/** Kept as written, because `2.50` must stay `2.50` when it is read as a string. */
export interface Scalar {
  readonly type: 'string' | 'number' | 'boolean' | 'null';
  readonly text: string;
}

export interface ListValue {
  readonly type: 'list';
  readonly items: readonly Value[];
  readonly origin: Origin;
}

export interface ObjectValue {
  readonly type: 'object';
  readonly fields: ReadonlyMap<string, Value>;
  /** Whether the object replaced a value that is not an object, in which case no fallback merges into it. */
  readonly sealed: boolean;
  readonly origin: Origin;
}

export type Value = (Scalar & { readonly origin: Origin }) | ListValue | ObjectValue;

export function find(root: Value, keys: readonly string[]): Value | undefined {
  let value: Value | undefined = root;
  for (const key of keys) value = value?.type === 'object' ? value.fields.get(key) : undefined;
  return value;
}

export function merge(object: ObjectValue, fallback: ObjectValue): ObjectValue {
  const fields = new Map(object.fields);
  for (const [key, under] of fallback.fields) {
    const over = fields.get(key);
    if (!over) fields.set(key, under);
    else if (over.type === 'object' && !over.sealed) {
      fields.set(key, under.type === 'object' ? merge(over, under) : { ...over, sealed: true });
    }
  }
  return { ...object, fields, sealed: fallback.sealed };
}

/** The list that an object such as `{ 0 = a, 1 = b }` stands for, if it has any such keys. */
export function indexedItems<T>(fields: ReadonlyMap<string, T>): T[] | undefined {
  const indices = [...fields.keys()].filter((key) => /^\d+$/.test(key)).sort((a, b) => Number(a) - Number(b));
  return indices.length > 0 ? indices.map((index) => fields.get(index)!) : undefined;
}

export function toJson(value: Value): Json {
  switch (value.type) {
    case 'object':
      return fieldsToJson(value);
    case 'list':
      return value.items.map(toJson);
    case 'string':
      return value.text;
    case 'number':
      return Number(value.text);
    case 'boolean':
      return value.text === 'true';
    case 'null':
      return null;
  }
}

export function fieldsToJson({ fields }: ObjectValue): { [key: string]: Json } {
  // Unlike assignment, fromEntries makes `__proto__` an ordinary property.
  return Object.fromEntries(Array.from(fields, ([key, value]) => [key, toJson(value)]));
}

/** Names a value in a message. */
export function describe(value: Scalar | { readonly type: 'list' | 'object' }): string {
  if ('text' in value) return value.type === 'string' ? quote(value.text) : shorten(value.text);
  return value.type === 'list' ? 'a list' : 'an object';
}
