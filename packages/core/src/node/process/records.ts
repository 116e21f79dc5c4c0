/**
 * What a relay and the thread in its child process write to each other: a stream of records, each on a multiple of 8.
 *
 *   byte 0   the length of the body
 *   byte 4   kind (8 bits), and a number (24 bits): a slot, unless the kind says otherwise
 *   byte 8   the body
 */
import { Source } from '@corecast/wire';

/** A frame from or for the slot's thread, as a ring would hold it. */
export const FRAME = 0;
/** The attachments of the next frame. */
export const ATTACHMENTS = 1;
/** To the child: its alarm was raised. From it: raise the slot's. */
export const ALARM = 2;
/** To the child: a topology event. */
export const TOPOLOGY = 3;
/** From the child: an object's id, a key and arguments. A call gets a `REPLY`, and a post does not. */
export const CALL = 4;
export const POST = 5;
/** How many bytes the relay has written to the child, the result, and the message of a refusal. */
export const REPLY = 6;
/** From the child: it has run out of work, having received that many bytes, modulo 2²⁴. */
export const PARKED = 7;

export const HEAD_BYTES = 8;
export const NUMBER_MASK = 0xffffff;

/** As much as Node reads from a socket at a time. */
export const CHUNK_BYTES = 64 * 1024;
/** Below this a loop beats `set`, which needs a subarray and a call into C++. A round guess. */
const LOOP_COPY_BYTES = 128;

/** Bytes that can be read in whole words, up to the next multiple of 4. */
export type Body = Pick<Source, 'bytes' | 'words'>;

export const NO_BODY: Body = new Source(new ArrayBuffer(0));

export interface RecordSink {
  write(kind: number, number: number, body: Body, offset: number, length: number): void;
}

export function strideOf(bodyLength: number): number {
  return HEAD_BYTES + ((bodyLength + 7) & ~7);
}

export function putHead({ words }: Body, at: number, kind: number, number: number, length: number): void {
  words[at >> 2] = length;
  words[(at >> 2) + 1] = kind | (number << 8);
}

export function putBody(to: Body, at: number, from: Body, offset: number, length: number): void {
  if (length > LOOP_COPY_BYTES) {
    to.bytes.set(from.bytes.subarray(offset, offset + length), at);
    return;
  }
  const toWords = to.words;
  const fromWords = from.words;
  for (let i = 0; i < length; i += 4) toWords[(at + i) >> 2] = fromWords[(offset + i) >> 2]!;
}

/** Bytes that are only added to, in chunks that are never overwritten. So a part can be kept, or written, with no copy. */
class Chunks {
  protected chunk = new Source(new ArrayBuffer(0));
  /** What lies between these has yet to be passed on. */
  protected start = 0;
  protected end = 0;

  /** @param wholeBytes how much is known to be needed from `start` on */
  protected makeRoom(bytes: number, wholeBytes = 0): void {
    const { chunk, start, end } = this;
    if (end + bytes <= chunk.bytes.length) return;
    const size = Math.max(CHUNK_BYTES, end - start, wholeBytes) + bytes + CHUNK_BYTES;
    this.chunk = new Source(Buffer.allocUnsafeSlow(size).buffer);
    this.chunk.bytes.set(chunk.bytes.subarray(start, end));
    this.start = 0;
    this.end = end - start;
  }
}

/** Gathers records for one write to a socket. */
export class RecordWriter extends Chunks implements RecordSink {
  get pendingBytes(): number {
    return this.end - this.start;
  }

  write(kind: number, number: number, body: Body, offset: number, length: number): void {
    this.makeRoom(strideOf(length));
    putHead(this.chunk, this.end, kind, number, length);
    putBody(this.chunk, this.end + HEAD_BYTES, body, offset, length);
    this.end += strideOf(length);
  }

  take(): Buffer {
    const pending = this.chunk.bytes.subarray(this.start, this.end);
    this.start = this.end;
    return pending;
  }
}

/** Cuts a stream into records. One that a dying writer has left unfinished is never passed on. */
export class RecordReader extends Chunks {
  receivedBytes = 0;
  readonly #onRecord: (kind: number, number: number, source: Source, offset: number, length: number) => void;

  /** @param onRecord may keep the source */
  constructor(onRecord: (kind: number, number: number, source: Source, offset: number, length: number) => void) {
    super();
    this.#onRecord = onRecord;
  }

  append(bytes: Uint8Array): void {
    this.makeRoom(bytes.length, this.#nextStride());
    const { chunk } = this;
    chunk.bytes.set(bytes, this.end);
    this.end += bytes.length;
    this.receivedBytes += bytes.length;
    for (let stride = this.#nextStride(); stride <= this.end - this.start; stride = this.#nextStride()) {
      const at = this.start;
      const word = chunk.view.getUint32(at + 4, true);
      this.start += stride;
      this.#onRecord(word & 0xff, word >>> 8, chunk, at + HEAD_BYTES, chunk.view.getUint32(at, true));
    }
    // A chunk that was made for one large record must not outlast it.
    if (this.start === this.end && chunk.bytes.length > 4 * CHUNK_BYTES) this.#dropChunk();
  }

  #nextStride(): number {
    return this.end - this.start < HEAD_BYTES ? HEAD_BYTES : strideOf(this.chunk.view.getUint32(this.start, true));
  }

  #dropChunk(): void {
    this.chunk = new Source(new ArrayBuffer(0));
    this.start = this.end = 0;
  }
}
