import { addAbortListener, EventEmitter } from 'node:events';
import { clearTimeout, setTimeout } from 'node:timers';
import { fileURLToPath } from 'node:url';
import { MessageChannel, type ResourceLimits, receiveMessageOnPort, SHARE_ENV, type Worker } from 'node:worker_threads';
import type { Piscina } from 'piscina';
import { messageOf } from '../../base/errors.js';
import { createOutputChannel, printThreadOutput } from '../../base/output.js';
import { loadPiscina } from './piscina.js';
import {
  CANCELLED,
  type CallChannel,
  LOOKING,
  RUNNING,
  type Task,
  type TaskLogLine,
  type TaskReport,
  type ThreadSetup,
} from './task-call.js';
import { type EncodedMessage, type TaskResult, type TaskWorkerData, transferListOf } from './task-codec.js';
import { TaskThreadMeter } from './task-thread-meter.js';

/** How long a task that looks for its cancellation may take to end. A guess at how seldom a loop looks. */
const GRACE_MS = 1000;

/**
 * One thread for tasks, from its start to its death. Each has a piscina of its own, because piscina leaves a task in its
 * queue for ever if a thread dies while starting, and does not say which task that thread was for.
 */
export class TaskThread {
  readonly meter: TaskThreadMeter = new TaskThreadMeter(this);
  readonly #pool: Piscina<ThreadSetup | Task, TaskResult>;
  readonly #ports = new MessageChannel();
  readonly #state = new Int32Array(new SharedArrayBuffer(4));
  /** Undefined once the thread has started. */
  #starting: Promise<void> | undefined;
  #alive = true;
  #onProgress: ((value: EncodedMessage) => void) | undefined;
  readonly #receive: (report: TaskReport) => void;

  constructor(
    data: TaskWorkerData,
    resourceLimits: ResourceLimits,
    onIdleDeath: (cause: unknown) => void,
    onLog: (line: TaskLogLine) => void,
  ) {
    this.#receive = (report) => ('progress' in report ? this.#onProgress?.(report.progress) : onLog(report));
    this.#ports.port1.on('message', this.#receive).unref();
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

  get worker(): Worker | undefined {
    return this.#pool.threads[0];
  }

  /** Rejects if the thread dies or cannot start. The signal cancels the task, or kills a thread that has started. */
  async run(task: Task, signal: AbortSignal, onProgress: (value: EncodedMessage) => void): Promise<TaskResult> {
    const { port1 } = this.#ports;
    // piscina takes an EventEmitter as a signal, which costs far less than an `AbortController`.
    const kill = new EventEmitter();
    let grace: NodeJS.Timeout | undefined;
    const cancel = (): void => {
      if (Atomics.compareExchange(this.#state, 0, LOOKING, CANCELLED) === LOOKING) {
        port1.postMessage(undefined);
        grace = setTimeout(() => kill.emit('abort'), GRACE_MS);
      } else {
        kill.emit('abort');
      }
    };
    try {
      if (this.#starting !== undefined) {
        await Promise.race([this.#starting, new Promise((resolve) => addAbortListener(signal, resolve))]);
      }
      signal.throwIfAborted();
      signal.addEventListener('abort', cancel);
      this.#onProgress = onProgress;
      Atomics.store(this.#state, 0, RUNNING);
      return await this.#pool.run(task, { signal: kill, transferList: transferListOf(task.args) });
    } finally {
      clearTimeout(grace);
      signal.removeEventListener('abort', cancel);
      this.#receiveReports();
      this.#onProgress = undefined;
      printThreadOutput();
    }
  }

  /** The result has come by another port, and may have overtaken these. */
  #receiveReports(): void {
    const { port1 } = this.#ports;
    for (let next = receiveMessageOnPort(port1); next !== undefined; next = receiveMessageOnPort(port1))
      this.#receive(next.message);
  }

  /** Resolves once the thread has ended. */
  destroy(): Promise<void> {
    // piscina never ends its own async resource, which Jest would report as an open handle.
    return this.#pool.destroy().finally(() => this.#pool.emitDestroy());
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
        const channel: CallChannel = { port: this.#ports.port2, state: this.#state };
        this.#pool.run({ output, channel }, { transferList: [output.port, channel.port] }).then(resolve, reject);
      });
      this.#starting = undefined;
    } catch (cause) {
      this.#alive = false;
      output.port.close();
      this.#ports.port1.close();
      throw new Error(`it could not start: ${messageOf(cause)}`, { cause });
    }
  }
}
