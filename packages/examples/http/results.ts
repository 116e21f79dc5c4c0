import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Actor } from 'corecast';

/** Keeps answers in files. Its calls are synchronous, since asynchronous ones share libuv's threads with the whole process. */
export class Results extends Actor {
  static module = import.meta.url;
  readonly #directory: string;

  constructor(directory: string) {
    super();
    this.#directory = directory;
  }

  read(below: number): number | undefined {
    try {
      return JSON.parse(readFileSync(this.#pathOf(below), 'utf8'));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
      throw error;
    }
  }

  write(below: number, primes: number): void {
    mkdirSync(this.#directory, { recursive: true });
    // The rename keeps other threads from reading half a file.
    const temporary = join(this.#directory, `${randomUUID()}.tmp`);
    writeFileSync(temporary, JSON.stringify(primes));
    renameSync(temporary, this.#pathOf(below));
    this.ctx.log.info({ below }, 'Stored');
  }

  /** The name is made from a number, so no text of a client's gets into a path. */
  #pathOf(below: number): string {
    return join(this.#directory, `${below.toFixed()}.json`);
  }
}
