import { isMainThread } from 'node:worker_threads';
import { Actor } from 'corecast';

export class Counter extends Actor {
  static module = import.meta.url;
  #total = 0;

  add(amount: number): number {
    this.#total += amount;
    return this.#total;
  }

  isOnWorker(): boolean {
    return !isMainThread;
  }
}
