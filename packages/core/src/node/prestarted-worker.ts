import type { ResourceLimits } from 'node:worker_threads';
import { createWorker, type Entry, type WaitingWorker } from './create-worker.js';
import { RealClock } from './real-clock.js';

/** A worker that boots before it is needed. It is no part of the system until it is taken. */
export class PrestartedWorker {
  readonly #name: string;
  readonly #clock = new RealClock();
  #waiting: WaitingWorker | undefined;

  constructor(name: string, entry?: Entry) {
    this.#name = name;
    // Failures are not reported here. The worker that is launched in its place meets them again.
    try {
      this.#waiting = createWorker(name, {}, entry);
      this.#waiting.worker.on('error', this.discard).on('exit', this.discard);
    } catch {}
  }

  /** Like any other thread, it ends if no work comes. */
  setIdleTimeout(ms: number): void {
    this.#clock.after(ms, this.discard);
  }

  /** Hands the worker over, if it is still there and is the one that `createWorker` would make. */
  take(name: string, resourceLimits: ResourceLimits): WaitingWorker | undefined {
    if (name !== this.#name) return undefined;
    if (Object.keys(resourceLimits).length > 0) this.discard();
    return this.#release();
  }

  readonly discard = (): void => {
    const worker = this.#release()?.worker;
    void worker?.terminate();
    worker?.unref();
  };

  #release(): WaitingWorker | undefined {
    const waiting = this.#waiting;
    this.#waiting = undefined;
    this.#clock.close();
    return waiting;
  }
}
