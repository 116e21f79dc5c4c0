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

export class Decoder extends Actor {
  static module = import.meta.url;

  /** Simulates a native library that takes its process down on bad input. Unlike a segfault, this leaves no core dump. */
  decode(file: string) {
    if (file.startsWith('corrupt')) process.kill(process.pid, 'SIGKILL');
    return `decoded ${file}`;
  }
}

export class FrontDesk extends Actor {
  static module = import.meta.url;
  #guests = 0;

  greet() {
    this.#guests++;
    return threadId;
  }

  guests() {
    return this.#guests;
  }
}
