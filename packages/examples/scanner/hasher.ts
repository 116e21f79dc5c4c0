import { createHash } from 'node:crypto';
import { deflateRawSync } from 'node:zlib';
import { Actor, type Ref } from 'corecast';
import * as reader from './reader.js';

export type Digest = { path: Buffer; sha256: string; size: number; compressed: number };

/** Hashes and compresses a file, chunk by chunk. */
export class Hasher extends Actor {
  static module = import.meta.url;
  readonly #readers: Ref<typeof reader>;

  constructor(readers: Ref<typeof reader>) {
    super();
    this.#readers = readers.with({ timeout: Infinity });
  }

  async digest(path: Buffer): Promise<Digest | { path: Buffer; error: Error }> {
    const hash = createHash('sha256');
    let [size, compressed] = [0, 0];
    try {
      for (;;) {
        const chunk = await this.#readers.ask.readChunk(path, size);
        hash.update(chunk);
        size += chunk.length;
        // As an archiver does, count a chunk as stored if deflating makes it larger.
        compressed += Math.min(chunk.length, deflateRawSync(chunk, { level: 1 }).length);
        if (chunk.length < reader.CHUNK_BYTES) return { path, sha256: hash.digest('hex'), size, compressed };
        this.ctx.progress(chunk.length);
      }
    } catch (error) {
      return { path, error: error as Error };
    }
  }
}
