/**
 * Checks bytes from another process against `format.ts`, and builds no value. The decoder trusts its input, and so costs
 * threads nothing; what has passed here it reads within its frame, in time and memory that grow only with its length.
 */
import { ERROR_BASES, VIEWS, WRAPPERS } from '../values/builtins.js';
import { LAST_PRIMITIVE_TAG, LONG_SIZE, REVISITED, Tag } from './format.js';
import type { Source } from './packet.js';
import { incomingShape } from './shapes.js';

/** The highest `maxDepth`, and the levels that a thrown value and a ref's form add. */
const MAX_DEPTH = 512;
/** The values of a message become the arguments of a call, which go on the stack. */
const MAX_VALUES = 65_535;

/** @throws RangeError or SyntaxError, unless the bytes are exactly one message that needs no attachment */
export function audit(source: Source, start: number, byteLength: number): void {
  new Audit(source, start, byteLength).message();
}

class Audit {
  readonly #source: Source;
  readonly #start: number;
  readonly #end: number;
  #offset: number;
  #classesNeeded = 0;
  /** For each of the message's shapes, how many keys it has. */
  #keyCounts: number[] | undefined;
  #revisited: Set<number> | undefined;

  constructor(source: Source, start: number, byteLength: number) {
    this.#source = source;
    this.#start = this.#offset = start;
    this.#end = start + byteLength;
  }

  message(): void {
    const classesOffset = this.#uint32();
    this.#values(below(this.#size(), MAX_VALUES + 1), 0);
    if (classesOffset !== 0 && classesOffset !== this.#offset - this.#start) refuse('its classes are misplaced');
    const classCount = classesOffset === 0 ? 0 : this.#size();
    for (let left = classCount; left > 0; left--) this.#string();
    if (classCount < this.#classesNeeded) refuse('a class is missing');
    if (this.#offset !== this.#end) refuse('it does not fill its frame');
  }

  #values(count: number, depth: number): void {
    for (let left = count; left > 0; left--) {
      const tag = this.#byte();
      if (tag <= LAST_PRIMITIVE_TAG) this.#primitive(tag);
      else this.#object(tag, depth + 1);
    }
  }

  #object(tag: number, depth: number): void {
    if (depth > MAX_DEPTH) refuse('it is nested too deeply');
    if (tag & REVISITED) {
      this.#revisited ??= new Set();
      this.#revisited.add(this.#offset - 1 - this.#start);
    }
    this.#values(this.#opening(tag & ~REVISITED, depth), depth);
  }

  /** Passes over an object up to the plain run of values that ends it, and gives their number. */
  #opening(tag: number, depth: number): number {
    switch (tag) {
      case Tag.Record:
        return this.#shape();
      case Tag.LikeRecord:
        return this.#keyCounts?.[this.#size()] ?? refuse('a shape is missing');
      case Tag.Array:
      case Tag.Set:
      case Tag.Ref:
        return this.#size();
      case Tag.Map:
        return this.#size() * 2;
      case Tag.Thrown:
        return 1;
      case Tag.BackReference:
        return this.#revisited?.has(this.#uint32()) ? 0 : refuse('it refers to no earlier object');
      case Tag.Dictionary:
      case Tag.Bare:
        return this.#fields(0, depth);
      case Tag.SparseArray:
        this.#size();
        return this.#fields(0, depth);
      case Tag.Instance:
        this.#class();
        return this.#fields(0, depth);
      case Tag.EncodedInstance:
        this.#class();
        return 1;
      case Tag.Error:
        return this.#error(depth);
      default:
        this.#leaf(tag);
        return 0;
    }
  }

  #shape(): number {
    const { bytes, view } = this.#source;
    const hash = this.#uint32() | 0;
    const wordCount = this.#byte();
    const { length } = incomingShape(hash, bytes, view, this.#take(wordCount * 8), wordCount).keys;
    this.#keyCounts ??= [];
    this.#keyCounts.push(length);
    return length;
  }

  /** @param flagBytes between each key and its value */
  #fields(flagBytes: number, depth: number): 0 {
    for (let left = this.#size(); left > 0; left--) {
      this.#string();
      this.#take(flagBytes);
      this.#values(1, depth);
    }
    return 0;
  }

  #error(depth: number): 0 {
    below(this.#byte(), ERROR_BASES.length);
    for (let left = this.#size(); left > 0; left--) {
      this.#class();
      this.#values(1, depth);
    }
    this.#values(2, depth);
    return this.#fields(1, depth);
  }

  #class(): void {
    this.#classesNeeded = Math.max(this.#classesNeeded, this.#size() + 1);
  }

  #leaf(tag: number): void {
    if (tag === Tag.Wrapper) {
      below(this.#byte(), WRAPPERS.length);
      for (let left = this.#size(); left > 0; left--) this.#primitive(below(this.#byte(), LAST_PRIMITIVE_TAG + 1));
      return;
    }
    if (tag === Tag.View) below(this.#byte(), VIEWS.length);
    else if (tag !== Tag.ArrayBuffer) refuse(`it has the tag ${tag}`);
    this.#take(this.#size());
  }

  #primitive(tag: number): void {
    if (tag === Tag.Int32) this.#take(4);
    else if (tag === Tag.Float64 || tag === Tag.BigInt64) this.#take(8);
    else if (tag === Tag.Latin1 || tag === Tag.Utf16) this.#string(tag);
    else if (tag === Tag.BigIntHex) {
      this.#take(1);
      this.#string();
    }
  }

  #string(tag = this.#byte()): void {
    if (tag !== Tag.Latin1 && tag !== Tag.Utf16) refuse('a string is missing');
    this.#take(this.#size() * (tag === Tag.Utf16 ? 2 : 1));
  }

  #size(): number {
    const size = this.#byte();
    return size < LONG_SIZE ? size : this.#uint32();
  }

  #byte(): number {
    return this.#source.bytes[this.#take(1)]!;
  }

  #uint32(): number {
    return this.#source.view.getUint32(this.#take(4), true);
  }

  #take(byteLength: number): number {
    const offset = this.#offset;
    if (offset + byteLength > this.#end) refuse('it is cut short');
    this.#offset = offset + byteLength;
    return offset;
  }
}

function below(number: number, limit: number): number {
  return number < limit ? number : refuse('a number in it is out of range');
}

function refuse(why: string): never {
  throw new RangeError(`The encoding is damaged: ${why}`);
}
