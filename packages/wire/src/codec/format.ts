/**
 * The bytes of one message. Numbers are little-endian, and offsets count from the message's first byte.
 *
 *   message   u32 offset of classes, or 0 │ size │ value × size │ classes
 *   classes   size │ string × size                 the host's keys; they end the message, and values name them by index
 *   size      u8 below 255, or 255 │ u32
 *   value     u8 tag │ what `Tag` lists for it
 *   fields    size │ (string │ value) × size
 *   contents  `Bytes`, or an `Attachment` that is a copy of them
 *
 * A message depends on no earlier one, so any thread can read it, and a refused or lost message harms no other.
 * These bytes reach only the same version of this code, so the layout is free to change.
 */
export const Tag = {
  Undefined: 0,
  Null: 1,
  False: 2,
  True: 3,
  /** i32 */
  Int32: 4,
  /** f64 */
  Float64: 5,
  /** i64 */
  BigInt64: 6,
  /** u8 negative │ string, the magnitude in hexadecimal */
  BigIntHex: 7,
  /** size │ u8 × size */
  Latin1: 8,
  /** size │ u16 × size. Unlike UTF-8, this keeps lone surrogates. */
  Utf16: 9,
  /** u32 index among the attachments */
  AttachedString: 10,

  /** u32 offset of an object that came earlier, whose tag has `REVISITED` set */
  BackReference: 11,
  /** value, in which the reader describes whatever it cannot rebuild */
  Thrown: 12,
  /**
   * i32 hash of the keys, or 0 │ size │ string × size, the keys │ zeros, to a multiple of 8 bytes from the size │
   * value for each key
   */
  Record: 13,
  /** size, which of this message's `Record`s has the same keys │ value for each key */
  LikeRecord: 14,
  /** fields */
  Dictionary: 15,
  /** fields, of an object that inherits nothing */
  Bare: 16,
  /** size │ value × size */
  Array: 17,
  /** size, the length │ fields. For an array with holes or named fields. */
  SparseArray: 18,
  /** size │ (value │ value) × size */
  Map: 19,
  /** size │ value × size */
  Set: 20,
  /** size │ value × size, the host's form */
  Ref: 21,
  /** u8 index in `WRAPPERS` │ size │ primitive × size */
  Wrapper: 22,
  /** contents */
  ArrayBuffer: 23,
  /** u8 index in `VIEWS` │ contents */
  View: 24,
  /** u32 index among the attachments */
  Attachment: 25,
  /** u8 index in `VIEWS` │ size, the attachment │ number, the byte offset │ number, the byte length */
  AttachedView: 26,
  /** size, the class │ fields */
  Instance: 27,
  /** size, the class │ value from `static encode` */
  EncodedInstance: 28,
  /**
   * u8 index in `ERROR_BASES` │ size │ (size, a class │ value from `static encode`) × size, nearest class first │
   * value, the inherited name │ value, the inherited message │ size │ (string │ u8 enumerable │ value) × size
   */
  Error: 29,
  /** size │ u8 × size. This is not a value. */
  Bytes: 30,
  /** u32 index among the attachments, of what `cloneOf` or `portableOf` gave */
  Clone: 31,
} as const;

export const LAST_PRIMITIVE_TAG = Tag.AttachedString;

/** Set on an object's tag once the writer meets that object again, so that the reader remembers no other. */
export const REVISITED = 0x80;

export const LONG_SIZE = 255;

export function sizeBytes(size: number): number {
  return size < LONG_SIZE ? 1 : 5;
}
