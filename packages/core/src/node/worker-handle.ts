import { setImmediate } from 'node:timers';
import { MessageChannel, type MessagePort, type Worker } from 'node:worker_threads';
import { type Remote, wrap } from 'comlink';
import { messageOf } from '../base/errors.js';
import { createOutputChannel, printThreadOutput } from '../base/output.js';
import type { ThreadSnapshot, TreeMatches } from '../extensions/telemetry/snapshot.js';
import type { TreeQuery } from '../extensions/telemetry/stats.js';
import type { TopologyEvent } from '../protocol/topology.js';
import type { Exit, Launch, RunningHandler, ThreadHandle, Usage } from '../system/environment.js';
import type { WaitingWorker } from './create-worker.js';
import { endpointOf, type SharedWorkerData, type WorkerControl, type WorkerData } from './worker-data.js';

export type ExitCause = Omit<Exit, 'runningHandlers'>;

/** The main thread's ports to the worker in a slot, be that the thread itself or its relay. */
export abstract class WorkerHandle implements ThreadHandle {
  /** Undefined if Node could not create it. */
  protected worker: Worker | undefined;
  /** Why the worker is ending. Node reports an error, if there is one, separately from the exit. */
  protected exitCause: ExitCause | undefined;
  readonly #topologyEvents = new MessageChannel();
  readonly #controlPorts = new MessageChannel();
  readonly #control: Remote<WorkerControl> = wrap<WorkerControl>(endpointOf(this.#controlPorts.port1));

  abstract beat(): number;
  abstract runningHandlers(): readonly RunningHandler[];
  abstract usage(): Usage;
  abstract kill(): void;
  /** The worker has exited. Returns what to report. */
  protected abstract exited(cause: ExitCause): Exit;

  /** @param shared may have further fields for the worker, and `ports` are those among them */
  protected start(
    shared: SharedWorkerData,
    launch: Launch,
    obtainWorker: () => WaitingWorker,
    ports: readonly MessagePort[] = [],
  ): void {
    const { thread, label, topologyVersion, meters } = launch;
    const [topologyEvents, control, output] = [this.#topologyEvents, this.#controlPorts, createOutputChannel()];
    const data: WorkerData = {
      ...shared,
      thread,
      label,
      meters,
      topologyVersion,
      topologyEvents: topologyEvents.port2,
      control: control.port2,
      output,
    };
    // Only the worker itself should keep the process alive.
    control.port1.unref();

    const exited = (code: number): void => {
      topologyEvents.port1.close();
      control.port1.close();
      output.port.close();
      printThreadOutput();
      launch.onExit(
        this.exited(this.exitCause ?? { reason: 'exit', how: `exited with code ${code}`, status: { exitCode: code } }),
      );
    };
    try {
      const { worker, dataPort } = obtainWorker();
      dataPort.postMessage(data, [topologyEvents.port2, control.port2, output.port, ...ports]);
      this.worker = worker.on('error', (error) => this.#recordError(error)).once('exit', exited);
    } catch (error) {
      this.#recordError(error);
      setImmediate(exited, 1);
    }
  }

  post(event: TopologyEvent): void {
    const ports = event.kind === 'linked' ? event.links.map(({ port }) => port) : [];
    this.#topologyEvents.port1.postMessage(event, ports);
  }

  whenIdle(): Promise<string> {
    return this.#control.whenIdle();
  }

  retire(): Promise<void> {
    return this.#control.retire();
  }

  snapshot(): Promise<ThreadSnapshot> {
    return this.#control.snapshot();
  }

  queryTree(query: TreeQuery): Promise<TreeMatches> {
    return this.#control.queryTree(query);
  }

  #recordError(cause: unknown): void {
    const outOfMemory = (cause as NodeJS.ErrnoException | null)?.code === 'ERR_WORKER_OUT_OF_MEMORY';
    this.exitCause ??= outOfMemory
      ? { reason: 'out-of-memory', how: 'ran out of memory', cause }
      : { reason: 'error', how: `died of an error: ${messageOf(cause)}`, cause };
  }
}
