/** The same functions as an actor's messages and as tasks. */
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { Actor } from 'corecast';
import { note } from './board.js';

export function print(...lines) {
  for (const line of lines) console.log(line);
}

export function printAndEnd(how, board) {
  print('a', 'b');
  process.stdout.write(Buffer.from('c\n'));
  process.stdout.write('640a', 'hex');
  console.error('x');
  process.stderr.write('y\n');
  note(board, 'printed');
  if (how === 'exit') process.exit(1);
  for (;;);
}

export function printLong(letter, lines, length) {
  for (let line = 0; line < lines; line++) console.log(letter.repeat(length));
}

/** Resolves with the most that waited in the stream at once. */
export async function pipeOut(chunks, length) {
  let mostWaiting = 0;
  function* source() {
    for (let chunk = 0; chunk < chunks; chunk++) {
      mostWaiting = Math.max(mostWaiting, process.stdout.writableLength);
      yield 'p'.repeat(length);
    }
  }
  await pipeline(Readable.from(source()), process.stdout, { end: false });
  return mostWaiting;
}

/** Resolves, once every callback has run, with the most that the stream kept and how far the printing was behind. */
export async function flood(lines, length, printed) {
  let [mostKept, mostAhead, callbacks] = [0, 0, 0];
  await new Promise((resolve) => {
    const written = () => ++callbacks === lines && resolve();
    for (let line = 0; line < lines; line++) {
      process.stdout.write(`${String(line).padEnd(length - 1)}\n`, written);
      mostKept = Math.max(mostKept, process.stdout.writableLength);
      mostAhead = Math.max(mostAhead, (line - Atomics.load(printed, 0)) * length);
    }
  });
  return { mostKept, mostAhead };
}

export class Printer extends Actor {
  static module = import.meta.url;

  /** Prints the number, and passes the next to the other. */
  count(number, last, other, done) {
    console.log(String(number));
    if (number === last) done.tell.finish();
    else other.tell.count(number + 1, last, this.ctx.self, done);
  }
}

Object.assign(Printer.prototype, { print, printAndEnd, printLong, pipeOut, flood });
