import { addAbortListener } from 'node:events';
import { fileURLToPath } from 'node:url';
import { type ResourceLimits, SHARE_ENV } from 'node:worker_threads';
import type { Piscina } from 'piscina';
import { messageOf } from '../../base/errors.js';
import { createOutputChannel, printThreadOutput } from '../../base/output.js';
import { loadPiscina } from './piscina.js';
import { type Task, type TaskResult, type TaskWorkerData, type ThreadSetup, transferListOf } from './task-codec.js';

/**
 * One thread for tasks, from its start to its death. Each has a piscina of its own, because piscina leaves a task in its
 * queue for ever if a thread dies while starting, and does not say which task that thread was for.
 */
export class TaskThread {
  readonly #pool: Piscina<ThreadSetup | Task, TaskResult>;
  /** Undefined once the thread has started. */
  #starting: Promise<void> | undefined;
  #alive = true;

  constructor(data: TaskWorkerData, resourceLimits: ResourceLimits, onIdleDeath: (cause: unknown) => void) {
    this.#pool = new (loadPiscina().Piscina)({
      // piscina would parse a URL at each call.
      filename: fileURLToPath(new URL('./task-entry.js', import.meta.url)),
      workerData: data,
      env: SHARE_ENV,
      argv: process.argv.slice(2),
      minThreads: 0,
      maxThreads: 1,
      idleTimeout: Infinity,
      resourceLimits,
      // By default a thread's timers stand still between tasks.
      atomics: 'disabled',
      recordTiming: false,
    });
    this.#starting = this.#start(onIdleDeath);
  }

  get alive(): boolean {
    return this.#alive;
  }

  /** Rejects if the thread dies or cannot start. The signal kills it, unless it is still starting. */
  async run(task: Task, signal: AbortSignal): Promise<TaskResult> {
    try {
      if (this.#starting !== undefined) {
        await Promise.race([this.#starting, new Promise((resolve) => addAbortListener(signal, resolve))]);
      }
      return await this.#pool.run(task, { signal, transferList: transferListOf(task.args) });
    } finally {
      printThreadOutput();
    }
  }

  /** Resolves once the thread has ended. */
  destroy(): Promise<void> {
    return this.#pool.destroy();
  }

  async #start(onIdleDeath: (cause: unknown) => void): Promise<void> {
    const output = createOutputChannel();
    try {
      await new Promise((resolve, reject) => {
        this.#pool.on('error', (cause) => (this.#starting === undefined ? onIdleDeath(cause) : reject(cause)));
        this.#pool.once('workerDestroy', () => {
          this.#alive = false;
          // If an error ended the thread, piscina reports it before this runs.
          queueMicrotask(() => reject(new Error('it exited')));
        });
        this.#pool.run({ output }, { transferList: [output.port] }).then(resolve, reject);
      });
      this.#starting = undefined;
    } catch (cause) {
      this.#alive = false;
      output.port.close();
      throw new Error(`it could not start: ${messageOf(cause)}`, { cause });
    }
  }
}
