import { randomUUID } from 'node:crypto';
import { appendFileSync, createReadStream, openSync, unlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

/** Files with the same content, and the path of one of them. */
export type Group = { sha256: string; size: number; copies: number; path: string };

/**
 * Counts the copies of each content in bounded memory. Past `limit` groups it spills them into sixteen files, by one
 * digit of the hash. Equal hashes meet in one file, and each file is then counted by itself, on the next digit.
 */
export class DuplicateCounter {
  readonly #groups = new Map<string, Group>();
  readonly #spills = new Map<string, number>();
  readonly #limit: number;
  readonly #digit: number;

  /** The default limit is some 20 MB of groups. */
  constructor(limit = 50_000, digit = 0) {
    this.#limit = limit;
    this.#digit = digit;
  }

  add(group: Group): void {
    const known = this.#groups.get(group.sha256);
    if (known) known.copies += group.copies;
    else this.#groups.set(group.sha256, group);
    if (this.#groups.size > this.#limit) this.#spill();
  }

  async *groups(): AsyncGenerator<Group> {
    if (this.#spills.size === 0) return yield* this.#groups.values();
    this.#spill();
    for (const fd of this.#spills.values()) {
      const part = new DuplicateCounter(this.#limit, this.#digit + 1);
      for await (const line of createInterface(createReadStream('', { fd, start: 0 }))) {
        part.add(JSON.parse(decodeURIComponent(line)));
      }
      yield* part.groups();
    }
  }

  #spill(): void {
    for (const group of this.#groups.values()) {
      const digit = group.sha256.charAt(this.#digit);
      if (!this.#spills.has(digit)) this.#spills.set(digit, openUnlinkedFile());
      // The line is URI-encoded, because readline also ends a line at characters that JSON leaves in a name.
      appendFileSync(this.#spills.get(digit)!, `${encodeURIComponent(JSON.stringify(group))}\n`);
    }
    this.#groups.clear();
  }
}

/** Opens an unlinked file, which the OS frees however the program ends. */
function openUnlinkedFile(): number {
  const path = join(tmpdir(), `scanner-${randomUUID()}`);
  const fd = openSync(path, 'wx+', 0o600);
  unlinkSync(path);
  return fd;
}
