import { setTimeout as sleep } from 'node:timers/promises';
import { Actor } from 'corecast';
import { blockUntil, note } from '../../runtime/actors/board.js';

/** Work for real threads. */
export class Crunch extends Actor {
  static module = import.meta.url;

  constructor(board) {
    super();
    this.board = board;
  }

  /** Holds its thread, as a computation does. */
  compute(ms) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
    return ms;
  }

  block() {
    note(this.board, 'blocked');
    blockUntil(this.board, 'release');
  }

  hang() {
    return sleep(2 ** 30, undefined, { signal: this.ctx.signal }).catch(() => {});
  }

  subscribeAndBlock(...topics) {
    for (const topic of topics) this.ctx.events.subscribe(topic, () => {});
    this.block();
  }

  /** Keeps about that many megabytes on the heap. */
  keep(megabytes) {
    this.kept = Array.from({ length: megabytes * 16 }, () => new Array(8192).fill(0.5));
  }

  echo(value) {
    return value;
  }
}
