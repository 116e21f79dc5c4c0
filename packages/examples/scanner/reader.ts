import { closeSync, constants, openSync, readSync } from 'node:fs';
import { Actor, type Ref, Rejection } from 'corecast';
import type { Aggregator } from './aggregator.js';
import type { Hasher } from './hasher.js';

const CHUNK_BYTES = 256 * 1024;

/** Reads files with blocking calls. It has its own dispatcher, so it delays no hasher. */
export class Reader extends Actor {
  static module = import.meta.url;
  readonly #hashers: Ref<Hasher>;
  readonly #aggregator: Ref<Aggregator>;

  constructor(hashers: Ref<Hasher>, aggregator: Ref<Aggregator>) {
    super();
    this.#hashers = hashers;
    this.#aggregator = aggregator.with({ timeout: Infinity });
  }

  /** The work is detached, so that the reader takes the next file while this one waits for a hasher. */
  read(path: Buffer) {
    return this.ctx.detach(
      this.#stream(path).catch((error: Error) => {
        // A Rejection is an answer: the file is at fault, and the reader need not restart.
        throw new Rejection(error.message);
      }),
    );
  }

  async #stream(path: Buffer): Promise<void> {
    // Opening would wait for ever if a FIFO had taken the file's place.
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const file = path.toString('latin1');
    // The pool picks a hasher for the first chunk, which answers with its own ref for the rest.
    let hasher = this.#hashers;
    try {
      for (let offset = 0; ; offset += CHUNK_BYTES) {
        const chunk = readChunk(fd);
        if (chunk.length < CHUNK_BYTES) {
          return await this.#aggregator.ask.add(path, await hasher.ask.finish(file, offset, chunk), chunk.length);
        }
        hasher = await hasher.ask.update(file, offset, chunk);
        await this.#aggregator.ask.advance(chunk.length);
      }
    } catch (error) {
      hasher.tell.forget(file);
      throw error;
    } finally {
      closeSync(fd);
    }
  }
}

/** A chunk is short only at the end of the file, though a single read may be short anywhere. */
function readChunk(fd: number): Buffer {
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  let length = 0;
  while (length < CHUNK_BYTES) {
    const count = readSync(fd, chunk, length, CHUNK_BYTES - length, null);
    if (count === 0) break;
    length += count;
  }
  return chunk.subarray(0, length);
}
