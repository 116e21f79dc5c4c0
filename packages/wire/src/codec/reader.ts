import { LONG_SIZE, Tag } from './format.js';
import { Source } from './packet.js';
import { type IncomingShape, incomingShape } from './shapes.js';

const { fromCharCode } = String;

/** Past this length V8 joins strings as a rope, and a call into Node is the better way to a flat one. */
const JOINED_CHARS = 12;

const NOTHING = new Source(new ArrayBuffer(0));

/** Reads the primitives that `Encoder` wrote. It trusts the bytes, which come from this process. */
export class Reader {
  #source = NOTHING;
  #start = 0;
  #offset = 0;

  /** Returns the offset of the message's classes, or 0 if it has none. */
  begin(source: Source, start: number): number {
    this.#source = source;
    this.#start = this.#offset = start;
    return this.uint32();
  }

  /** Releases the source, which may be huge. */
  end(): void {
    this.#source = NOTHING;
  }

  /** The offset counts from the start of the message. */
  get offset(): number {
    return this.#offset - this.#start;
  }

  set offset(offset: number) {
    this.#offset = this.#start + offset;
  }

  /** Skips the next bytes and returns their offset. */
  #take(byteLength: number): number {
    const offset = this.#offset;
    this.#offset = offset + byteLength;
    return offset;
  }

  byte(): number {
    return this.#source.bytes[this.#offset++]!;
  }

  size(): number {
    const size = this.byte();
    return size < LONG_SIZE ? size : this.uint32();
  }

  uint32(): number {
    return this.#source.view.getUint32(this.#take(4), true);
  }

  primitive(tag = this.byte()): unknown {
    if (tag === Tag.Int32) return this.#source.view.getInt32(this.#take(4), true);
    if (tag === Tag.Latin1) return this.#latin1();
    if (tag === Tag.Float64) return this.#source.view.getFloat64(this.#take(8), true);
    return this.#rarePrimitive(tag);
  }

  #rarePrimitive(tag: number): unknown {
    switch (tag) {
      case Tag.Null:
        return null;
      case Tag.False:
        return false;
      case Tag.True:
        return true;
      case Tag.Utf16:
        return this.#utf16();
      case Tag.BigInt64:
        return this.#source.view.getBigInt64(this.#take(8), true);
      case Tag.BigIntHex:
        return (this.byte() === 1 ? -1n : 1n) * BigInt(`0x${this.string()}`);
      default:
        return undefined;
    }
  }

  list(): unknown[] {
    const primitives = new Array<unknown>(this.size());
    for (let i = 0; i < primitives.length; i++) primitives[i] = this.primitive();
    return primitives;
  }

  string(): string {
    return this.byte() === Tag.Latin1 ? this.#latin1() : this.#utf16();
  }

  #latin1(): string {
    const length = this.size();
    const at = this.#take(length);
    const { bytes } = this.#source;
    if (length > JOINED_CHARS) return bytes.toString('latin1', at, at + length);
    return length <= 6 ? shortText(bytes, at, length) : shortText(bytes, at, 6) + shortText(bytes, at + 6, length - 6);
  }

  #utf16(): string {
    const byteLength = this.size() * 2;
    const at = this.#take(byteLength);
    return this.#source.bytes.toString('utf16le', at, at + byteLength);
  }

  /** The result aliases the source: copy it before the message ends. */
  bytes(): Uint8Array {
    const length = this.size();
    return new Uint8Array(this.#source.buffer, this.#take(length), length);
  }

  shape(): IncomingShape {
    const hash = this.#source.view.getInt32(this.#take(4), true);
    const wordCount = this.byte();
    return incomingShape(hash, this.#source.bytes, this.#source.view, this.#take(wordCount * 8), wordCount);
  }
}

/** One call with a fixed number of arguments makes the string in one allocation. */
function shortText(b: Buffer, at: number, length: number): string {
  switch (length) {
    case 0:
      return '';
    case 1:
      return fromCharCode(b[at]!);
    case 2:
      return fromCharCode(b[at]!, b[at + 1]!);
    case 3:
      return fromCharCode(b[at]!, b[at + 1]!, b[at + 2]!);
    case 4:
      return fromCharCode(b[at]!, b[at + 1]!, b[at + 2]!, b[at + 3]!);
    case 5:
      return fromCharCode(b[at]!, b[at + 1]!, b[at + 2]!, b[at + 3]!, b[at + 4]!);
    default:
      return fromCharCode(b[at]!, b[at + 1]!, b[at + 2]!, b[at + 3]!, b[at + 4]!, b[at + 5]!);
  }
}
