/** About what a chunk takes besides its bytes. */
const CHUNK_OVERHEAD_BYTES = 200;
const MIN_CHUNK_BYTES = 128;
const MAX_CHUNK_BYTES = 64 * 1024;

/** Whole frames, or a call that is due once the frames before it have left the queue. */
export interface Chunk {
  readonly bytes: Buffer;
  length: number;
  /** When its frames with a ttl were written, if it has any. */
  timedAt: number | undefined;
  readonly onTurn?: (() => void) | undefined;
}

/** Whether frames with those times cannot share a chunk or a batch. */
export function timesDiffer(one: number | undefined, other: number | undefined): boolean {
  return one !== undefined && other !== undefined && one !== other;
}

/** Frames that wait for a link's window. They are in no numbered batch yet, so a chunk can still be taken back. */
export class SendQueue {
  bytes = 0;
  readonly #chunks = new Set<Chunk>();
  /** The last chunk, if more frames may be put into it. */
  #open: Chunk | undefined;

  get isEmpty(): boolean {
    return this.bytes === 0;
  }

  write(frames: Buffer, length: number, timedAt: number | undefined): void {
    let open = this.#open;
    if (timesDiffer(open?.timedAt, timedAt)) open = undefined;
    if (open === undefined || open.length + length > open.bytes.length) {
      const capacity = open === undefined ? MIN_CHUNK_BYTES : Math.min(MAX_CHUNK_BYTES, 2 * open.bytes.length);
      open = this.#open = this.add(Math.max(length, capacity));
    }
    open.length += frames.copy(open.bytes, open.length, 0, length);
    open.timedAt ??= timedAt;
  }

  /** An empty chunk of its own. It is not from Node's pool, where it would keep those beside it in memory. */
  add(capacity: number, onTurn?: () => void): Chunk {
    const chunk = { bytes: Buffer.allocUnsafeSlow(capacity), length: 0, timedAt: undefined, onTurn };
    this.#open = undefined;
    this.#chunks.add(chunk);
    this.bytes += capacity + CHUNK_OVERHEAD_BYTES;
    return chunk;
  }

  has(chunk: Chunk): boolean {
    return this.#chunks.has(chunk);
  }

  delete(chunk: Chunk): boolean {
    if (!this.#chunks.delete(chunk)) return false;
    if (chunk === this.#open) this.#open = undefined;
    this.bytes -= chunk.bytes.length + CHUNK_OVERHEAD_BYTES;
    return true;
  }

  /** Takes out the oldest, for as long as `goesOn` holds. */
  *take(goesOn: () => boolean): Generator<Chunk> {
    for (const chunk of this.#chunks) {
      if (!goesOn()) return;
      this.delete(chunk);
      yield chunk;
    }
  }
}
