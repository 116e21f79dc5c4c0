/**
 * A worker takes about as long to boot as the main thread takes to load the kernel and read the config. So the worker that
 * most systems need first is created before either, and the two threads work at the same time. It is no part of the
 * system until an actor is placed on the default dispatcher.
 */
import type { ResourceLimits } from 'node:worker_threads';
import { createWorker, type WaitingWorker } from './create-worker.js';
import { RealClock } from './real-clock.js';

/** A worker's name and limits cannot be changed, so it has those of the default config. */
const NAME = 'default-dispatcher-1';

export class PrestartedWorker {
  readonly #clock = new RealClock();
  #waiting: WaitingWorker | undefined;

  constructor() {
    // Failures are not reported here. The worker that is launched in its place meets them again.
    try {
      this.#waiting = createWorker(NAME, {});
      this.#waiting.worker.on('error', this.discard).on('exit', this.discard);
    } catch {}
  }

  /** Like any other thread of its dispatcher, it ends if no actor comes. */
  setIdleTimeout(ms: number): void {
    this.#clock.after(ms, this.discard);
  }

  /** Hands the worker over, if it is still there and is the one that `createWorker` would make. */
  take(name: string, resourceLimits: ResourceLimits): WaitingWorker | undefined {
    if (name !== NAME) return undefined;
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
