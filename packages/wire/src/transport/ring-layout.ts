/**
 * Where things sit in a ring's shared memory.
 *
 *   byte 0    TAIL          position after the last published frame    written by the writer
 *   byte 4    REPLACED      1 once later frames go to another ring     written by the writer
 *   byte 128  HEAD          position after the last consumed frame     written by the reader
 *   byte 132  TAKEN_KIB     how much the reader took off the channel   written by the reader
 *   byte 256  WANTS_SPACE   1 while the writer has frames waiting      set by the writer, cleared by the reader
 *   byte 384  frames
 *
 * The groups are 128 bytes apart because x64 prefetches cache lines in pairs.
 *
 * A *position* counts the bytes that ever passed and wraps as an int32. An *offset* is a byte's place in a buffer, an
 * *index* a word's. A frame starts on a multiple of 8 and never wraps:
 *
 *   | length word | 20 bytes for the link's user | payload | padding to 8 |
 *   |<--------------- the head ---------------->|
 *
 * The length word holds the frame's length in bytes, head included. `SKIP` in its place sends the reader to the start
 * of the ring. With `ON_CHANNEL` set, the frame's attachments come over the MessageChannel. So does the frame itself if
 * it is too large, and then the ring holds only its head.
 */

export const TAIL_INDEX = 0;
export const REPLACED_INDEX = 1;
export const HEAD_INDEX = 32;
export const TAKEN_KIB_INDEX = 33;
export const WANTS_SPACE_INDEX = 64;
export const FRAMES_OFFSET = 384;

export const FRAME_HEAD_BYTES = 24;
export const SKIP = -1;
export const ON_CHANNEL = 1 << 30;

/** A frame's length, given its length word. */
export function frameBytes(lengthWord: number): number {
  return lengthWord & ~ON_CHANNEL;
}

/** The room that a frame takes, given its length word. */
export function strideBytes(lengthWord: number): number {
  return (frameBytes(lengthWord) + 7) & ~7;
}

/** Below this a loop beats `set`, which needs a subarray and a call into C++. A round guess. */
const LOOP_COPY_WORDS = 64;

/** Copies the frame that starts at `from[fromIndex]`. */
export function copyFrame(from: Int32Array, fromIndex: number, to: Int32Array, toIndex: number): void {
  copyWords(from, fromIndex, to, toIndex, strideBytes(from[fromIndex]!) >> 2);
}

function copyWords(from: Int32Array, fromIndex: number, to: Int32Array, toIndex: number, count: number): void {
  if (count > LOOP_COPY_WORDS) to.set(from.subarray(fromIndex, fromIndex + count), toIndex);
  else for (let i = 0; i < count; i++) to[toIndex + i] = from[fromIndex + i]!;
}
