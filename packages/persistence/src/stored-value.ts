/**
 * Events, states and arguments as they are stored: JSON, in which `{"$":TAG,"value":…}` stands for what JSON lacks.
 * docs/stored-format.md lists the tags. Every later release has to read what this writes.
 */
import { types } from 'node:util';
import { SerializationError } from '@corecast/core';
import { formatFieldPath, kindOf } from '@corecast/core/seams';

/** Far above real use, and low enough for any database and for the stack. */
const MAX_CHARS = 16 * 1024 * 1024;
const MAX_DEPTH = 200;

const STORABLE = 'primitives, plain objects, arrays, Date, Map, Set, Buffer and Uint8Array can be';

type Key = string | number;

/** @param what the value, as an error is to name it */
export function encodeValue(value: unknown, what: string): string {
  return new Writer(what, false).value(value);
}

/**
 * For a snapshot, which must behave just like the state that it stands in for. An object without a prototype stays so,
 * and a getter or a hidden property is refused. Other values are used only as they are decoded, and so may differ.
 */
export function encodeExactly(value: unknown, what: string): string {
  return new Writer(what, true).value(value);
}

class Writer {
  readonly #what: string;
  readonly #exact: boolean;
  readonly #path: Key[] = [];
  /** Where each object was written first. Most events are flat, and need none. */
  #written: Map<object, readonly Key[]> | undefined;
  #chars = 0;

  constructor(what: string, exact: boolean) {
    this.#what = what;
    this.#exact = exact;
  }

  value(value: unknown): string {
    const before = this.#chars;
    const text = typeof value === 'object' && value !== null ? this.#object(value) : this.#primitive(value);
    this.#chars = before + text.length;
    if (this.#chars > MAX_CHARS) this.#refuse(`its JSON is longer than the limit of ${MAX_CHARS} characters`, []);
    return text;
  }

  #primitive(value: unknown): string {
    if (typeof value === 'string' || typeof value === 'boolean' || value === null) return JSON.stringify(value);
    if (value === undefined) return '{"$":"undefined"}';
    if (typeof value === 'bigint') return tagged('bigint', `"${value}"`);
    if (typeof value !== 'number') return this.#refuse(`a ${typeof value} cannot be stored; ${STORABLE}`);
    if (Object.is(value, -0)) return tagged('number', '"-0"');
    return Number.isFinite(value) ? String(value) : tagged('number', `"${value}"`);
  }

  #object(value: object): string {
    const first = this.#written?.get(value);
    if (first !== undefined) return reference(value, JSON.stringify(first));
    const text = this.#contents(value);
    if (this.#path.length > 0) {
      this.#written ??= new Map();
      this.#written.set(value, this.#path.slice());
    }
    return text;
  }

  #contents(value: object): string {
    if (this.#path.length >= MAX_DEPTH) this.#refuse(`it holds itself, or is nested deeper than ${MAX_DEPTH} levels`);
    if (Object.getOwnPropertySymbols(value).some((key) => Object.prototype.propertyIsEnumerable.call(value, key))) {
      this.#refuse('a key that is a symbol cannot be stored');
    }
    const { is } = kindOf(value);
    if (is === 'record' || is === 'bare') return this.#record(value as Record<string, unknown>, is === 'bare');
    if (is === 'array') return this.#array(value as unknown[]);
    const name = String(value.constructor?.name);
    if (is === 'view' && (name === 'Buffer' || name === 'Uint8Array')) {
      return tagged(name, `"${Buffer.from(value as Uint8Array).toString('base64')}"`);
    }
    if (is !== 'map' && is !== 'set' && !(is === 'wrapper' && name === 'Date')) {
      this.#refuse(`an instance of ${name} cannot be stored; ${STORABLE}`);
    }
    if (Object.keys(value).length > 0) this.#refuse(`the fields added to this ${name} would be lost`);
    if (name === 'Date') return tagged('Date', JSON.stringify(value));
    return tagged(name, this.#array([...(value as Iterable<unknown>)]));
  }

  #record(record: Record<string, unknown>, bare: boolean): string {
    const keys = Object.keys(record);
    if (this.#exact) this.#checkProperties(record);
    const tag = bare && this.#exact ? 'bare' : keys.includes('$') ? 'Object' : undefined;
    let text = '';
    for (const key of keys) {
      const field = `${JSON.stringify(key)}${tag ? ',' : ':'}${this.#at(key, record[key])}`;
      text += `${text === '' ? '' : ','}${tag ? `[${field}]` : field}`;
    }
    return tag ? tagged(tag, `[${text}]`) : `{${text}}`;
  }

  #checkProperties(record: object): void {
    for (const key of Reflect.ownKeys(record)) {
      const property = Object.getOwnPropertyDescriptor(record, key)!;
      if (property.enumerable && 'value' in property) continue;
      this.#refuse('a getter, or a property that is not enumerable, would be lost', [...this.#path, String(key)]);
    }
  }

  #array(array: readonly unknown[]): string {
    const keys = Object.keys(array);
    if (keys.length !== array.length || (keys.at(-1) ?? '-1') !== String(array.length - 1)) {
      this.#refuse('an array with holes or named fields cannot be stored');
    }
    return `[${array.map((element, index) => this.#at(index, element)).join(',')}]`;
  }

  #at(key: Key, value: unknown): string {
    this.#path.push(key);
    const text = this.value(value);
    this.#path.pop();
    return text;
  }

  #refuse(why: string, path = this.#path): never {
    throw new SerializationError(`Cannot store ${this.#what}${formatFieldPath(path)}: ${why}`);
  }
}

function tagged(tag: string, json: string): string {
  return `{"$":"${tag}","value":${json}}`;
}

/** A date is often in two fields, such as `created` and `updated`. It is repeated, so that SQL can still read both. */
function reference(value: object, path: string): string {
  return types.isDate(value)
    ? `{"$":"Date","value":${JSON.stringify(value)},"ref":${path}}`
    : `{"$":"ref","ref":${path}}`;
}

interface Tag {
  /** JavaScript's constructors make something of almost anything, and damaged data must not pass for a value. */
  fits(value: unknown): boolean;
  make(value: never): unknown;
}

const matches = (pattern: RegExp) => (value: unknown) => typeof value === 'string' && pattern.test(value);
const isBase64 = (value: unknown) => matches(/^[A-Za-z0-9+/]*={0,2}$/)(value) && (value as string).length % 4 === 0;
const isDate = (value: unknown) => value === null || (typeof value === 'string' && new Date(value).toJSON() === value);
const isPairs = (value: unknown) =>
  Array.isArray(value) && value.every((pair) => Array.isArray(pair) && pair.length === 2);

const TAGS = new Map<unknown, Tag>([
  ['undefined', { fits: (value) => value === undefined, make: () => undefined }],
  ['number', { fits: matches(/^(-0|NaN|-?Infinity)$/), make: Number }],
  ['bigint', { fits: matches(/^-?\d+$/), make: BigInt }],
  ['Date', { fits: isDate, make: (text: string | null) => new Date(text ?? Number.NaN) }],
  ['Buffer', { fits: isBase64, make: (text: string) => Buffer.from(text, 'base64') }],
  ['Uint8Array', { fits: isBase64, make: (text: string) => new Uint8Array(Buffer.from(text, 'base64')) }],
  ['Map', { fits: isPairs, make: (entries: [unknown, unknown][]) => new Map(entries) }],
  ['Set', { fits: Array.isArray, make: (members: unknown[]) => new Set(members) }],
  ['Object', { fits: isPairs, make: Object.fromEntries }],
  [
    'bare',
    { fits: isPairs, make: (entries: [string, unknown][]) => Object.setPrototypeOf(Object.fromEntries(entries), null) },
  ],
]);

export function decodeValue(text: string): unknown {
  const json: unknown = JSON.parse(text);
  return text.includes('"$"') ? new Reader(json, text.includes('"ref"')).value(json) : json;
}

type Json = Record<Key, unknown>;

/** Not `JSON.parse`'s own reviver, which deletes a field that becomes undefined. */
class Reader {
  readonly #root: unknown;
  /** What each JSON object has become, if the text may refer to one. */
  readonly #made: Map<unknown, unknown> | undefined;

  /** Of the objects that are written as pairs, and that references lead through. */
  readonly #fields = new Map<Json, Map<Key, unknown>>();

  constructor(root: unknown, mayRefer: boolean) {
    this.#root = root;
    this.#made = mayRefer ? new Map() : undefined;
  }

  value(json: unknown): unknown {
    if (typeof json !== 'object' || json === null) return json;
    const value = this.#object(json as Json);
    this.#made?.set(json, value);
    return value;
  }

  #object(json: Json): unknown {
    if (Array.isArray(json)) return json.map((element) => this.value(element));
    if (!('$' in json)) return Object.fromEntries(Object.entries(json).map(([key, field]) => [key, this.value(field)]));
    if (json.$ === 'ref' || 'ref' in json) return this.#referent(json.ref);
    const tag = TAGS.get(json.$);
    if (tag === undefined) throw new TypeError(`${JSON.stringify(json.$)} is no known tag`);
    const value = this.value(json.value);
    if (!tag.fits(value)) throw new TypeError(`a value with the tag ${JSON.stringify(json.$)} is damaged`);
    return tag.make(value as never);
  }

  #referent(path: unknown): unknown {
    const value = Array.isArray(path)
      ? this.#made?.get(path.reduce((json, key) => this.#at(json, key), this.#root))
      : undefined;
    if (typeof value !== 'object') throw new TypeError(`the reference ${JSON.stringify(path)} is damaged`);
    return value;
  }

  #at(json: Json | undefined, key: Key): unknown {
    if (json?.$ === undefined) return json?.[key];
    if (json.$ === 'Map' || json.$ === 'Set') return (json.value as Json | undefined)?.[key];
    let fields = this.#fields.get(json);
    if (fields === undefined) {
      fields = new Map(isPairs(json.value) ? (json.value as [Key, unknown][]) : []);
      this.#fields.set(json, fields);
    }
    return fields.get(key);
  }
}
