import { createHash, type Hash } from 'node:crypto';
import { deflateRawSync } from 'node:zlib';
import { Actor, type Ref, Rejection } from 'corecast';

export type Digest = { sha256: string; size: number; compressed: number };

/** Hashes and compresses files, chunk by chunk. A pool has one on each core. */
export class Hasher extends Actor<Hasher> {
  static module = import.meta.url;
  readonly #files = new Map<string, { hash: Hash; size: number; compressed: number }>();

  /** Returns the ref that the file's next chunk must go to. */
  update(file: string, offset: number, chunk: Buffer): Ref<Hasher> {
    this.#files.set(file, this.#addChunk(file, offset, chunk));
    return this.ctx.self;
  }

  finish(file: string, offset: number, chunk: Buffer): Digest {
    const { hash, size, compressed } = this.#addChunk(file, offset, chunk);
    this.forget(file);
    return { sha256: hash.digest('hex'), size, compressed };
  }

  forget(file: string): void {
    this.#files.delete(file);
  }

  #addChunk(file: string, offset: number, chunk: Buffer) {
    const { hash, size, compressed } = this.#files.get(file) ?? { hash: createHash('sha256'), size: 0, compressed: 0 };
    if (size !== offset) throw new Rejection('its hasher restarted in mid-file');
    // As an archiver does, count a chunk as stored if deflating makes it larger.
    const deflated = Math.min(chunk.length, deflateRawSync(chunk, { level: 1 }).length);
    return { hash: hash.update(chunk), size: size + chunk.length, compressed: compressed + deflated };
  }
}
