import { PAYLOADS } from './payloads.js';

/** Milliseconds, on a clock that all threads share. */
export const now = () => Number(process.hrtime.bigint()) / 1e6;

/** The receiving end of every one-way case. */
export class Receiver {
  #probe;
  #total = 0;
  #trace;

  constructor(payload) {
    this.#probe = PAYLOADS[payload].probe;
  }

  take(value) {
    this.#total += this.#probe(value);
    if (this.#trace === undefined) return;
    this.#trace.arrivals.push(now());
    this.#trace.last = value;
  }

  /** Gives the checksum since the last call. With `traceNext`, the next call also gives arrival times and the last value. */
  collect(traceNext) {
    const report = { total: this.#total, ...this.#trace };
    this.#total = 0;
    this.#trace = traceNext ? { arrivals: [] } : undefined;
    return report;
  }
}
