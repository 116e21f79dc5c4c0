import type { Transferable } from './movable.js';
import type { NodeType } from './node-types.js';
import { Unsendable } from './unsendable.js';

/** Room enough for what does not count towards the size limit, and still a small integer to V8. */
export const UNMETERED = 2 ** 29;

/**
 * An encoding, as `ValueWalker` drives it. The walker has checked each value already. Every `begin…` is followed by
 * the contents that its comment lists, and then by `end`. A field is a `string`, its key, and then a value.
 */
export interface ValueWriter<Checkpoint = unknown> {
  /** Bytes left under the size limit. A write that needs more throws `tooLarge`. */
  room: number;

  checkpoint(): Checkpoint;
  /** Undoes everything that was written since the checkpoint. */
  rewind(checkpoint: Checkpoint): void;

  /** Announces the object that is written next, and returns the id by which a back reference names it. */
  nextObject(): number;
  backReference(id: number): void;

  /** A shortcut for `primitive` that never throws. It may return false for any value, and then has written nothing. */
  scalar(value: unknown): boolean;
  /** Throws `notData` for a function or a symbol. */
  primitive(value: unknown): void;
  string(text: string): void;
  /** A shortcut, like `scalar`, for the strings that an array starts with. Returns how many it has written. */
  leadingStrings(array: readonly unknown[], length: number): number;
  /** @param type an index in `WRAPPERS` */
  wrapper(type: number, parts: readonly unknown[]): void;
  /** @param type an index in `VIEWS` */
  view(type: number, view: ArrayBufferView): void;
  arrayBuffer(buffer: ArrayBuffer): void;

  /** Notes an item that `transfer` lists. */
  move(item: Transferable): void;
  /** Writes a buffer that travels beside the bytes. Returns false if this one does not. */
  attachment(item: object): boolean;
  /** Writes or refuses something that only Node can clone or move. */
  nodeObject(value: object, type: NodeType): void;

  /** Fields follow if it returns true. Otherwise the keys are written already, and only the values follow. */
  beginRecord(keys: readonly string[]): boolean;
  /** Fields follow. */
  beginBare(fieldCount: number): void;
  /** Elements follow. */
  beginArray(length: number): void;
  /** Fields follow. */
  beginSparseArray(length: number, fieldCount: number): void;
  /** Keys and values follow in turn. */
  beginMap(size: number): void;
  /** Members follow. */
  beginSet(size: number): void;
  /** The values of the ref's form follow. */
  beginRef(length: number): void;
  /** Fields follow. */
  beginInstance(classKey: string, fieldCount: number): void;
  /** The value from `static encode` follows. */
  beginEncodedInstance(classKey: string): void;
  /** The thrown value follows. */
  beginThrown(): void;
  /**
   * There follow `errorClass` and its data for each class, the inherited name and message, `errorFields`, and
   * `errorField` and a value for each field.
   * @param base an index in `ERROR_BASES`
   */
  beginError(base: number, classCount: number): void;
  errorClass(classKey: string): void;
  errorFields(count: number): void;
  errorField(key: string, enumerable: boolean): void;
  end(): void;
}

export function tooLarge(maxBytes: number): Unsendable {
  return new Unsendable(`the message is larger than the limit of ${maxBytes} bytes`);
}

export function notData(value: unknown): Unsendable {
  return new Unsendable(`a ${typeof value} cannot be sent`);
}
