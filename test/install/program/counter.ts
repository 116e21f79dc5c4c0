import { isMainThread } from 'node:worker_threads';
import { Actor } from 'corecast';

export class Counter extends Actor {
  static module = import.meta.url;
  #total = 0;

  add(amount: number): number {
    this.#total += amount;
    return this.#total;
  }

  echo(value: unknown): unknown {
    return value;
  }

  isOnWorker(): boolean {
    return !isMainThread;
  }

  pid(): number {
    return process.pid;
  }

  fail(): void {
    throw new RangeError('too far');
  }

  exit(): void {
    process.exit(1);
  }

  spin(): void {
    for (;;);
  }
}
