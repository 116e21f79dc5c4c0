/** What the scanner shows to people. */
import type { SystemStats } from 'corecast';
import type { Group } from './duplicate-counter.js';

type Totals = { files: number; bytes: number; compressed: number; skipped: number; unreadable: number };
export type Findings = Totals & { duplicates: number; wasted: number; worst: Group[] };

/** On a terminal it rewrites one line, and in a log it adds one now and then. */
export class Progress {
  #dueAt = 0;

  show({ files, bytes }: Totals): void {
    if (performance.now() < this.#dueAt) return;
    const { isTTY } = process.stderr;
    this.#dueAt = performance.now() + (isTTY ? 100 : 2000);
    this.clear();
    process.stderr.write(`Scanning: ${count(files, 'file')}, ${size(bytes)}${isTTY ? '' : '\n'}`);
  }

  clear(): void {
    if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
  }
}

export function summarize(found: Findings, { threads }: SystemStats): string {
  const width = Math.max(...threads.map(({ thread }) => thread.length));
  return [
    `Scanned     ${count(found.files, 'file')}, ${size(found.bytes)}, in ${process.uptime().toFixed(1)} s`,
    `Compressed  ${size(found.compressed)}, ${percent(found.bytes ? found.compressed / found.bytes : 1)} of the size`,
    `Skipped     ${found.skipped.toLocaleString('en')} (links, pipes, sockets and devices)`,
    `Unreadable  ${found.unreadable.toLocaleString('en')}`,
    `Duplicates  ${count(found.duplicates, 'file')}, wasting ${size(found.wasted)}`,
    ...found.worst.map((group) => `  ${size(waste(group)).padStart(9)}  ${group.copies} × ${printable(group.path)}`),
    '',
    'How busy each thread was',
    ...threads.map(({ thread, utilization }) => {
      const bar = '█'.repeat(Math.round(utilization * 20)).padEnd(20, '░');
      return `  ${thread.padEnd(width)}  ${bar} ${percent(utilization).padStart(4)}`;
    }),
    '',
  ].join('\n');
}

export function waste({ size, copies }: Group): number {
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
