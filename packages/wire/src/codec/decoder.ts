import { bufferWith, ERROR_BASES, viewOn, viewOnCopy, WRAPPERS } from '../values/builtins.js';
import { createInstance, type LoadedClass, reviveInstance } from '../values/classes.js';
import { reviveClone } from '../values/cloned.js';
import { ErrorBuilder } from '../values/errors.js';
import { addField, type Fields, sparseArray } from '../values/fields.js';
import type { CodecHost } from '../values/host.js';
import { attachedBytes, HEAP_BYTES } from '../values/sizes.js';
import { noteArrival } from '../values/transfer.js';
import { LAST_PRIMITIVE_TAG, REVISITED, Tag } from './format.js';
import type { Source } from './packet.js';
import { Reader } from './reader.js';
import type { IncomingShape } from './shapes.js';

/** The offset of an object that nothing refers to again. */
const ONCE = -1;
/** A guess. The values of this many bytes take about as much memory as a worker's young generation has. */
const HUGE_BYTES = 1024 * 1024;

/** Reads one message at a time. */
export class Decoder {
  /** About how much memory the last message's values take. */
  bytes = 0;
  readonly #host: Pick<CodecHost, 'reviveRef'>;
  readonly #input = new Reader();
  /** The message's shapes are the first `#shapeCount`. */
  readonly #shapes: IncomingShape[] = [];
  #shapeCount = 0;
  #classes: readonly LoadedClass[] | undefined;
  /** The objects that the message refers to again, by offset. */
  #revisited: Map<number, unknown> | undefined;
  #inThrown = false;

  constructor(host: Pick<CodecHost, 'reviveRef'>) {
    this.#host = host;
  }

  decode(source: Source, start: number, attachments?: readonly unknown[], classes?: readonly LoadedClass[]): unknown[] {
    const input = this.#input;
    input.begin(source, start, attachments);
    this.#classes = classes;
    this.#shapeCount = 0;
    this.bytes = 0;
    try {
      const count = input.size();
      // Literals are packed, which keeps spreading them into a call on V8's fast path.
      if (count === 1) return [this.value()];
      if (count === 2) return [this.value(), this.value()];
      if (count === 3) return [this.value(), this.value(), this.value()];
      return this.#elements([], count);
    } finally {
      this.bytes += input.offset + (attachments === undefined ? 0 : attachedBytes(attachments));
      input.end();
      this.#classes = this.#revisited = undefined;
    }
  }

  get isHuge(): boolean {
    return this.#input.offset > HUGE_BYTES;
  }

  value(): unknown {
    const tag = this.#input.byte();
    this.bytes += HEAP_BYTES.value;
    return tag <= LAST_PRIMITIVE_TAG ? this.#input.primitive(tag) : this.#object(tag);
  }

  #object(flaggedTag: number): unknown {
    const input = this.#input;
    const tag = flaggedTag & ~REVISITED;
    this.bytes += HEAP_BYTES.object;
    const offset = tag === flaggedTag ? ONCE : input.offset - 1;
    switch (tag) {
      case Tag.Record:
      case Tag.LikeRecord: {
        const shape = tag === Tag.Record ? this.#newShape() : this.#shapes[input.size()]!;
        return offset === ONCE ? shape.build(this) : this.#revisitedRecord(offset, shape);
      }
      case Tag.Array:
        return this.#array(offset, input.size());
      case Tag.Ref:
        return this.#remember(offset, this.#host.reviveRef(this.#array(ONCE, input.size())));
      case Tag.BackReference:
        return this.#revisited!.get(input.uint32());
      case Tag.Dictionary:
        return this.#dictionary(offset, input.size());
      case Tag.Bare:
        return this.#bare(offset, input.size());
      case Tag.SparseArray:
        return this.#fields(this.#remember(offset, sparseArray(input.size())));
      case Tag.Map:
        this.bytes += HEAP_BYTES.collection;
        return this.#entries(this.#remember(offset, new Map()));
      case Tag.Set:
        this.bytes += HEAP_BYTES.collection;
        return this.#members(this.#remember(offset, new Set()));
      case Tag.Instance:
        return this.#fields(this.#remember(offset, createInstance(this.#class(), this.#inThrown)));
      case Tag.EncodedInstance:
        return this.#remember(offset, reviveInstance(this.#class(), this.value(), this.#inThrown));
      case Tag.Error:
        return this.#error(offset);
      case Tag.Thrown:
        return this.#thrown();
      default:
        this.bytes += HEAP_BYTES.leaf;
        return this.#remember(offset, this.#leaf(tag));
    }
  }

  /** A container is remembered while still empty, since its contents may refer to it. */
  #remember<T>(offset: number, value: T): T {
    if (offset === ONCE) return value;
    this.#revisited ??= new Map();
    this.#revisited.set(offset, value);
    return value;
  }

  #newShape(): IncomingShape {
    const shape = this.#input.shape();
    this.#shapes[this.#shapeCount++] = shape;
    return shape;
  }

  #revisitedRecord(offset: number, { keys }: IncomingShape): object {
    const record = this.#remember(offset, {});
    for (let i = 0; i < keys.length; i++) addField(record, keys[i]!, this.value());
    return record;
  }

  #elements(array: unknown[], length: number): unknown[] {
    for (let i = 0; i < length; i++) array.push(this.value());
    return array;
  }

  /** An array that grew by `push` would have room to spare: 17 elements, at least. */
  #array(offset: number, length: number): unknown[] {
    const array = this.#remember(offset, new Array<unknown>(length));
    for (let i = 0; i < length; i++) array[i] = this.value();
    return array;
  }

  #dictionary(offset: number, size: number): object {
    return size === 0 ? this.#remember(offset, {}) : Object.setPrototypeOf(this.#bare(offset, size), Object.prototype);
  }

  /** An object without a prototype inherits no setter, so each field takes one plain assignment. */
  #bare(offset: number, size: number): object {
    const owner: Fields = this.#remember(offset, Object.create(null));
    for (let left = size; left > 0; left--) owner[this.#input.string()] = this.value();
    return owner;
  }

  #fields(owner: object): object {
    for (let left = this.#input.size(); left > 0; left--) addField(owner, this.#input.string(), this.value());
    return owner;
  }

  #entries(map: Map<unknown, unknown>): object {
    for (let left = this.#input.size(); left > 0; left--) map.set(this.value(), this.value());
    return map;
  }

  #members(set: Set<unknown>): object {
    for (let left = this.#input.size(); left > 0; left--) set.add(this.value());
    return set;
  }

  /** Reads an object that holds no other: binary data, one of Node's objects, or a wrapper such as Date. */
  #leaf(tag: number): unknown {
    const input = this.#input;
    if (tag === Tag.ArrayBuffer) return this.#attachedContents() ?? bufferWith(input.bytes());
    if (tag === Tag.Attachment) return noteArrival(input.attachment(input.uint32()) as object);
    if (tag === Tag.Clone) return reviveClone(input.attachment(input.uint32()) as object);
    const type = input.byte();
    if (tag === Tag.View) {
      const copy = this.#attachedContents();
      return copy === undefined ? viewOnCopy(type, input.bytes()) : viewOn(type, copy, 0, copy.byteLength);
    }
    if (tag === Tag.Wrapper) return WRAPPERS[type]!.create(input.list());
    const buffer = input.attachment(input.size()) as ArrayBufferLike;
    return viewOn(type, buffer, input.primitive() as number, input.primitive() as number);
  }

  /** Returns undefined if the bytes follow in the frame. */
  #attachedContents(): ArrayBuffer | undefined {
    const input = this.#input;
    return input.byte() === Tag.Bytes ? undefined : (input.attachment(input.uint32()) as ArrayBuffer);
  }

  #class(): LoadedClass {
    return this.#classes![this.#input.size()]!;
  }

  #error(offset: number): object {
    const input = this.#input;
    const base = ERROR_BASES[input.byte()]!;
    const classes: [LoadedClass, unknown][] = [];
    for (let left = input.size(); left > 0; left--) classes.push([this.#class(), this.value()]);
    const builder = new ErrorBuilder(base, classes, this.value(), this.value());
    this.#remember(offset, builder.error);
    for (let left = input.size(); left > 0; left--) builder.add(input.string(), input.byte() === 1, this.value());
    return builder.finish();
  }

  #thrown(): unknown {
    this.#inThrown = true;
    try {
      return this.value();
    } finally {
      this.#inThrown = false;
    }
  }
}

/** The keys of a message's classes and its whole length, or undefined if it has no classes. */
export function classKeysOf(source: Source, start: number): { keys: string[]; byteLength: number } | undefined {
  if (source.view.getUint32(start, true) === 0) return undefined;
  const input = new Reader();
  input.offset = input.begin(source, start);
  return { keys: input.list() as string[], byteLength: input.offset };
}
