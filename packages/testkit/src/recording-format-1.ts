/**
 * Translates the arguments of a format 1 recording into those of format 2. Nothing writes these bytes any more, so this
 * file never changes with the codecs. Numbers are little-endian, and offsets count from the first byte.
 *
 *   message   u32 offset of classes, or 0 │ size │ value × size │ classes
 *   classes   size │ string × size
 *   size      u8 below 255, or 255 │ u32
 *   value     u8 tag │ what `OldTag` lists for it
 *   fields    size │ (string │ value) × size
 *   bytes     size │ u8 × size
 */
import { numberNode, type PackedValues, pack, stringNode, Tag } from '@corecast/wire/msgpack';

const OldTag = {
  Undefined: 0,
  Null: 1,
  False: 2,
  True: 3,
  Int32: 4, // i32
  Float64: 5, // f64
  BigInt64: 6, // i64
  BigIntHex: 7, // u8 negative │ string, the magnitude in hexadecimal
  Latin1: 8, // size │ u8 × size
  Utf16: 9, // size │ u16 × size
  BackReference: 10, // u32 offset of an earlier object
  Thrown: 11, // value
  Record: 12, // i32 hash │ u8 n │ 8 × n bytes, the keys as JSON │ a value for each key
  LikeRecord: 13, // size, which earlier Record has the same keys │ a value for each key
  Dictionary: 14, // fields
  Bare: 15, // fields
  Array: 16, // size │ value × size
  SparseArray: 17, // size, the length │ fields
  Map: 18, // size │ (value │ value) × size
  Set: 19, // size │ value × size
  Ref: 20, // size, always 1 │ string, the path
  Wrapper: 21, // u8 index in WRAPPERS │ size │ value × size
  ArrayBuffer: 22, // bytes
  View: 23, // u8 index in VIEWS │ bytes
  Instance: 26, // size, the class │ fields
  EncodedInstance: 27, // size, the class │ value
  // u8 index in ERROR_BASES │ size │ (size, a class │ value) × size │ value, the name │ value, the message │
  // size │ (string │ u8 enumerable │ value) × size
  Error: 28,
} as const;

/** A flag on the tag of an object that is referred to again. */
const REVISITED = 0x80;

const WRAPPERS = ['Date', 'RegExp', 'URL', 'Number', 'String', 'Boolean', 'BigInt'];
const VIEWS = [
  ...['Buffer', 'DataView', 'Uint8Array', 'Uint8ClampedArray', 'Int8Array', 'Uint16Array', 'Int16Array', 'Uint32Array'],
  ...['Int32Array', 'Float16Array', 'Float32Array', 'Float64Array', 'BigInt64Array', 'BigUint64Array'],
];
const ERROR_BASES = [
  ...['Error', 'TypeError', 'RangeError', 'SyntaxError', 'ReferenceError', 'EvalError', 'URIError', 'AggregateError'],
  ...['SuppressedError', 'DOMException'],
];

/** The refs are paths, and the class keys are names. */
export function upgradeFormat1(bytes: Buffer): PackedValues<string> {
  return new Format1Reader(bytes).message();
}

/** Reads each value as a node of the MessagePack format. */
class Format1Reader {
  readonly #bytes: Buffer;
  #offset = 0;
  readonly #refs: string[] = [];
  /** The keys of each Record so far. */
  readonly #shapes: string[][] = [];
  /** Format 2 names an object by its number, and format 1 by its offset. */
  readonly #numbersByOffset = new Map<number, number>();

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  message(): PackedValues<string> {
    const hasClasses = this.#uint32() !== 0;
    const nodes = this.#list(() => this.#value());
    return { bytes: pack(nodes), refs: this.#refs, classKeys: hasClasses ? this.#list(() => this.#string()) : [] };
  }

  #value(): unknown {
    const offset = this.#offset;
    const tag = this.#byte() & ~REVISITED;
    if (tag <= OldTag.Utf16) return this.#primitive(tag);
    if (tag === OldTag.BackReference) return [Tag.BackReference, this.#numbersByOffset.get(this.#uint32())];
    if (tag === OldTag.Thrown) return [Tag.Thrown, this.#value()];
    this.#numbersByOffset.set(offset, this.#numbersByOffset.size);
    return this.#object(tag);
  }

  #primitive(tag: number): unknown {
    switch (tag) {
      case OldTag.Undefined:
        return undefined;
      case OldTag.Null:
        return null;
      case OldTag.False:
      case OldTag.True:
        return tag === OldTag.True;
      case OldTag.Int32:
        return this.#take(4).readInt32LE();
      case OldTag.Float64:
        return numberNode(this.#take(8).readDoubleLE());
      case OldTag.BigInt64:
        return this.#take(8).readBigInt64LE();
      case OldTag.BigIntHex:
        return [Tag.BigInt, (this.#byte() === 1 ? '-' : '') + this.#string()];
      default:
        return stringNode(this.#string(tag));
    }
  }

  #object(tag: number): unknown {
    const value = () => this.#value();
    const pair = (): [unknown, unknown] => [this.#value(), this.#value()];
    switch (tag) {
      case OldTag.Record:
      case OldTag.LikeRecord: {
        const keys = tag === OldTag.Record ? this.#newShape() : this.#shapes[this.#size()]!;
        return new Map(keys.map((key) => [stringNode(key), this.#value()]));
      }
      case OldTag.Dictionary:
        return new Map(this.#list(pair));
      case OldTag.Bare:
        return [Tag.Bare, ...this.#list(pair).flat()];
      case OldTag.Array:
        return [Tag.Array, ...this.#list(value)];
      case OldTag.SparseArray:
        return [Tag.SparseArray, this.#size(), ...this.#list(pair).flat()];
      case OldTag.Map:
        return [Tag.Map, ...this.#list(pair).flat()];
      case OldTag.Set:
        return [Tag.Set, ...this.#list(value)];
      case OldTag.Ref:
        return [Tag.Ref, this.#refs.push(...this.#list(() => this.#string())) - 1];
      case OldTag.Wrapper:
        return [Tag.Wrapper, WRAPPERS[this.#byte()], ...this.#list(value)];
      case OldTag.ArrayBuffer:
        return [Tag.ArrayBuffer, this.#take(this.#size())];
      case OldTag.View:
        return [Tag.View, VIEWS[this.#byte()], this.#take(this.#size())];
      case OldTag.Instance:
        return [Tag.Instance, this.#size(), ...this.#list(pair).flat()];
      case OldTag.EncodedInstance:
        return [Tag.EncodedInstance, this.#size(), this.#value()];
      case OldTag.Error:
        return this.#error();
      default:
        throw new RangeError(`its arguments have the unknown tag ${tag}`);
    }
  }

  #newShape(): string[] {
    this.#uint32(); // The hash is not needed.
    const keys = JSON.parse(this.#take(8 * this.#byte()).toString());
    this.#shapes.push(keys);
    return keys;
  }

  #error(): unknown[] {
    const base = ERROR_BASES[this.#byte()];
    const classes = this.#list(() => [this.#size(), this.#value()]);
    const [name, message] = [this.#value(), this.#value()];
    const fields = this.#list(() => [this.#value(), this.#byte() === 1, this.#value()]);
    return [Tag.Error, base, classes.length, ...classes.flat(), name, message, ...fields.flat()];
  }

  #list<T>(readItem: () => T): T[] {
    const items: T[] = [];
    for (let left = this.#size(); left > 0; left--) items.push(readItem());
    return items;
  }

  #string(tag = this.#byte()): string {
    const length = this.#size();
    return tag === OldTag.Latin1 ? this.#take(length).toString('latin1') : this.#take(2 * length).toString('utf16le');
  }

  #size(): number {
    const size = this.#byte();
    return size < 255 ? size : this.#uint32();
  }

  #byte(): number {
    return this.#bytes.readUInt8(this.#offset++);
  }

  #uint32(): number {
    return this.#take(4).readUInt32LE();
  }

  #take(length: number): Buffer {
    const start = this.#offset;
    this.#offset += length;
    if (this.#offset > this.#bytes.length) throw new RangeError('its arguments are cut short');
    return this.#bytes.subarray(start, this.#offset);
  }
}
