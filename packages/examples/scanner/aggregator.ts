import { isUtf8 } from 'node:buffer';
import { Actor } from 'corecast';
import { DuplicateCounter, type Group } from './duplicate-counter.js';
import type { Digest } from './hasher.js';
import { type Findings, Progress, printable, waste } from './report.js';

const GROUPS_SHOWN = 5;

/** Adds up the results. An actor handles one message at a time, so its state needs no lock. */
export class Aggregator extends Actor {
  static module = import.meta.url;
  readonly #totals = { files: 0, bytes: 0, compressed: 0, skipped: 0, unreadable: 0 };
  readonly #duplicateCounter = new DuplicateCounter();
  readonly #progress = new Progress();
  readonly #json: boolean;

  constructor(json: boolean) {
    super();
    this.#json = json;
  }

  protected override async preStart() {
    await this.#list('{ "files": [');
  }

  advance(bytes: number): void {
    this.#totals.bytes += bytes;
    this.#progress.show(this.#totals);
  }

  async add(path: Buffer, { sha256, size, compressed }: Digest, lastBytes: number): Promise<void> {
    const comma = this.#totals.files++ === 0 ? '' : ',';
    this.#totals.compressed += compressed;
    this.advance(lastBytes);
    if (size > 0) this.#duplicateCounter.add({ sha256, size, copies: 1, path: path.toString() });
    // JSON holds only text, so a name that is not text also comes as bytes.
    const pathBase64 = isUtf8(path) ? undefined : path.toString('base64');
    await this.#list(`${comma}\n  ${printable(JSON.stringify({ path: path.toString(), sha256, pathBase64 }))}`);
  }

  skip(): void {
    this.#totals.skipped++;
  }

  fail(path: Buffer, error: Error): void {
    this.#totals.unreadable++;
    this.#progress.clear();
    console.error(printable(`Cannot read ${path}: ${error.message.replace(/, \w+ '.*/s, '')}`));
  }

  async finish(): Promise<Findings> {
    this.#progress.clear();
    await this.#list('\n] }\n');
    let [duplicates, wasted, worst] = [0, 0, [] as Group[]];
    for await (const group of this.#duplicateCounter.groups()) {
      if (group.copies === 1) continue;
      duplicates += group.copies - 1;
      wasted += waste(group);
      worst = [...worst, group].sort((a, b) => waste(b) - waste(a)).slice(0, GROUPS_SHOWN);
    }
    return { ...this.#totals, duplicates, wasted, worst };
  }

  /** Writes the list as it grows, and no faster than it is read. */
  async #list(text: string): Promise<void> {
    if (this.#json) await new Promise((written) => process.stdout.write(text, written));
  }
}
