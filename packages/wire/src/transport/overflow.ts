import Denque from 'denque';
import { copyFrame, strideBytes } from './ring-layout.js';

/** Frames are packed into chunks, so that a million of them are a few hundred objects to the garbage collector. */
const CHUNK_WORDS = 16 * 1024;

interface Chunk {
  readonly words: Int32Array;
  startIndex: number;
  endIndex: number;
}

export interface FrameWriter {
  write(from: Int32Array, index: number): boolean;
}

/** Frames that wait, in order and in the sender's own memory, for room in a ring. */
export class Overflow {
  bytes = 0;
  readonly #chunks = new Denque<Chunk>();

  push(frame: Int32Array): void {
    const frameWords = strideBytes(frame[0]!) >> 2;
    let chunk = this.#chunks.peekBack();
    if (chunk === undefined || chunk.endIndex + frameWords > chunk.words.length) {
      chunk = { words: new Int32Array(Math.max(CHUNK_WORDS, frameWords)), startIndex: 0, endIndex: 0 };
      this.#chunks.push(chunk);
    }
    copyFrame(frame, 0, chunk.words, chunk.endIndex);
    chunk.endIndex += frameWords;
    this.bytes += frameWords << 2;
  }

  /** Moves frames for as long as the writer takes them, and says whether it took any. */
  moveTo(writer: FrameWriter): boolean {
    const bytesBefore = this.bytes;
    for (let chunk = this.#chunks.peekFront(); chunk !== undefined; chunk = this.#chunks.peekFront()) {
      if (!writer.write(chunk.words, chunk.startIndex)) break;
      const frameBytes = strideBytes(chunk.words[chunk.startIndex]!);
      chunk.startIndex += frameBytes >> 2;
      this.bytes -= frameBytes;
      if (chunk.startIndex === chunk.endIndex) this.#chunks.shift();
    }
    return this.bytes !== bytesBefore;
  }
}
