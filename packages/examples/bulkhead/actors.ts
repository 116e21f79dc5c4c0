import { threadId } from 'node:worker_threads';
import { Actor } from 'corecast';

export class Archive extends Actor {
  static module = import.meta.url;

  /** Simulates a synchronous call that waits, such as a query or a read of a slow disk. */
  search(ms: number) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
    return threadId;
  }
}

export class FrontDesk extends Actor {
  static module = import.meta.url;

  greet() {
    return threadId;
  }
}
