import { Actor } from 'corecast';

/** A job that holds its thread until the test opens the gate. */
export class Turnstile extends Actor {
  static module = import.meta.url;

  count(below, gate, begun) {
    begun.tell.add(below);
    if (gate) Atomics.wait(gate, 0, 0);
    return below;
  }
}
