import { Actor } from 'corecast';

/** This class has a file of its own, so that a worker does not load the cluster with it. */
export class RemoteActor extends Actor {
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
