import { isArrayBuffer } from 'node:util/types';
import { bufferWith, bytesOf } from '../values/builtins.js';
import type { CodecLimits, SendingHost } from '../values/host.js';
import type { Transferable } from '../values/transfer.js';
import { Unsendable } from '../values/unsendable.js';
import { ValueWalker } from '../values/walker.js';
import { notData, tooLarge, UNMETERED, type ValueWriter } from '../values/writer.js';
import { Attachments } from './attachments.js';
import { LONG_SIZE, REVISITED, Tag } from './format.js';
import { Packet, RETAINED_BYTES } from './packet.js';
import { type OutgoingShape, outgoingShape } from './shapes.js';

/** Up to this length a loop was measured to beat a call into Node. */
const LOOPED_CHARS = 40;
/** V8 answers this at once for a string that it stores as one byte a character. */
const BEYOND_LATIN1 = /[\u0100-\uffff]/;

/** From about this size the channel was measured to beat the ring, into which V8 copies a word at a time. */
const LARGE_VIEW_BYTES = 32 * 1024;
/** What precedes a large view's bytes in a frame: the tag, the type and a long size. */
const VIEW_HEAD_BYTES = 7;

const NO_PACKET = new Packet();

let messageIds = 0;

interface Checkpoint {
  readonly length: number;
  readonly shapeCount: number;
}

/** Appends one message at a time to a packet, in the layout of `format.ts`. */
export class Encoder implements ValueWriter<Checkpoint> {
  readonly #maxBytes: number;
  readonly #walker: ValueWalker;
  readonly #attachments = new Attachments();
  #portsMove = true;
  /** The packet's views and length are mirrored here, which saves a load at each write. */
  #packet = NO_PACKET;
  #bytes = NO_PACKET.bytes;
  #view = NO_PACKET.view;
  #length = 0;
  /** Where the message starts in the packet, and the packet length past which it is too large. */
  #start = 0;
  #ceiling = 0;
  /** The lesser of the ceiling and the packet's capacity, so that one comparison guards each write. */
  #guard = 0;
  #classKeys: string[] | undefined;
  /** Marks the shapes whose keys this message has written. It is 0 until the first. */
  #messageId = 0;
  #shapeCount = 0;

  constructor(host: SendingHost, limits: CodecLimits) {
    this.#maxBytes = limits.maxBytes;
    this.#walker = new ValueWalker(host, limits.maxDepth, this);
  }

  /** Appends the message, or throws `Unsendable` and leaves the packet as it was. */
  encode(values: readonly unknown[], packet: Packet, portsMove: boolean): void {
    this.#portsMove = portsMove;
    try {
      this.#beginMessage(packet, values.length);
      this.#walker.walk(values);
      if (this.#classKeys !== undefined) this.#appendClassKeys(this.#classKeys);
      this.#attachments.commit(packet);
      packet.length = this.#length;
    } finally {
      this.#attachments.clear();
      // The packet will not keep such a large buffer either.
      if (this.#bytes.length > RETAINED_BYTES) this.#mirror(NO_PACKET);
    }
  }

  #beginMessage(packet: Packet, valueCount: number): void {
    if (packet.view !== this.#view) this.#mirror(packet);
    this.#attachments.begin(packet);
    this.#start = this.#length = packet.length;
    this.room = this.#maxBytes;
    this.#classKeys = undefined;
    this.#messageId = this.#shapeCount = 0;
    const offset = this.#claim(4);
    this.#view.setInt32(offset, 0, true);
    this.#size(valueCount);
  }

  #appendClassKeys(keys: readonly string[]): void {
    this.#view.setUint32(this.#start, this.#length - this.#start, true);
    this.room = UNMETERED;
    this.#list(keys);
  }

  #mirror(packet: Packet): void {
    this.#packet = packet;
    this.#bytes = packet.bytes;
    this.#view = packet.view;
  }

  get room(): number {
    return this.#ceiling - this.#length;
  }

  set room(byteLength: number) {
    this.#ceiling = this.#length + byteLength;
    this.#guard = Math.min(this.#ceiling, this.#bytes.length);
  }

  checkpoint(): Checkpoint {
    return { length: this.#length, shapeCount: this.#shapeCount };
  }

  rewind({ length, shapeCount }: Checkpoint): void {
    this.#length = length;
    this.#shapeCount = shapeCount;
    this.#messageId = 0;
  }

  /** Claims the next bytes and gives their offset in the packet. It may replace the views: read them after. */
  #claim(byteLength: number): number {
    const offset = this.#length;
    const end = offset + byteLength;
    if (end > this.#guard) this.#grow(end);
    this.#length = end;
    return offset;
  }

  #grow(end: number): void {
    if (end > this.#ceiling) throw tooLarge(this.#maxBytes);
    this.#packet.grow(end, this.#length);
    this.#mirror(this.#packet);
    this.#guard = Math.min(this.#ceiling, this.#bytes.length);
  }

  #byte(byte: number): void {
    const offset = this.#claim(1);
    this.#bytes[offset] = byte;
  }

  #size(size: number): void {
    if (size < LONG_SIZE) this.#byte(size);
    else this.#int32(LONG_SIZE, size);
  }

  #int32(tag: number, value: number): void {
    const offset = this.#claim(5);
    const view = this.#view;
    view.setUint8(offset, tag);
    view.setInt32(offset + 1, value, true);
  }

  primitive(value: unknown): void {
    if (typeof value === 'number') this.#number(value);
    else if (typeof value === 'string') this.string(value);
    else this.#rarePrimitive(value);
  }

  #rarePrimitive(value: unknown): void {
    if (typeof value === 'boolean') this.#byte(value ? Tag.True : Tag.False);
    else if (value === undefined) this.#byte(Tag.Undefined);
    else if (value === null) this.#byte(Tag.Null);
    else if (typeof value === 'bigint') this.#bigint(value);
    else throw notData(value);
  }

  #number(value: number): void {
    if ((value | 0) === value && !Object.is(value, -0)) {
      this.#int32(Tag.Int32, value);
      return;
    }
    const offset = this.#claim(9);
    const view = this.#view;
    view.setUint8(offset, Tag.Float64);
    view.setFloat64(offset + 1, value, true);
  }

  #bigint(value: bigint): void {
    if (BigInt.asIntN(64, value) === value) {
      this.#byte(Tag.BigInt64);
      const offset = this.#claim(8);
      this.#view.setBigInt64(offset, value, true);
    } else {
      this.#byte(Tag.BigIntHex);
      this.#byte(value < 0n ? 1 : 0);
      this.string((value < 0n ? -value : value).toString(16));
    }
  }

  string(text: string): void {
    const { length } = text;
    if (length <= LOOPED_CHARS) {
      const offset = this.#claim(2 + length);
      const bytes = this.#bytes;
      bytes[offset] = Tag.Latin1;
      bytes[offset + 1] = length;
      let bits = 0;
      for (let i = 0; i < length; i++) {
        const unit = text.charCodeAt(i);
        bytes[offset + 2 + i] = unit;
        bits |= unit;
      }
      if (bits <= 0xff) return;
      this.#length = offset;
    }
    this.#longOrWideString(text);
  }

  #longOrWideString(text: string): void {
    const wide = BEYOND_LATIN1.test(text);
    const byteLength = wide ? text.length * 2 : text.length;
    this.#byte(wide ? Tag.Utf16 : Tag.Latin1);
    this.#size(text.length);
    const offset = this.#claim(byteLength);
    this.#bytes.write(text, offset, byteLength, wide ? 'utf16le' : 'latin1');
  }

  #list(primitives: readonly unknown[]): void {
    this.#size(primitives.length);
    for (let i = 0; i < primitives.length; i++) this.primitive(primitives[i]);
  }

  #binary(bytes: Uint8Array): void {
    this.#size(bytes.length);
    const offset = this.#claim(bytes.length);
    this.#bytes.set(bytes, offset);
  }

  /** An object's id is its offset in the message. */
  nextObject(): number {
    return this.#length - this.#start;
  }

  backReference(offset: number): void {
    this.#int32(Tag.BackReference, offset);
    this.#bytes[this.#start + offset]! |= REVISITED;
  }

  wrapper(type: number, parts: readonly unknown[]): void {
    this.#byte(Tag.Wrapper);
    this.#byte(type);
    this.#list(parts);
  }

  view(type: number, view: ArrayBufferView): void {
    const attachments = this.#attachments;
    const index = attachments.indexOf(view.buffer);
    const { byteLength } = view;
    const roomAfter = this.room - VIEW_HEAD_BYTES - byteLength;
    if (index !== undefined) {
      this.#attachedView(type, index, view.byteOffset, byteLength);
    } else if (byteLength >= LARGE_VIEW_BYTES && byteLength > attachments.maxInlineBytes && roomAfter >= 0) {
      // The view counts as if it were in the frame, so that the limit is the same on every route.
      this.room = UNMETERED;
      this.#attachedView(type, attachments.add(bufferWith(bytesOf(view))), 0, byteLength);
      this.room = roomAfter;
    } else {
      this.#byte(Tag.View);
      this.#byte(type);
      this.#binary(bytesOf(view));
    }
  }

  #attachedView(type: number, index: number, byteOffset: number, byteLength: number): void {
    this.#byte(Tag.AttachedView);
    this.#byte(type);
    this.#size(index);
    this.#number(byteOffset);
    this.#number(byteLength);
  }

  arrayBuffer(buffer: ArrayBuffer): void {
    this.#byte(Tag.ArrayBuffer);
    this.#binary(new Uint8Array(buffer));
  }

  move(item: Transferable): void {
    if (!this.#portsMove && !isArrayBuffer(item)) {
      throw new Unsendable('a port can move only once, but a restart needs these values again; send it in a message');
    }
    this.#attachments.add(item);
  }

  attachment(item: object): boolean {
    const index = this.#attachments.indexOf(item);
    if (index !== undefined) this.#tagAndSize(Tag.Attachment, index);
    return index !== undefined;
  }

  beginRecord(keys: readonly string[]): boolean {
    const shape = outgoingShape(keys);
    if (shape === undefined) this.#tagAndSize(Tag.Dictionary, keys.length);
    else this.#shape(shape);
    return shape === undefined;
  }

  beginBare(fieldCount: number): void {
    this.#tagAndSize(Tag.Bare, fieldCount);
  }

  beginArray(length: number): void {
    this.#tagAndSize(Tag.Array, length);
  }

  beginSparseArray(length: number, fieldCount: number): void {
    this.#tagAndSize(Tag.SparseArray, length);
    this.#size(fieldCount);
  }

  beginMap(size: number): void {
    this.#tagAndSize(Tag.Map, size);
  }

  beginSet(size: number): void {
    this.#tagAndSize(Tag.Set, size);
  }

  beginRef(length: number): void {
    this.#tagAndSize(Tag.Ref, length);
  }

  beginInstance(classKey: string, fieldCount: number): void {
    this.#byte(Tag.Instance);
    this.#classKey(classKey);
    this.#size(fieldCount);
  }

  beginEncodedInstance(classKey: string): void {
    this.#byte(Tag.EncodedInstance);
    this.#classKey(classKey);
  }

  beginThrown(): void {
    this.#byte(Tag.Thrown);
  }

  beginError(base: number, classCount: number): void {
    this.#byte(Tag.Error);
    this.#byte(base);
    this.#size(classCount);
  }

  errorClass(classKey: string): void {
    this.#classKey(classKey);
  }

  errorFields(count: number): void {
    this.#size(count);
  }

  errorField(key: string, enumerable: boolean): void {
    this.string(key);
    this.#byte(enumerable ? 1 : 0);
  }

  /** A container's size is at its start, so its end needs no mark. */
  end(): void {}

  #tagAndSize(tag: number, size: number): void {
    this.#byte(tag);
    this.#size(size);
  }

  #classKey(key: string): void {
    this.#classKeys ??= [];
    const index = this.#classKeys.indexOf(key);
    this.#size(index < 0 ? this.#classKeys.push(key) - 1 : index);
  }

  #shape(shape: OutgoingShape): void {
    if (shape.messageId === this.#messageId) {
      this.#byte(Tag.LikeRecord);
      this.#size(shape.index);
      return;
    }
    const { words } = shape;
    const wordCount = words.length;
    const offset = this.#claim(6 + wordCount * 8);
    const view = this.#view;
    view.setUint8(offset, Tag.Record);
    view.setInt32(offset + 1, shape.hash, true);
    view.setUint8(offset + 5, wordCount);
    for (let i = 0; i < wordCount; i++) view.setFloat64(offset + 6 + i * 8, words[i]!, true);
    if (this.#messageId === 0) this.#messageId = ++messageIds;
    shape.messageId = this.#messageId;
    shape.index = this.#shapeCount++;
  }
}
