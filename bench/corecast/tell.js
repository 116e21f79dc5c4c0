import { Actor } from 'corecast';
import { flood } from '../workloads/flood.js';
import { PAYLOADS } from '../workloads/payloads.js';
import { withSystem } from './system.js';

export class Adder extends Actor {
  static module = import.meta.url;
  #probe;
  #total = 0;

  constructor(payload) {
    super();
    this.#probe = PAYLOADS[payload].probe;
  }

  add(value) {
    this.#total += this.#probe(value);
  }

  collect() {
    const total = this.#total;
    this.#total = 0;
    return total;
  }
}

export function tell(job) {
  return withSystem(async (system) => {
    const adder = system.spawn(Adder, { args: [job.payload] });
    await system.ready(adder);
    const send = (value) => adder.tell.add(value);
    return flood(job, send, () => adder.ask.collect());
  });
}
