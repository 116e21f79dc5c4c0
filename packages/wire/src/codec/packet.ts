import type { Transferable } from 'node:worker_threads';
import { attachedBytes } from '../values/sizes.js';

/** A guess at a size that holds most messages. */
const INITIAL_BYTES = 4096;
/** A guess: large enough that a stream of file-sized chunks does not allocate, small enough to keep on every thread. */
export const RETAINED_BYTES = 2 * 1024 * 1024;

/** A growable private buffer that one frame is encoded into; the link copies it to the ring or posts it on the channel. */
export class Packet {
  /** Three views of one whole, unpooled ArrayBuffer whose size is a multiple of 8. Growing replaces them. */
  bytes: Buffer = Buffer.from(new ArrayBuffer(INITIAL_BYTES));
  view: DataView = new DataView(this.bytes.buffer);
  words: Int32Array = new Int32Array(this.bytes.buffer);
  /** Bytes written so far. */
  length = 0;
  /** What goes by `postMessage`: what is moved, SharedArrayBuffers, Node's clones, and large strings. */
  attachments: unknown[] = [];
  /** The transfer list for that `postMessage`. */
  transfers: Exclude<Transferable, AbortSignal>[] = [];

  /** A value up to this size stays in the frame, even where attaching it would take fewer copies. */
  maxInlineBytes = Infinity;

  /** The length, plus about the size of the attachments. */
  get totalBytes(): number {
    return this.length + attachedBytes(this.attachments);
  }

  /** Starts a frame whose first `headerBytes` the caller writes. Whoever holds the old attachments may keep them. */
  reset(headerBytes: number): void {
    this.length = headerBytes;
    if (this.attachments.length > 0) {
      this.attachments = [];
      this.transfers = [];
    }
    const capacity = this.bytes.length;
    // A buffer that was itself transferred has no capacity left.
    if (capacity > RETAINED_BYTES || capacity === 0) this.#allocate(INITIAL_BYTES);
  }

  /** For a frame that stays on this thread: takes what it moves from the sender. The other attachments need no copy. */
  takeAttachments(): Pick<Packet, 'attachments' | 'transfers'> {
    const transfers = structuredClone(this.transfers, { transfer: this.transfers });
    const moved = new Map<unknown, unknown>(this.transfers.map((item, index) => [item, transfers[index]]));
    return { attachments: this.attachments.map((item) => moved.get(item) ?? item), transfers };
  }

  /** Replaces the frame with a copy of these bytes. */
  assign(frame: Uint8Array): void {
    this.reset(frame.length);
    this.grow(frame.length, 0);
    this.bytes.set(frame);
  }

  /** Makes room for `totalBytes`, keeping the first `keptBytes`. */
  grow(totalBytes: number, keptBytes = this.length): void {
    const old = this.bytes;
    if (totalBytes <= old.length) return;
    // The extra room avoids a second copy when a few small values follow a huge one.
    this.#allocate(Math.ceil(Math.max(totalBytes + INITIAL_BYTES, old.length * 2) / 8) * 8);
    this.bytes.set(old.subarray(0, keptBytes));
  }

  #allocate(byteLength: number): void {
    // Nothing reads a byte that was not written, so they need not be zeroed.
    this.bytes = Buffer.allocUnsafeSlow(byteLength);
    const { buffer } = this.bytes;
    this.view = new DataView(buffer);
    this.words = new Int32Array(buffer);
  }
}

/** Memory to decode from: the ring, or a buffer from the channel. No decoded value aliases it. */
export class Source {
  readonly buffer: ArrayBufferLike;
  readonly bytes: Buffer;
  readonly view: DataView;
  #words: Int32Array | undefined;

  constructor(buffer: ArrayBufferLike) {
    this.buffer = buffer;
    this.bytes = Buffer.from(buffer);
    this.view = new DataView(buffer);
  }

  /** It is made on first use, since only code that passes frames on needs it. */
  get words(): Int32Array {
    this.#words ??= new Int32Array(this.buffer, 0, this.buffer.byteLength >>> 2);
    return this.#words;
  }
}
