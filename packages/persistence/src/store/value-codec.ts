/**
 * Encodes events, states and arguments for storage: as JSON, with `{"$":TAG,"value":…}` for the values that JSON lacks.
 * docs/stored-format.md lists the tags. Every later release must be able to read this encoding.
 */
import { types } from 'node:util';
import { SerializationError } from '@corecast/core';
import { formatFieldPath, kindOf } from '@corecast/core/internal';

/** These limits are far above real use, and low enough for any database and for the stack. */
const MAX_CHARS = 16 * 1024 * 1024;
const MAX_DEPTH = 200;

const STORABLE = 'primitives, plain objects, arrays, Date, Map, Set, Buffer and Uint8Array can be';

type Key = string | number;

/** @param what the name of the value in error messages */
export function encodeValue(value: unknown, what: string): string {
  return new Encoder(what, false).value(value);
}

/**
 * Encodes a snapshot, which must behave exactly like the state that it replaces. An object without a prototype keeps
 * that property, and a getter or a non-enumerable property is refused. Events and arguments need less care, because
 * they are only ever used in decoded form.
 */
export function encodeExactly(value: unknown, what: string): string {
  return new Encoder(what, true).value(value);
}

class Encoder {
  readonly #what: string;
  readonly #exact: boolean;
  readonly #path: Key[] = [];
  /** The path at which each nested object was first written. Created lazily, since most events are flat. */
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
    if (this.#chars > MAX_CHARS) this.#fail(`its JSON is longer than the limit of ${MAX_CHARS} characters`, []);
    return text;
  }

  #primitive(value: unknown): string {
    if (typeof value === 'string' || typeof value === 'boolean' || value === null) return JSON.stringify(value);
    if (value === undefined) return '{"$":"undefined"}';
    if (typeof value === 'bigint') return tagged('bigint', `"${value}"`);
    if (typeof value !== 'number') return this.#fail(`a ${typeof value} cannot be stored; ${STORABLE}`);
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
    if (this.#path.length >= MAX_DEPTH) this.#fail(`it holds itself, or is nested deeper than ${MAX_DEPTH} levels`);
    const { is } = kindOf(value);
    if (is === 'cloned' || is === 'moved') this.#fail(`a ${value.constructor.name} cannot be stored; ${STORABLE}`);
    if (Object.getOwnPropertySymbols(value).some((key) => Object.prototype.propertyIsEnumerable.call(value, key))) {
      this.#fail('a key that is a symbol cannot be stored');
    }
    if (is === 'record' || is === 'bare') return this.#record(value as Record<string, unknown>, is === 'bare');
    if (is === 'array') return this.#array(value as unknown[]);
    const name = String(value.constructor?.name);
    if (is === 'view' && (name === 'Buffer' || name === 'Uint8Array')) {
      return tagged(name, `"${Buffer.from(value as Uint8Array).toString('base64')}"`);
    }
    if (is !== 'map' && is !== 'set' && !(is === 'wrapper' && name === 'Date')) {
      this.#fail(`an instance of ${name} cannot be stored; ${STORABLE}`);
    }
    if (Object.keys(value).length > 0) this.#fail(`the fields added to this ${name} would be lost`);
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
      this.#fail('a getter, or a property that is not enumerable, would be lost', [...this.#path, String(key)]);
    }
  }

  #array(array: readonly unknown[]): string {
    const keys = Object.keys(array);
    if (keys.length !== array.length || (keys.at(-1) ?? '-1') !== String(array.length - 1)) {
      this.#fail('an array with holes or named fields cannot be stored');
    }
    return `[${array.map((element, index) => this.#at(index, element)).join(',')}]`;
  }

  #at(key: Key, value: unknown): string {
    this.#path.push(key);
    const text = this.value(value);
    this.#path.pop();
    return text;
  }

  #fail(why: string, path = this.#path): never {
    throw new SerializationError(`Cannot store ${this.#what}${formatFieldPath(path)}: ${why}`);
  }
}

function tagged(tag: string, json: string): string {
  return `{"$":"${tag}","value":${json}}`;
}

/**
 * A date often appears in two fields, such as `created` and `updated`. Its value is repeated, so that SQL can read
 * both.
 */
function reference(value: object, path: string): string {
  return types.isDate(value)
    ? `{"$":"Date","value":${JSON.stringify(value)},"ref":${path}}`
    : `{"$":"ref","ref":${path}}`;
}

interface Tag {
  /** JavaScript's constructors accept almost anything, so damaged data has to be detected first. */
  isValid(value: unknown): boolean;
  decode(value: never): unknown;
}

const matches = (pattern: RegExp) => (value: unknown) => typeof value === 'string' && pattern.test(value);
const isBase64 = (value: unknown) => matches(/^[A-Za-z0-9+/]*={0,2}$/)(value) && (value as string).length % 4 === 0;
const isDate = (value: unknown) => value === null || (typeof value === 'string' && new Date(value).toJSON() === value);
const isPairs = (value: unknown) =>
  Array.isArray(value) && value.every((pair) => Array.isArray(pair) && pair.length === 2);

const TAGS = new Map<unknown, Tag>([
  ['undefined', { isValid: (value) => value === undefined, decode: () => undefined }],
  ['number', { isValid: matches(/^(-0|NaN|-?Infinity)$/), decode: Number }],
  ['bigint', { isValid: matches(/^-?\d+$/), decode: BigInt }],
  ['Date', { isValid: isDate, decode: (text: string | null) => new Date(text ?? Number.NaN) }],
  ['Buffer', { isValid: isBase64, decode: (text: string) => Buffer.from(text, 'base64') }],
  ['Uint8Array', { isValid: isBase64, decode: (text: string) => new Uint8Array(Buffer.from(text, 'base64')) }],
  ['Map', { isValid: isPairs, decode: (entries: [unknown, unknown][]) => new Map(entries) }],
  ['Set', { isValid: Array.isArray, decode: (members: unknown[]) => new Set(members) }],
  ['Object', { isValid: isPairs, decode: Object.fromEntries }],
  [
    'bare',
    {
      isValid: isPairs,
      decode: (entries: [string, unknown][]) => Object.setPrototypeOf(Object.fromEntries(entries), null),
    },
  ],
]);

export function decodeValue(text: string): unknown {
  const json: unknown = JSON.parse(text);
  return text.includes('"$"') ? new Decoder(json, text.includes('"ref"')).value(json) : json;
}

type Json = Record<Key, unknown>;

/** A reviver for `JSON.parse` would not do, because it deletes a field whose value becomes undefined. */
class Decoder {
  readonly #root: unknown;
  /** The decoded value of each JSON object. Kept only if the text may contain references. */
  readonly #decoded: Map<unknown, unknown> | undefined;

  /** An index by key for each object that is stored as pairs and lies on a reference's path. */
  readonly #fields = new Map<Json, Map<Key, unknown>>();

  constructor(root: unknown, mayHaveReferences: boolean) {
    this.#root = root;
    this.#decoded = mayHaveReferences ? new Map() : undefined;
  }

  value(json: unknown): unknown {
    if (typeof json !== 'object' || json === null) return json;
    const value = this.#object(json as Json);
    this.#decoded?.set(json, value);
    return value;
  }

  #object(json: Json): unknown {
    if (Array.isArray(json)) return json.map((element) => this.value(element));
    if (!('$' in json)) return Object.fromEntries(Object.entries(json).map(([key, field]) => [key, this.value(field)]));
    if (json.$ === 'ref' || 'ref' in json) return this.#resolveReference(json.ref);
    const tag = TAGS.get(json.$);
    if (tag === undefined) throw new TypeError(`${JSON.stringify(json.$)} is no known tag`);
    const value = this.value(json.value);
    if (!tag.isValid(value)) throw new TypeError(`a value with the tag ${JSON.stringify(json.$)} is damaged`);
    return tag.decode(value as never);
  }

  #resolveReference(path: unknown): unknown {
    const value = Array.isArray(path)
      ? this.#decoded?.get(path.reduce((json, key) => this.#at(json, key), this.#root))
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
