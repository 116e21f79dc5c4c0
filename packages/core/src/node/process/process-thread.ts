import { MessageChannel, type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import { type Exit, failedToStart, type Launch, type RunningHandler, type Usage } from '../../system/environment.js';
import { createWorker } from '../create-worker.js';
import type { SharedWorkerData } from '../worker-data.js';
import { WorkerHandle } from '../worker-handle.js';
import type { ToHandle, ToRelay, Vitals } from './process-data.js';

/** The main thread's handle on a thread in a child process. Its worker is the relay, which passes on what the child reports. */
export class ProcessThread extends WorkerHandle {
  readonly #launch: Launch;
  readonly #status: MessagePort;
  #vitals: Vitals = { beat: 0, runningHandlers: [], usage: { busyMs: 0, utilization: 0 } };
  #exit: Exit | undefined;

  constructor(shared: SharedWorkerData, launch: Launch) {
    super();
    const { port1, port2 } = new MessageChannel();
    this.#launch = launch;
    this.#status = port1.on('message', (message: ToHandle) => this.#receive(message));
    port1.unref();
    const obtainWorker = () => createWorker(`${launch.label.thread}-relay`, {}, 'relay-entry');
    this.start(Object.assign({ status: port2 }, shared), launch, obtainWorker, [port2]);
  }

  beat(): number {
    return this.#currentVitals().beat;
  }

  runningHandlers(): readonly RunningHandler[] {
    return this.#currentVitals().runningHandlers;
  }

  usage(): Usage {
    return this.#currentVitals().usage;
  }

  /** The relay kills the child, reaps it, and then ends. If this process ends first, the child kills itself. */
  kill(): void {
    this.#status.postMessage('kill' satisfies ToRelay);
    this.worker?.unref();
  }

  protected exited(relayExit: Omit<Exit, 'runningHandlers'>): Exit {
    this.#currentVitals();
    this.#status.close();
    return this.#exit ?? failedToStart(relayExit);
  }

  #currentVitals(): Vitals {
    for (let next = receiveMessageOnPort(this.#status); next !== undefined; next = receiveMessageOnPort(this.#status))
      this.#receive(next.message);
    return this.#vitals;
  }

  #receive(message: ToHandle): void {
    if (message.kind === 'vitals') this.#vitals = message.vitals;
    else if (message.kind === 'exit') this.#exit = message.exit;
    else queueMicrotask(() => this.#launch.onBlocked(message.blockedMs, message.runningHandlers));
  }
}
