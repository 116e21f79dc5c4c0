/** Plain functions that block. Their pool has its own dispatcher, so a slow disk delays no hasher. */
import { closeSync, constants, openSync, readSync } from 'node:fs';

export const CHUNK_BYTES = 256 * 1024;

/** A chunk is short only at the end of the file, though a single read may be short anywhere. */
export function readChunk(path: Buffer, offset: number): Buffer {
  // Opening would wait for ever if a FIFO had taken the file's place.
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    let length = 0;
    for (let count = -1; count !== 0 && length < CHUNK_BYTES; length += count) {
      count = readSync(fd, chunk, length, CHUNK_BYTES - length, offset + length);
    }
    return chunk.subarray(0, length);
  } finally {
    closeSync(fd);
  }
}
