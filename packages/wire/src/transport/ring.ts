/**
 * A queue of frames in shared memory, for one writing and one reading thread.
 *
 * The writer copies a frame in and then stores TAIL; the reader loads TAIL and then reads. Atomics are sequentially
 * consistent, so a reader that sees a position sees every byte before it, and a writer that dies in mid-frame has
 * published nothing. HEAD hands the room back in the same way. Each side keeps the other's last known position, and
 * loads the shared one only when that is not enough.
 *
 * A full ring never blocks. The writer sets WANTS_SPACE and then looks at HEAD once more; the reader stores HEAD and
 * then looks at WANTS_SPACE. Whichever comes second sees the other, so the writer either finds room or is told of it.
 */
import {
  copyFrame,
  FRAMES_OFFSET,
  HEAD_INDEX,
  REPLACED_INDEX,
  SKIP,
  strideBytes,
  TAIL_INDEX,
  TAKEN_KIB_INDEX,
  WANTS_SPACE_INDEX,
} from './ring-layout.js';

/** Half of the smallest ring must hold a frame's head. */
const MIN_CAPACITY_BYTES = 64;

const LINE_BYTES = 64;
const CLAIM_BYTES = 16 * LINE_BYTES;

export function createRing(capacityBytes: number): SharedArrayBuffer {
  if (capacityBytes < MIN_CAPACITY_BYTES || !Number.isInteger(Math.log2(capacityBytes))) {
    throw new RangeError(`a ring's size must be a power of two from ${MIN_CAPACITY_BYTES}, not ${capacityBytes}`);
  }
  return new SharedArrayBuffer(FRAMES_OFFSET + capacityBytes);
}

/** A frame of up to half the ring fits an empty ring wherever the tail stands. */
export function maxFrameBytes(capacityBytes: number): number {
  return capacityBytes >> 1;
}

export class RingWriter {
  readonly #words: Int32Array;
  readonly #capacityBytes: number;
  #tailPosition: number;
  #knownHeadPosition: number;
  #claimedPosition: number;

  constructor(ring: SharedArrayBuffer) {
    this.#words = new Int32Array(ring);
    this.#capacityBytes = ring.byteLength - FRAMES_OFFSET;
    this.#tailPosition = this.#claimedPosition = Atomics.load(this.#words, TAIL_INDEX);
    this.#knownHeadPosition = Atomics.load(this.#words, HEAD_INDEX);
  }

  get takenKib(): number {
    return Atomics.load(this.#words, TAKEN_KIB_INDEX);
  }

  /** Publishes the frame at `from[index]`. False means full, and that the reader will report when it has made room. */
  write(from: Int32Array, index: number): boolean {
    if (!this.append(from, index)) return false;
    this.publish();
    return true;
  }

  /** Like `write`, but the reader sees the frame only at the next `publish`. */
  append(from: Int32Array, index: number): boolean {
    const words = this.#words;
    const frameBytes = strideBytes(from[index]!);
    let offset = this.#tailPosition & (this.#capacityBytes - 1);
    const bytesToEnd = this.#capacityBytes - offset;
    const neededBytes = frameBytes <= bytesToEnd ? frameBytes : bytesToEnd + frameBytes;
    if (!this.#hasRoom(neededBytes) && !this.#findRoom(neededBytes)) return false;

    if (frameBytes > bytesToEnd) {
      words[(FRAMES_OFFSET + offset) >> 2] = SKIP;
      offset = 0;
    }
    copyFrame(from, index, words, (FRAMES_OFFSET + offset) >> 2);
    this.#tailPosition = (this.#tailPosition + neededBytes) | 0;
    return true;
  }

  publish(): void {
    Atomics.store(this.#words, TAIL_INDEX, this.#tailPosition);
    if (((this.#tailPosition - this.#claimedPosition) | 0) > 0) this.#claimLines();
  }

  /**
   * The reader has the free cache lines from its last lap, and an atomic store waits until the frame's line has been taken
   * back. Writing to many lines at once has them fetched side by side.
   */
  #claimLines(): void {
    this.#claimedPosition = (this.#tailPosition + CLAIM_BYTES) | 0;
    if (!this.#hasRoom(CLAIM_BYTES + LINE_BYTES)) return;
    for (let ahead = LINE_BYTES; ahead <= CLAIM_BYTES; ahead += LINE_BYTES)
      this.#words[(FRAMES_OFFSET + ((this.#tailPosition + ahead) & (this.#capacityBytes - 1))) >> 2] = 0;
  }

  /** True only if a frame of this size fits wherever the tail stands. */
  fits(frameBytes: number): boolean {
    return this.#hasRoomNow(2 * frameBytes);
  }

  /** Tells the reader that later frames go to another ring. */
  markReplaced(): void {
    Atomics.store(this.#words, REPLACED_INDEX, 1);
  }

  /** Whether the reader has taken everything. If not, it will report when it has taken more. */
  confirmRead(): boolean {
    return this.#findRoom(this.#capacityBytes);
  }

  #hasRoom(bytes: number): boolean {
    return ((this.#tailPosition - this.#knownHeadPosition) | 0) + bytes <= this.#capacityBytes;
  }

  #findRoom(bytes: number): boolean {
    // The known head runs out once a lap even in an empty ring, and that must not cost a wake-up.
    if (this.#hasRoomNow(bytes)) return true;
    if (Atomics.load(this.#words, WANTS_SPACE_INDEX) === 0) Atomics.store(this.#words, WANTS_SPACE_INDEX, 1);
    return this.#hasRoomNow(bytes);
  }

  #hasRoomNow(bytes: number): boolean {
    this.#knownHeadPosition = Atomics.load(this.#words, HEAD_INDEX);
    return this.#hasRoom(bytes);
  }
}

export class RingReader {
  readonly #words: Int32Array;
  readonly #offsetMask: number;
  #headPosition: number;
  #knownTailPosition: number;

  constructor(ring: SharedArrayBuffer) {
    this.#words = new Int32Array(ring);
    this.#offsetMask = ring.byteLength - FRAMES_OFFSET - 1;
    this.#headPosition = this.#knownTailPosition = Atomics.load(this.#words, HEAD_INDEX);
  }

  /** Unlike `look`, this does not change which frames `next` returns. */
  get hasUnread(): boolean {
    return Atomics.load(this.#words, TAIL_INDEX) !== this.#headPosition;
  }

  /** A plain load, for polling. It may miss a frame for a moment, so `hasUnread` decides before the reader parks. */
  get seemsUnchanged(): boolean {
    return this.#words[TAIL_INDEX] === this.#headPosition && this.#words[REPLACED_INDEX] === 0;
  }

  /** Whether all of this ring has been read, and the writer has gone on to another. */
  get ended(): boolean {
    return Atomics.load(this.#words, REPLACED_INDEX) === 1 && !this.hasUnread;
  }

  /** Looks for newly published frames, and says whether any are unread. */
  look(): boolean {
    this.#knownTailPosition = Atomics.load(this.#words, TAIL_INDEX);
    return this.#knownTailPosition !== this.#headPosition;
  }

  /** The offset of the next frame that `look` saw, or -1. Its bytes stay put until `release`. */
  next(): number {
    if (this.#headPosition === this.#knownTailPosition) return -1;
    let offset = this.#headPosition & this.#offsetMask;
    if (this.#words[(FRAMES_OFFSET + offset) >> 2] === SKIP) {
      this.#headPosition = (this.#headPosition + this.#offsetMask + 1 - offset) | 0;
      offset = 0;
    }
    this.#headPosition = (this.#headPosition + strideBytes(this.#words[(FRAMES_OFFSET + offset) >> 2]!)) | 0;
    return FRAMES_OFFSET + offset;
  }

  /** Hands back the room of the frames read so far. True means that the writer waits for it and must be told. */
  release(): boolean {
    Atomics.store(this.#words, HEAD_INDEX, this.#headPosition);
    if (Atomics.load(this.#words, WANTS_SPACE_INDEX) === 0) return false;
    Atomics.store(this.#words, WANTS_SPACE_INDEX, 0);
    return true;
  }

  countTaken(kib: number): void {
    Atomics.add(this.#words, TAKEN_KIB_INDEX, kib);
  }
}
