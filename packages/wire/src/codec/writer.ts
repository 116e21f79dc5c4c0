import { bufferWith } from '../values/builtins.js';
import { notData, tooLarge } from '../values/writer.js';
import { Attachments } from './attachments.js';
import { LONG_SIZE, sizeBytes, Tag } from './format.js';
import { Packet, RETAINED_BYTES } from './packet.js';
import { MAX_SCALAR_BYTES, writeScalar } from './scalars.js';
import { EncodedKeys, type OutgoingShape, UNCACHED } from './shapes.js';

/** From about this size the channel was measured to beat the ring, into which V8 copies a word at a time. */
const ATTACHED_FROM_BYTES = 32 * 1024;

/** V8 answers this without a scan for a string that it stores as one byte a character. */
const BEYOND_LATIN1 = /[\u0100-\uffff]/;

/** Strings are joined this many at a time, if they average this length. Shorter ones were measured not to gain. */
const JOINED_STRINGS = 128;
const JOINED_FROM_CHARS = 12;
/** The tag of a string and the place for its size. */
const STRING_HEAD = String.fromCharCode(Tag.Latin1, 0);

const TAG_AND_INT32_BYTES = 5;

const NO_PACKET = new Packet();

/** Writes the primitives that `Reader` reads, and keeps the message within its size limit. */
export class Writer {
  protected readonly attachments = new Attachments();
  readonly #maxBytes: number;
  /** The packet's views and length are mirrored here, which saves a load at each write. */
  #packet = NO_PACKET;
  #bytes = NO_PACKET.bytes;
  #view = NO_PACKET.view;
  #capacity = 0;
  #length = 0;
  /** Where the message starts in the packet, and the packet length past which it is too large. */
  #start = 0;
  #ceiling = 0;
  /** The lesser of the ceiling and the capacity, so that one comparison guards each write. */
  #guard = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** Starts a message, without classes, at the packet's end. The packet's length stays as it is until `commit`. */
  protected begin(packet: Packet): void {
    if (packet.view !== this.#view) this.#mirror(packet);
    this.#start = this.#length = packet.length;
    this.attachments.begin(packet);
    this.#setCeiling(this.#length + this.#maxBytes);
    const offset = this.#claim(4);
    this.#view.setInt32(offset, 0, true);
  }

  protected beginClasses(): void {
    this.#view.setUint32(this.#start, this.offset, true);
  }

  protected commit(): void {
    this.attachments.commit(this.#packet);
    this.#packet.length = this.#length;
  }

  /** Lets go of whatever may be huge. The packet will not keep such a large buffer either. */
  protected release(): void {
    this.attachments.end();
    if (this.#capacity > RETAINED_BYTES) this.#mirror(NO_PACKET);
  }

  #mirror(packet: Packet): void {
    this.#packet = packet;
    this.#bytes = packet.bytes;
    this.#view = packet.view;
    this.#capacity = packet.bytes.length;
  }

  /** The offset counts from the start of the message. */
  protected get offset(): number {
    return this.#length - this.#start;
  }

  protected set offset(offset: number) {
    this.#length = this.#start + offset;
  }

  get room(): number {
    return this.#ceiling - this.#length;
  }

  set room(byteLength: number) {
    this.#setCeiling(this.#length + byteLength);
  }

  #setCeiling(ceiling: number): void {
    this.#ceiling = ceiling;
    this.#guard = Math.min(ceiling, this.#capacity);
  }

  /** Claims the next bytes and gives their offset in the packet. It may replace the views: read them after. */
  #claim(byteLength: number): number {
    const offset = this.#length;
    const end = offset + byteLength;
    if (end > this.#guard) {
      if (end > this.#ceiling) throw tooLarge(this.#maxBytes);
      this.#grow(end);
    }
    this.#length = end;
    return offset;
  }

  #grow(end: number): void {
    this.#packet.grow(end, this.#length);
    this.#mirror(this.#packet);
    this.#setCeiling(this.#ceiling);
  }

  protected byte(byte: number): void {
    const offset = this.#claim(1);
    this.#bytes[offset] = byte;
  }

  /** Sets bits in a byte that is written already. */
  protected flag(offset: number, bits: number): void {
    this.#bytes[this.#start + offset]! |= bits;
  }

  protected size(size: number): void {
    if (size < LONG_SIZE) this.byte(size);
    else this.tagAndInt32(LONG_SIZE, size);
  }

  protected tagAndSize(tag: number, size: number): void {
    this.byte(tag);
    this.size(size);
  }

  protected tagAndInt32(tag: number, value: number): void {
    const offset = this.#claim(TAG_AND_INT32_BYTES);
    const view = this.#view;
    view.setUint8(offset, tag);
    view.setInt32(offset + 1, value, true);
  }

  scalar(value: unknown): boolean {
    const offset = this.#length;
    if (offset + MAX_SCALAR_BYTES > this.#guard) return false;
    const end = writeScalar(this.#view, offset, value);
    if (end < 0) return false;
    this.#length = end;
    return true;
  }

  primitive(value: unknown): void {
    if (typeof value === 'string') this.string(value);
    else if (typeof value === 'bigint') this.#bigint(value);
    else if (!this.#meteredScalar(value)) throw notData(value);
  }

  /** Unlike `scalar`, this also works close to the end of the packet's buffer, and to the limit. */
  #meteredScalar(value: unknown): boolean {
    const offset = this.#length;
    if (offset + MAX_SCALAR_BYTES > this.#capacity) this.#grow(offset + MAX_SCALAR_BYTES);
    const end = writeScalar(this.#view, offset, value);
    if (end >= 0) this.#claim(end - offset);
    return end >= 0;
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
    if (!this.#meteredScalar(text)) this.#longString(text, true);
  }

  #longString(text: string, mayAttach: boolean): void {
    const wide = BEYOND_LATIN1.test(text);
    const byteLength = wide ? text.length * 2 : text.length;
    const inlineBytes = 1 + sizeBytes(text.length) + byteLength;
    if (mayAttach && this.#attaches(inlineBytes)) {
      this.#attached(Tag.AttachedString, this.attachments.addCopied(text), inlineBytes);
      return;
    }
    this.tagAndSize(wide ? Tag.Utf16 : Tag.Latin1, text.length);
    const offset = this.#claim(byteLength);
    this.#bytes.write(text, offset, byteLength, wide ? 'utf16le' : 'latin1');
  }

  leadingStrings(array: readonly unknown[], length: number): number {
    let count = 0;
    for (; count + JOINED_STRINGS <= length; count += JOINED_STRINGS) {
      const texts = shortStringsAt(array, count);
      if (texts === undefined || !this.#joinedStrings(texts)) break;
    }
    return count;
  }

  /** Writes the bytes that `string` would for each text, in one call into Node. Returns false if it writes nothing. */
  #joinedStrings(texts: readonly string[]): boolean {
    const joined = texts.join(STRING_HEAD);
    const byteLength = STRING_HEAD.length + joined.length;
    const gains = byteLength >= texts.length * (STRING_HEAD.length + JOINED_FROM_CHARS);
    if (!gains || byteLength > this.room || BEYOND_LATIN1.test(joined)) return false;
    let offset = this.#claim(byteLength);
    const bytes = this.#bytes;
    bytes[offset] = Tag.Latin1;
    bytes.write(joined, offset + STRING_HEAD.length, 'latin1');
    for (const { length } of texts) {
      bytes[offset + 1] = length;
      offset += STRING_HEAD.length + length;
    }
    return true;
  }

  /** Writes strings in place, so that they can be read by themselves, or cached as bytes. */
  protected inlineStrings(texts: readonly string[]): void {
    this.size(texts.length);
    for (const text of texts) if (!this.#meteredScalar(text)) this.#longString(text, false);
  }

  protected contents(bytes: Uint8Array): void {
    const inlineBytes = 1 + sizeBytes(bytes.length) + bytes.length;
    if (this.#attaches(inlineBytes)) {
      this.#attached(Tag.Attachment, this.attachments.add(bufferWith(bytes)), inlineBytes);
      return;
    }
    this.tagAndSize(Tag.Bytes, bytes.length);
    const offset = this.#claim(bytes.length);
    this.#bytes.set(bytes, offset);
  }

  #attaches(inlineBytes: number): boolean {
    return inlineBytes >= ATTACHED_FROM_BYTES && inlineBytes > this.#packet.maxInlineBytes && inlineBytes <= this.room;
  }

  /** The attachment counts as if it were in the frame, so that the limit is the same on every route. */
  #attached(tag: number, index: number, inlineBytes: number): void {
    this.tagAndInt32(tag, index);
    this.room -= inlineBytes - TAG_AND_INT32_BYTES;
  }

  /** Begins a `Record`. */
  protected shape(shape: OutgoingShape, keys: readonly string[]): void {
    const { encoded } = shape;
    if (encoded === undefined) {
      this.#newShape(shape, keys);
      return;
    }
    const { words } = encoded;
    this.tagAndInt32(Tag.Record, encoded.hash);
    const offset = this.#claim(words.length * 8);
    const view = this.#view;
    for (let i = 0; i < words.length; i++) view.setFloat64(offset + i * 8, words[i]!, true);
  }

  #newShape(shape: OutgoingShape, keys: readonly string[]): void {
    this.tagAndInt32(Tag.Record, UNCACHED);
    const start = this.#length;
    this.inlineStrings(keys);
    while ((this.#length - start) % 8 !== 0) this.byte(0);
    if (shape.messageId >= 0) shape.encoded = EncodedKeys.of(this.#view, start, this.#length);
  }
}

/** The next strings to join, or undefined unless they all have a size of one byte. */
function shortStringsAt(array: readonly unknown[], start: number): string[] | undefined {
  const texts = [];
  for (let i = start; i < start + JOINED_STRINGS; i++) {
    const text = array[i];
    if (typeof text !== 'string' || text.length >= LONG_SIZE) return undefined;
    texts.push(text);
  }
  return texts;
}
