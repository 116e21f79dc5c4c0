/**
 * Values as standard MessagePack, for everything that leaves the process. A message is an array of values, and depends
 * on no other message. Refs and classes are indexes into two tables that travel beside the bytes, so that a gateway can
 * translate them without reading the values. A value is one of these:
 *
 *   nil, bool, str             itself
 *   int up to 32 bits, float   a number
 *   int of 64 bits             a BigInt
 *   fixext 1 of type 0         undefined. No other extension is used.
 *   bin                        a Buffer
 *   map                        a plain object
 *   array                      a `Tag`, and then what its comment lists
 *
 * Objects are numbered from 0 in the order in which they begin, and so are maps. `fields` are keys and values in turn.
 * Recordings keep these bytes, so a tag never changes its number or its meaning.
 */
export const Tag = {
  /** elements */
  Array: 0,
  /** the number of an earlier map │ a value for each of its keys. A plain object whose keys are not repeated. */
  LikeRecord: 1,
  /** fields, of an object with a null prototype */
  Bare: 2,
  /** length │ fields. An array with holes or named fields. */
  SparseArray: 3,
  /** keys and values in turn */
  Map: 4,
  /** members */
  Set: 5,
  /** an index in the table of refs */
  Ref: 6,
  /** a name in `WRAPPERS` │ primitives */
  Wrapper: 7,
  /** a name in `VIEWS` │ bin, with little-endian elements */
  View: 8,
  /** bin */
  ArrayBuffer: 9,
  /** class │ fields */
  Instance: 10,
  /** class │ the value from `static encode` */
  EncodedInstance: 11,
  /**
   * a name in `ERROR_BASES` │ n │ (class │ the value from `static encode`) × n, nearest class first │
   * the inherited name │ the inherited message │ (key │ bool, whether enumerable │ value) for each own property
   */
  Error: 12,

  // The rest are not objects of their own, and take no number.

  /** the number of an earlier object */
  BackReference: 13,
  /** a value, in which the reader describes whatever it cannot rebuild */
  Thrown: 14,
  /** nothing */
  NegativeZero: 15,
  /** str, in hexadecimal, with a minus sign if negative */
  BigInt: 16,
  /** bin, in UTF-16LE. A string that UTF-8 would change. */
  Utf16: 17,
} as const;

/** A message's bytes, and the two tables that they refer to. */
export interface PackedValues<Ref = object> {
  readonly bytes: Buffer;
  readonly refs: Ref[];
  readonly classKeys: string[];
}

/** Bytes that no encoder of this format has written. */
export class MalformedMessage extends RangeError {
  override readonly name = 'MalformedMessage';

  constructor(why: string, options?: ErrorOptions) {
    super(`The encoding is damaged: ${why}`, options);
  }
}

/** msgpackr writes -0 as 0. */
export function numberNode(value: number): unknown {
  return Object.is(value, -0) ? [Tag.NegativeZero] : value;
}

/** UTF-8 cannot hold a lone surrogate, and its decoders drop a leading byte order mark. */
export function stringNode(text: string): string | [number, Buffer] {
  return text.isWellFormed() && !text.startsWith('\ufeff') ? text : [Tag.Utf16, Buffer.from(text, 'utf16le')];
}
