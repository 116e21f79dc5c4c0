import { LONG_SIZE, REVISITED, Tag } from './format.js';
import { Packet, RETAINED_BYTES } from './packet.js';
import type { OutgoingShape } from './shapes.js';
import { Unsendable } from './unsendable.js';

/** Up to this length a loop was measured to beat a call into Node. */
const LOOPED_CHARS = 40;
/** V8 answers this at once for a string that it stores as one byte a character. */
const BEYOND_LATIN1 = /[\u0100-\uffff]/;

/** Room enough for what does not count towards the limit, and still a small integer to V8. */
export const UNMETERED = 2 ** 29;

const NO_PACKET = new Packet();

let stamps = 0;

/** Appends the elements of `format.ts` to a packet, within a limit. It knows bytes, and nothing of objects. */
export class Writer {
  readonly #maxBytes: number;
  /** The packet's state is mirrored here, one load nearer. */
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
  /** Tells the shapes that this message has spelt out from those of any other. */
  #stamp = 0;
  #shapeCount = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  begin(packet: Packet, valueCount: number): void {
    if (packet.view !== this.#view) this.#mirror(packet);
    this.#start = this.#length = packet.length;
    this.room = this.#maxBytes;
    this.#classKeys = undefined;
    this.#stamp = this.#shapeCount = 0;
    const offset = this.#claim(4);
    this.#view.setInt32(offset, 0, true);
    this.size(valueCount);
  }

  /** Completes the message, and gives the length that the packet has with it. */
  end(): number {
    if (this.#classKeys !== undefined) {
      this.#view.setUint32(this.#start, this.offset, true);
      this.room = UNMETERED;
      this.list(this.#classKeys);
    }
    return this.#length;
  }

  /** Lets go of a buffer that the packet will not keep either. */
  release(): void {
    if (this.#bytes.length > RETAINED_BYTES) this.#mirror(NO_PACKET);
  }

  #mirror(packet: Packet): void {
    this.#packet = packet;
    this.#bytes = packet.bytes;
    this.#view = packet.view;
  }

  /** From the start of the message. */
  get offset(): number {
    return this.#length - this.#start;
  }

  /** Bytes left under the limit. To exempt a part from the limit, raise this before it and restore it after. */
  get room(): number {
    return this.#ceiling - this.#length;
  }

  set room(byteLength: number) {
    this.#ceiling = this.#length + byteLength;
    this.#guard = Math.min(this.#ceiling, this.#bytes.length);
  }

  get shapeCount(): number {
    return this.#shapeCount;
  }

  /** Takes back what was written since `offset` and `shapeCount` had these values. */
  rewind(offset: number, shapeCount: number): void {
    this.#length = this.#start + offset;
    this.#shapeCount = shapeCount;
    this.#stamp = 0;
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
    if (end > this.#ceiling) throw new Unsendable(`the message is larger than the limit of ${this.#maxBytes} bytes`);
    this.#packet.grow(end, this.#length);
    this.#mirror(this.#packet);
    this.#guard = Math.min(this.#ceiling, this.#bytes.length);
  }

  byte(byte: number): void {
    const offset = this.#claim(1);
    this.#bytes[offset] = byte;
  }

  size(size: number): void {
    if (size < LONG_SIZE) this.byte(size);
    else this.#int32(LONG_SIZE, size);
  }

  #int32(tag: number, value: number): void {
    const offset = this.#claim(5);
    const view = this.#view;
    view.setUint8(offset, tag);
    view.setInt32(offset + 1, value, true);
  }

  /** Writes a primitive, or refuses a function or a symbol. */
  primitive(value: unknown): void {
    if (typeof value === 'number') this.number(value);
    else if (typeof value === 'string') this.string(value);
    else this.#rarePrimitive(value);
  }

  #rarePrimitive(value: unknown): void {
    if (typeof value === 'boolean') this.byte(value ? Tag.True : Tag.False);
    else if (value === undefined) this.byte(Tag.Undefined);
    else if (value === null) this.byte(Tag.Null);
    else if (typeof value === 'bigint') this.#bigint(value);
    else throw new Unsendable(`a ${typeof value} cannot be sent`);
  }

  number(value: number): void {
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
      this.byte(Tag.BigInt64);
      const offset = this.#claim(8);
      this.#view.setBigInt64(offset, value, true);
    } else {
      this.byte(Tag.BigIntHex);
      this.byte(value < 0n ? 1 : 0);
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
    this.byte(wide ? Tag.Utf16 : Tag.Latin1);
    this.size(text.length);
    const offset = this.#claim(byteLength);
    this.#bytes.write(text, offset, byteLength, wide ? 'utf16le' : 'latin1');
  }

  list(primitives: readonly unknown[]): void {
    this.size(primitives.length);
    for (let i = 0; i < primitives.length; i++) this.primitive(primitives[i]);
  }

  bytes(bytes: Uint8Array): void {
    this.size(bytes.length);
    const offset = this.#claim(bytes.length);
    this.#bytes.set(bytes, offset);
  }

  /** Refers to the object that was written at `offset`. */
  earlier(offset: number): void {
    this.#int32(Tag.Earlier, offset);
    this.#bytes[this.#start + offset]! |= REVISITED;
  }

  classKey(key: string): void {
    this.#classKeys ??= [];
    const index = this.#classKeys.indexOf(key);
    this.size(index < 0 ? this.#classKeys.push(key) - 1 : index);
  }

  /** Opens a record. */
  shape(shape: OutgoingShape): void {
    if (shape.stamp === this.#stamp) {
      this.byte(Tag.LikeRecord);
      this.size(shape.index);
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
    if (this.#stamp === 0) this.#stamp = ++stamps;
    shape.stamp = this.#stamp;
    shape.index = this.#shapeCount++;
  }
}
