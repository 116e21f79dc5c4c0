import { LONG_SIZE, Tag } from './format.js';
import { Source } from './packet.js';
import { cachedShape, cacheShape, EncodedKeys, IncomingShape, UNCACHED } from './shapes.js';
import { StringReader } from './string-reader.js';

const NOTHING = new Source(new ArrayBuffer(0));

/** Reads the primitives that `Writer` wrote. It trusts the bytes, which come from this process. */
export class Reader {
  readonly #strings = new StringReader();
  #source = NOTHING;
  #view = NOTHING.view;
  #attachments: readonly unknown[] | undefined;
  #start = 0;
  #offset = 0;

  /** Returns the offset of the message's classes, or 0 if it has none. */
  begin(source: Source, start: number, attachments?: readonly unknown[]): number {
    this.#source = source;
    this.#view = source.view;
    this.#attachments = attachments;
    this.#start = this.#offset = start;
    this.#strings.begin(start);
    return this.uint32();
  }

  /** Releases the message, which may be huge. */
  end(): void {
    this.#source = NOTHING;
    this.#view = NOTHING.view;
    this.#attachments = undefined;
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
    return this.#view.getUint8(this.#offset++);
  }

  size(): number {
    const size = this.byte();
    return size < LONG_SIZE ? size : this.uint32();
  }

  uint32(): number {
    return this.#view.getUint32(this.#take(4), true);
  }

  primitive(tag = this.byte()): unknown {
    if (tag === Tag.Int32) return this.#view.getInt32(this.#take(4), true);
    if (tag === Tag.Latin1) return this.#latin1();
    if (tag === Tag.Float64) return this.#view.getFloat64(this.#take(8), true);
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
      case Tag.AttachedString:
        return this.attachment(this.uint32());
      case Tag.BigInt64:
        return this.#view.getBigInt64(this.#take(8), true);
      case Tag.BigIntHex:
        return (this.byte() === 1 ? -1n : 1n) * BigInt(`0x${this.string()}`);
      default:
        return undefined;
    }
  }

  attachment(index: number): unknown {
    const item = this.#attachments![index];
    // A link puts an error in place of what it has failed to post.
    if (item instanceof Error) throw item;
    return item;
  }

  list(): unknown[] {
    const primitives = new Array<unknown>(this.size());
    for (let i = 0; i < primitives.length; i++) primitives[i] = this.primitive();
    return primitives;
  }

  string(): string {
    return this.primitive() as string;
  }

  #latin1(): string {
    const length = this.size();
    return this.#strings.latin1(this.#source, this.#take(length), length);
  }

  #utf16(): string {
    const length = this.size();
    return this.#strings.utf16(this.#source, this.#take(length * 2), length);
  }

  /** The result aliases the source: copy it before the message ends. */
  bytes(): Uint8Array {
    const length = this.size();
    return new Uint8Array(this.#source.buffer, this.#take(length), length);
  }

  shape(): IncomingShape {
    const view = this.#view;
    const hash = view.getInt32(this.#take(4), true);
    const shape = cachedShape(hash, view, this.#offset);
    if (shape === undefined) return this.#newShape(hash);
    this.#offset += shape.encoded!.words.length * 8;
    return shape;
  }

  #newShape(hash: number): IncomingShape {
    const start = this.#offset;
    const shape = new IncomingShape(this.list() as string[]);
    this.#offset += (start - this.#offset) & 7;
    if (hash !== UNCACHED) cacheShape(shape, EncodedKeys.of(this.#view, start, this.#offset)!);
    return shape;
  }
}
