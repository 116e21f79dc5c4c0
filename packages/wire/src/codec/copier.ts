import { isSharedArrayBuffer } from 'node:util/types';
import { bytesOf, viewOnCopy, WRAPPERS } from '../values/builtins.js';
import { isSelfCoding, sendableClassOf } from '../values/classes.js';
import {
  addField,
  checkNoFields,
  checkNoSymbolKeys,
  checkViewHasNoFields,
  type Fields,
  isDense,
} from '../values/fields.js';
import type { CodecHost, CodecLimits } from '../values/host.js';
import { kindOf } from '../values/kinds.js';
import { Seen } from '../values/seen.js';
import { HEAP_BYTES } from '../values/sizes.js';
import { isMarked } from '../values/transfer.js';

/** Upper bounds on what the encoder writes: for a value apart from its contents, and for a character. */
const VALUE_BYTES = 24;
const CHAR_BYTES = 2;

/** Thrown to abandon a copy. It is not an Error, so that it captures no stack. */
const NOT_ORDINARY = Symbol('not ordinary');

/**
 * Clones ordinary data for a receiver on the same thread. It refuses nothing. Anything that is unusual, may be over a
 * limit or may be refused is left to the encoder, so that the two cannot disagree.
 */
export class Copier {
  /** About how much memory the last copy takes. */
  bytes = 0;
  readonly #host: CodecHost;
  readonly #limits: CodecLimits;
  /** Each object's copy. */
  readonly #seen = new Seen<object>();
  /** A lower bound on the room that the encoder would have left. */
  #room = 0;

  constructor(host: CodecHost, limits: CodecLimits) {
    this.#host = host;
    this.#limits = limits;
  }

  /** The copy, or undefined if the values need the encoder. */
  copy(values: readonly unknown[]): unknown[] | undefined {
    this.#room = this.#limits.maxBytes - VALUE_BYTES;
    this.bytes = 0;
    try {
      return this.#elements(values.length === 1 ? [values[0]] : values.slice(), 0);
    } catch {
      return undefined;
    } finally {
      this.#seen.truncate(0);
    }
  }

  #spend(byteLength: number, heapBytes = byteLength): void {
    this.bytes += heapBytes;
    this.#room -= byteLength;
    if (this.#room < 0) throw NOT_ORDINARY;
  }

  #spendOnFields(count: number, chars: number): void {
    this.#spend(count * VALUE_BYTES + chars * CHAR_BYTES, count * VALUE_BYTES + chars);
  }

  #value(value: unknown, depth: number): unknown {
    if (typeof value === 'object' && value !== null) return this.#seen.get(value) ?? this.#object(value, depth + 1);
    if (typeof value === 'string') this.#spend(value.length * CHAR_BYTES, value.length);
    else if (!isSmallPrimitive(value)) throw NOT_ORDINARY;
    return value;
  }

  #object(value: object, depth: number): object {
    const { is, type } = kindOf(value);
    if (is === 'instance' && this.#host.isRef(value)) return this.#seen.add(value, this.#host.copyRef(value));
    if (depth > this.#limits.maxDepth || isMarked(value)) throw NOT_ORDINARY;
    this.bytes += HEAP_BYTES.object;
    switch (is) {
      case 'record':
        return this.#record(value, depth);
      case 'array':
        if (!isDense(value as unknown[])) throw NOT_ORDINARY;
        checkNoSymbolKeys(value);
        return this.#elements(this.#seen.add(value, [...(value as unknown[])]), depth);
      case 'view':
        return this.#seen.add(value, this.#view(value as ArrayBufferView, type));
      case 'wrapper':
        checkNoFields(value);
        return this.#seen.add(value, WRAPPERS[type]!.create(this.#elements(WRAPPERS[type]!.partsOf(value), depth)));
      case 'bare':
        return this.#fields(value, Object.create(null), depth);
      case 'map':
        return this.#map(value as Map<unknown, unknown>, depth);
      case 'set':
        return this.#set(value as Set<unknown>, depth);
      case 'instance': {
        const { type } = sendableClassOf(value, this.#host);
        if (isSelfCoding(type)) throw NOT_ORDINARY;
        return this.#fields(value, Object.create(type.prototype), depth);
      }
      default:
        throw NOT_ORDINARY;
    }
  }

  /** Turns a shallow copy into a deep one, in place. */
  #elements(copy: unknown[], depth: number): unknown[] {
    this.#spend(copy.length * VALUE_BYTES);
    for (let i = 0; i < copy.length; i++) {
      const element = copy[i];
      if (typeof element !== 'number') copy[i] = this.#value(element, depth);
    }
    return copy;
  }

  #record(record: object, depth: number): object {
    checkNoSymbolKeys(record);
    // Spreading keeps the hidden class, and V8 reads fields fastest in a for-in loop.
    const copy: Fields = this.#seen.add(record, { ...record });
    let count = 0;
    let chars = 0;
    for (const key in copy) {
      // biome-ignore lint/suspicious/noPrototypeBuiltins: V8 compiles this form away in a for-in loop
      if (!Object.prototype.hasOwnProperty.call(copy, key)) continue;
      const field = copy[key];
      count++;
      chars += key.length;
      if (typeof field === 'string') chars += field.length;
      else if (!isSmallPrimitive(field)) copy[key] = this.#value(field, depth);
    }
    this.#spendOnFields(count, chars);
    return copy;
  }

  #fields(owner: object, copy: object, depth: number): object {
    checkNoSymbolKeys(owner);
    this.#seen.add(owner, copy);
    for (const key of Object.keys(owner)) {
      this.#spendOnFields(1, key.length);
      addField(copy, key, this.#value((owner as Fields)[key], depth));
    }
    return copy;
  }

  #map(map: Map<unknown, unknown>, depth: number): object {
    checkNoFields(map);
    this.bytes += HEAP_BYTES.collection;
    this.#spend(map.size * 2 * VALUE_BYTES);
    const copy = this.#seen.add(map, new Map());
    for (const entry of [...map]) copy.set(this.#value(entry[0], depth), this.#value(entry[1], depth));
    return copy;
  }

  #set(set: Set<unknown>, depth: number): object {
    checkNoFields(set);
    this.bytes += HEAP_BYTES.collection;
    const copy = this.#seen.add(set, new Set());
    for (const member of this.#elements([...set], depth)) copy.add(member);
    return copy;
  }

  #view(view: ArrayBufferView, type: number): object {
    // An empty view may be a detached one.
    if (view.byteLength === 0 || isSharedArrayBuffer(view.buffer)) throw NOT_ORDINARY;
    checkViewHasNoFields(view);
    this.#spend(view.byteLength, view.byteLength + HEAP_BYTES.leaf);
    return viewOnCopy(type, bytesOf(view));
  }
}

/** If the values need no copy, the length of their text. Otherwise, or if they may be over the limit, -1. */
export function uncopiedLength(values: readonly unknown[], maxBytes: number, host: CodecHost): number {
  let length = 0;
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    if (typeof value === 'string') length += value.length;
    else if (!isSmallPrimitive(value) && !host.isImmutable?.(value)) return -1;
  }
  return (values.length + 1) * VALUE_BYTES + length * CHAR_BYTES <= maxBytes ? length : -1;
}

function isSmallPrimitive(value: unknown): boolean {
  if (typeof value === 'number' || typeof value === 'boolean' || value === undefined || value === null) return true;
  return typeof value === 'bigint' && BigInt.asIntN(64, value) === value;
}
