import { Actor } from 'corecast';

/** Apart from cluster.js, so that a worker does not load the cluster for it. */
export class Far extends Actor {
  static module = import.meta.url;
  #total = 0;

  echo(value) {
    return value;
  }

  add(number) {
    this.#total += number;
  }

  collect() {
    const total = this.#total;
    this.#total = 0;
    return total;
  }
}
