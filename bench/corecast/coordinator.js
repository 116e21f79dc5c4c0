import { Actor } from 'corecast';
import { times } from '../harness/measure.js';

/** The first actor of a workload. A subclass's `begin(sizes)` starts the work, and `run` answers when it is done. */
export class Coordinator extends Actor {
  #finish;
  #left = 0;
  #total = 0;

  run(sizes) {
    return this.ctx.detach(this.begin(sizes));
  }

  /** Resolves with the sum of the next `count` reports. */
  gather(count) {
    [this.#left, this.#total] = [count, 0];
    return new Promise((resolve) => {
      this.#finish = resolve;
    });
  }

  report(value) {
    this.#total += value;
    if (--this.#left === 0) this.#finish(this.#total);
  }

  spawnChildren(type, count, sizes) {
    return times(count, (id) => this.ctx.spawn(type, { args: [id, sizes] }));
  }
}

/** One of the numbered children of a coordinator. */
export class NumberedChild extends Actor {
  constructor(id, sizes) {
    super();
    this.id = id;
    this.sizes = sizes;
  }
}
