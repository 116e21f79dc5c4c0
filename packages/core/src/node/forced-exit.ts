import { constants } from 'node:os';
import { setTimeout } from 'node:timers';

/** Lets a shutdown that has used all its time write its last lines, and its killed threads end. A guess. */
const GRACE_MS = 250;

/** Ends a process that outlasts the shutdown which a signal has begun. It never keeps one open that could end. */
export class ForcedExit {
  #timer: NodeJS.Timeout | undefined;
  #workers = 0;

  /** Counts the workers that have been launched and have not exited. */
  countWorkers(change: number): void {
    this.#workers += change;
    this.#updateTimer();
  }

  schedule(signal: NodeJS.Signals, timeoutMs: number, log: (message: string) => void): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = setTimeout(() => this.#exit(signal, timeoutMs, log), GRACE_MS);
      this.#updateTimer();
    }, timeoutMs);
    this.#updateTimer();
  }

  /** Without the timer, Node would leave its event loop and then wait for a worker that cannot be killed. */
  #updateTimer(): void {
    if (this.#workers > 0) this.#timer?.ref();
    else this.#timer?.unref();
  }

  #exit(signal: NodeJS.Signals, timeoutMs: number, log: (message: string) => void): void {
    const holders = new Set(process.getActiveResourcesInfo());
    const why = this.#workers > 0 ? 'a thread has not ended' : `Node lists as active: ${[...holders].join(', ')}`;
    log(`The process is still open ${timeoutMs} ms after ${signal}, and is ended (corecast.shutdown.exit); ${why}`);
    // `process.exit` too waits for such a worker. So the signal ends the process, after the other `exit` listeners.
    if (this.#workers > 0) process.once('exit', () => process.removeAllListeners(signal).kill(process.pid, signal));
    process.exit(128 + constants.signals[signal]);
  }
}
