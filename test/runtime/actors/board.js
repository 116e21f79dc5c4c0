/**
 * A list of notes in shared memory. Any thread can add to it and wait on it, even a blocked one, so tests order and
 * observe actors without relying on the runtime that they test.
 *
 *   word 0  notes begun     word 1  notes finished     then, for each note, a length word and its text
 */
const NOTE_BYTES = 64;
const MAX_NOTES = 255;
/** A blocked thread cannot be failed by the test runner's own timeout. */
const GIVE_UP_MS = 30_000;

export function createBoard() {
  return new Int32Array(new SharedArrayBuffer((1 + MAX_NOTES) * NOTE_BYTES));
}

export function note(board, text) {
  const offset = (Atomics.add(board, 0, 1) + 1) * NOTE_BYTES;
  Atomics.store(board, offset / 4, Buffer.from(board.buffer).write(text, offset + 4, NOTE_BYTES - 4));
  Atomics.add(board, 1, 1);
  Atomics.notify(board, 1);
}

export function notes(board) {
  return Array.from({ length: Atomics.load(board, 0) }, (_, index) => {
    const offset = (index + 1) * NOTE_BYTES;
    return Buffer.from(board.buffer, offset + 4, Atomics.load(board, offset / 4)).toString();
  }).filter(Boolean);
}

/** Waits for a note, and lets the thread go on. */
export async function until(board, text) {
  for (let seen = Atomics.load(board, 1); !notes(board).includes(text); seen = Atomics.load(board, 1)) {
    await Atomics.waitAsync(board, 1, seen).value;
  }
}

/** Waits for a note, and holds the thread. */
export function blockUntil(board, text) {
  for (let seen = Atomics.load(board, 1); !notes(board).includes(text); seen = Atomics.load(board, 1)) {
    if (Atomics.wait(board, 1, seen, GIVE_UP_MS) === 'timed-out') throw new Error(`Nobody noted "${text}"`);
  }
}
