import { Actor } from 'corecast';
import { blockUntil, note } from '../../runtime/actors/board.js';

/** A routee or a sender on a real thread. */
export class Hand extends Actor {
  static module = import.meta.url;

  /** Its board comes with the spawn, since shared memory in a message would bind that to a routee. */
  constructor(board, counts) {
    super();
    this.board = board;
    this.counts = counts;
  }

  echo(value) {
    return value;
  }

  mark(text) {
    note(this.board, text);
  }

  count(index) {
    Atomics.add(this.counts, index, 1);
  }

  block(name, release = 'release') {
    note(this.board, `${name} began`);
    blockUntil(this.board, release);
    return name;
  }

  exitOn(text) {
    this.block('exit', text);
    process.exit(1);
  }

  greet(port) {
    port.postMessage('hello');
    port.close();
  }

  relay(ref, method, ...args) {
    return ref.ask[method](...args);
  }

  sendAndExit(pool, count) {
    for (let index = 0; index < count; index++) pool.tell.count(index);
    process.exit(1);
  }

  async pushAll(ref, from, to) {
    for (let index = from; index < to; index++) await ref.push.count(index);
  }

  ownTasks(module) {
    return this.ctx.tasks(module);
  }

  tick(ms) {
    this.ctx.timers.every('tick', ms).count(0);
    this.ctx.timers.once('far', 3_600_000).count(1);
    this.ctx.setReceiveTimeout(3_600_000);
  }

  async *numbers(limit) {
    for (let item = 0; item < limit; item++) yield item % 100 === 0 ? new Uint8Array(300_000).fill(1) : item;
  }
}
