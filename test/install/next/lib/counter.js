import { isMainThread } from 'node:worker_threads';
import { Actor } from 'corecast';

export class Count {
  static module = import.meta.url;

  constructor(value) {
    this.value = value;
  }
}

export class Counter extends Actor {
  static module = import.meta.url;
  #count = 0;

  next() {
    return { count: new Count(++this.#count), isOnWorker: !isMainThread };
  }
}
