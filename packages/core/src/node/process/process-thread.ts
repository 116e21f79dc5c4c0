import { MessageChannel, type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import type { Settings } from '../../config/index.js';
import type { ProcessStats } from '../../extensions/telemetry/stats.js';
import { type Exit, failedToStart, type Launch, type RunningHandler, type Usage } from '../../system/environment.js';
import { killGroup } from '../kill-group.js';
import { unpackExit } from '../packed-exit.js';
import type { SharedWorkerData } from '../worker-data.js';
import { type ExitCause, WorkerHandle } from '../worker-handle.js';
import type { ToHandle, ToRelay, Vitals } from './process-data.js';
import type { RelaySupply } from './relay-supply.js';

/** The threads whose processes may be alive. */
const living = new Set<ProcessThread>();

/** A child ends by itself when this process does, but not if it is frozen. */
function killLiving(): void {
  for (const thread of living) thread.kill();
}

/** The main thread's handle on a thread in a child process. Its worker is the relay, which passes on what the child reports. */
export class ProcessThread extends WorkerHandle {
  readonly #launch: Launch;
  readonly #status: MessagePort;
  #vitals: Vitals = { beat: 0, runningHandlers: [], usage: { busyMs: 0, utilization: 0 }, residentBytes: 0 };
  /** Undefined before the process is spawned, and once the relay has reaped it. */
  #pid: number | undefined;
  #exit: Exit | undefined;
  #hasStarted = false;

  constructor(shared: SharedWorkerData, launch: Launch, { cores, maxThreads, wire }: Settings, relays: RelaySupply) {
    super();
    const { port1, port2 } = new MessageChannel();
    this.#launch = launch;
    this.#status = port1.on('message', (message: ToHandle) => this.#receive(message));
    port1.unref();
    const obtainWorker = () => relays.take(launch.dispatcher.idleTimeoutMs);
    const own = {
      status: port2,
      dispatcher: launch.dispatcher,
      args: process.argv.slice(2),
      relaySettings: { cores, maxThreads, wire },
    };
    this.start({ ...shared, ...own }, launch, obtainWorker, [port2]);
    if (living.size === 0) process.on('exit', killLiving);
    living.add(this);
  }

  beat(): number {
    // A process may freeze before its first report, and must not seem to be still booting.
    return this.#currentVitals().beat || Number(this.#hasStarted);
  }

  runningHandlers(): readonly RunningHandler[] {
    return this.#currentVitals().runningHandlers;
  }

  usage(): Usage {
    return this.#currentVitals().usage;
  }

  processStats(): ProcessStats | undefined {
    const { residentBytes } = this.#currentVitals();
    return this.#pid === undefined ? undefined : { pid: this.#pid, residentBytes };
  }

  /** The relay reaps the child, and then ends. This process may end first, so the kill is not left to the relay alone. */
  kill(): void {
    this.#catchUp();
    if (this.#pid !== undefined) killGroup(this.#pid);
    this.#status.postMessage('kill' satisfies ToRelay);
    this.worker?.unref();
  }

  protected exited(relayExit: ExitCause): Exit {
    this.#catchUp();
    this.#status.close();
    living.delete(this);
    if (living.size === 0) process.off('exit', killLiving);
    if (this.#exit !== undefined) return this.#exit;
    if (this.#pid === undefined) return failedToStart(relayExit);
    // The relay has died before its child.
    killGroup(this.#pid);
    this.#pid = undefined;
    return { ...relayExit, runningHandlers: [] };
  }

  #currentVitals(): Vitals {
    this.#catchUp();
    return this.#vitals;
  }

  #catchUp(): void {
    for (let next = receiveMessageOnPort(this.#status); next !== undefined; next = receiveMessageOnPort(this.#status))
      this.#receive(next.message);
  }

  #receive(message: ToHandle): void {
    switch (message.kind) {
      case 'spawned':
        this.#pid = message.pid;
        break;
      case 'started':
        this.#hasStarted = true;
        break;
      case 'vitals':
        this.#vitals = message.vitals;
        break;
      case 'blocked':
        // This may be the middle of any call to the handle.
        queueMicrotask(() => this.#launch.onBlocked(message.blockedMs, message.runningHandlers));
        break;
      case 'exit':
        this.#exit = unpackExit(message.exit);
        this.#pid = undefined;
    }
  }
}
