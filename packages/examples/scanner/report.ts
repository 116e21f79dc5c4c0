import { isUtf8 } from 'node:buffer';
import { once } from 'node:events';
import type { SystemStats } from 'corecast';
import { DuplicateCounter, type Group } from './duplicate-counter.js';
import type { Digest } from './hasher.js';
import { CHUNK_BYTES } from './reader.js';

const GROUPS_SHOWN = 5;
const { stdout, stderr } = process;

// End the scan when the output is closed, as `head` does.
stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') console.error(`scanner: ${error.message}`);
  process.exit(error.code === 'EPIPE' ? 0 : 2);
});

/** Adds up one scan, and prints its progress, its list of files and its summary. */
export class Report {
  unreadable = 0;
  readonly #totals = { files: 0, bytes: 0, compressed: 0, skipped: 0 };
  readonly #duplicateCounter = new DuplicateCounter();
  readonly #json: boolean;
  #progressDueAt = 0;

  constructor(json: boolean) {
    this.#json = json;
    if (json) stdout.write('{ "files": [');
  }

  /** Writes the list as it grows, and no faster than it is read. */
  async add({ path, sha256, size, compressed }: Digest): Promise<void> {
    const comma = this.#totals.files++ === 0 ? '' : ',';
    this.#totals.compressed += compressed;
    // The full chunks have been counted as progress.
    this.advance(size % CHUNK_BYTES);
    if (size > 0) this.#duplicateCounter.add({ sha256, size, copies: 1, path: path.toString() });
    if (!this.#json) return;
    // JSON holds only text, so a name that is not text also comes as bytes.
    const pathBase64 = isUtf8(path) ? undefined : path.toString('base64');
    const line = printable(JSON.stringify({ path: path.toString(), sha256, pathBase64 }));
    if (!stdout.write(`${comma}\n  ${line}`)) await once(stdout, 'drain');
  }

  skip(): void {
    this.#totals.skipped++;
  }

  fail(path: Buffer, error: Error): void {
    this.unreadable++;
    clearProgress();
    console.error(printable(`Cannot read ${path}: ${error.message.replace(/, \w+ '.*/s, '')}`));
  }

  end(): void {
    clearProgress();
    if (this.#json) stdout.write('\n] }\n');
  }

  async summary({ threads }: SystemStats): Promise<string> {
    let [duplicates, wasted, worst] = [0, 0, [] as Group[]];
    for await (const group of this.#duplicateCounter.groups()) {
      if (group.copies === 1) continue;
      duplicates += group.copies - 1;
      wasted += waste(group);
      worst = [...worst, group].sort((a, b) => waste(b) - waste(a)).slice(0, GROUPS_SHOWN);
    }
    const { files, bytes, compressed, skipped } = this.#totals;
    const width = Math.max(...threads.map(({ thread }) => thread.length));
    return [
      `Scanned     ${count(files, 'file')}, ${size(bytes)}, in ${process.uptime().toFixed(1)} s`,
      `Compressed  ${size(compressed)}, ${percent(bytes ? compressed / bytes : 1)} of the size`,
      `Skipped     ${skipped.toLocaleString('en')} (links, pipes, sockets and devices)`,
      `Unreadable  ${this.unreadable.toLocaleString('en')}`,
      `Duplicates  ${count(duplicates, 'file')}, wasting ${size(wasted)}`,
      ...worst.map((group) => `  ${size(waste(group)).padStart(9)}  ${group.copies} × ${printable(group.path)}`),
      '',
      'How busy each thread was',
      ...threads.map(({ thread, utilization }) => {
        const bar = '█'.repeat(Math.round(utilization * 20)).padEnd(20, '░');
        return `  ${thread.padEnd(width)}  ${bar} ${percent(utilization).padStart(4)}`;
      }),
      '',
    ].join('\n');
  }

  /** Counts the bytes. On a terminal it rewrites one line of progress, and in a log it adds one now and then. */
  advance(newBytes: number): void {
    this.#totals.bytes += newBytes;
    if (performance.now() < this.#progressDueAt) return;
    this.#progressDueAt = performance.now() + (stderr.isTTY ? 100 : 2000);
    const { files, bytes } = this.#totals;
    clearProgress();
    stderr.write(`Scanning: ${count(files, 'file')}, ${size(bytes)}${stderr.isTTY ? '' : '\n'}`);
  }
}

function clearProgress(): void {
  if (stderr.isTTY) stderr.write('\r\x1b[K');
}

function waste({ size, copies }: Group): number {
  return size * (copies - 1);
}

/** Escapes, as JSON does, whatever in a name could steer the terminal or forge a line. */
export function printable(text: string): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, escaped);
}

function size(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(bytes || 1) / 3));
  return `${(bytes / 1000 ** power).toFixed(power && 1)} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

function count(number: number, noun: string): string {
  return `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`;
}

function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}
