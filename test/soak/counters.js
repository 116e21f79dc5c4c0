/** What a soak run records. It is in shared memory, or for processes in a file, so that it outlives those who write it. */
import { openSync, readSync, writeFileSync, writeSync } from 'node:fs';

export const FAULTS = [
  'hung asks',
  'duplicated or reordered',
  'lost without a death',
  'corrupt',
  'processes left behind',
  'other errors',
];

const MAX_TALKERS = 8;
const ROW_LENGTH = MAX_TALKERS ** 2;
const ROWS = [
  // By talker: how often it has been built, and the process that it was last built in.
  'incarnations',
  'pids',
  // By stream: the last number sent, the last received, how many were received, and how many asks were answered.
  'sent',
  'received',
  'handled',
  'answered',
  // By index in `FAULTS`.
  'faults',
  // One number: when the dying thread last ran, by `microseconds`.
  'lastRanAt',
];
const BYTES = ROWS.length * ROW_LENGTH * BigInt64Array.BYTES_PER_ELEMENT;

/** Returns what `openCounters` takes, which can be sent to an actor. */
export function createStorage(file) {
  if (file === undefined) return new SharedArrayBuffer(BYTES);
  writeFileSync(file, Buffer.alloc(BYTES));
  return file;
}

/** Only the faults have more than one writer, and a race there cannot make a count 0. */
export function openCounters(storage) {
  const { load, store } = typeof storage === 'string' ? cellsInFile(storage) : cellsInMemory(storage);
  const rowAt = (start) => {
    const get = (index = 0) => Number(load(start + index));
    const set = (index, value) => {
      store(start + index, BigInt(value));
      return value;
    };
    const increment = (index) => set(index, get(index) + 1);
    return { get, set, increment, all: () => Array.from({ length: ROW_LENGTH }, (_, index) => get(index)) };
  };
  return Object.fromEntries(ROWS.map((name, row) => [name, rowAt(row * ROW_LENGTH)]));
}

function cellsInMemory(buffer) {
  const cells = new BigInt64Array(buffer);
  return { load: (at) => Atomics.load(cells, at), store: (at, value) => Atomics.store(cells, at, value) };
}

function cellsInFile(file) {
  const [descriptor, cell] = [openSync(file, 'r+'), new BigInt64Array(1)];
  return {
    load(at) {
      readSync(descriptor, cell, 0, cell.byteLength, at * cell.byteLength);
      return cell[0];
    },
    store(at, value) {
      cell[0] = value;
      writeSync(descriptor, cell, 0, cell.byteLength, at * cell.byteLength);
    },
  };
}

/** A stream is the messages from one talker to another. */
export function streamOf(from, to) {
  return from * MAX_TALKERS + to;
}

/** A clock that all threads and processes share. */
export function microseconds() {
  return Number(process.hrtime.bigint() / 1000n);
}
