import { setImmediate } from 'node:timers';
import { MessageChannel, type MessagePort, type Worker } from 'node:worker_threads';
import { Doorbell } from '@corecast/wire';
import { type Remote, wrap } from 'comlink';
import { messageOf } from '../base/errors.js';
import { createOutputChannel, printThreadOutput } from '../base/output.js';
import type { ThreadSnapshot, TreeMatches } from '../extensions/telemetry/snapshot.js';
import type { TreeQuery } from '../extensions/telemetry/stats.js';
import { slotOf } from '../protocol/address.js';
import type { TopologyEvent } from '../protocol/topology.js';
import type { Exit, Launch, RunningHandler, ThreadHandle, Usage } from '../system/environment.js';
import type { WaitingWorker } from './create-worker.js';
import { createHeartbeatBuffer, HeartbeatReader } from './heartbeat.js';
import { startWatchdog } from './watchdog.js';
import { endpointOf, type SharedWorkerData, type WorkerControl, type WorkerData } from './worker-data.js';
import { eventLoopUsageOf } from './worker-usage.js';

/** The main thread's handle on one worker. */
export class WorkerThread implements ThreadHandle {
  readonly #worker: Worker | undefined;
  readonly #topologyEvents: MessagePort;
  readonly #control: Remote<WorkerControl>;
  readonly #heartbeat: HeartbeatReader;
  /** Why the worker is ending. Node reports an error, if there is one, separately from the exit. */
  #exitCause: Omit<Exit, 'runningHandlers'> | undefined;

  constructor(shared: SharedWorkerData, launch: Launch, obtainWorker: () => WaitingWorker) {
    const { thread, label, topologyVersion, meters } = launch;
    const [topologyEvents, control, heartbeat] = [new MessageChannel(), new MessageChannel(), createHeartbeatBuffer()];
    const output = createOutputChannel();
    const data: WorkerData = {
      ...shared,
      thread,
      label,
      heartbeat,
      meters,
      topologyVersion,
      topologyEvents: topologyEvents.port2,
      control: control.port2,
      output,
    };
    this.#topologyEvents = topologyEvents.port1;
    this.#control = wrap<WorkerControl>(endpointOf(control.port1));
    this.#heartbeat = new HeartbeatReader(heartbeat);
    // Only the worker itself should keep the process alive.
    control.port1.unref();

    let stopWatchdog = (): void => {};
    const exited = (code: number): void => {
      stopWatchdog();
      topologyEvents.port1.close();
      control.port1.close();
      output.port.close();
      printThreadOutput();
      launch.onExit(this.#exit(code));
    };
    try {
      const { worker, dataPort } = obtainWorker();
      dataPort.postMessage(data, [topologyEvents.port2, control.port2, output.port]);
      this.#worker = worker;
      this.#worker.on('error', (error) => this.#recordError(error)).once('exit', exited);
      const doorbell = new Doorbell(shared.doorbells, slotOf(thread));
      stopWatchdog = startWatchdog(this.#worker, this.#heartbeat, doorbell, launch, (ms) => this.#killBlocked(ms));
    } catch (error) {
      this.#recordError(error);
      setImmediate(exited, 1);
    }
  }

  post(event: TopologyEvent): void {
    this.#topologyEvents.postMessage(event, event.kind === 'linked' ? event.links.map(({ port }) => port) : []);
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

  beat(): number {
    return this.#heartbeat.beat;
  }

  kill(): void {
    void this.#worker?.terminate();
    this.#worker?.unref();
  }

  runningHandlers(): readonly RunningHandler[] {
    return this.#heartbeat.runningHandlers();
  }

  usage(): Usage {
    const { active, utilization } = eventLoopUsageOf(this.#worker);
    return { busyMs: active, utilization };
  }

  #killBlocked(blockedMs: number): void {
    const how = `was killed after being held for ${blockedMs} ms (max-handler-time)`;
    this.#exitCause ??= { reason: 'watchdog', how };
    void this.#worker?.terminate();
  }

  #recordError(cause: unknown): void {
    const outOfMemory = (cause as NodeJS.ErrnoException | null)?.code === 'ERR_WORKER_OUT_OF_MEMORY';
    this.#exitCause ??= outOfMemory
      ? { reason: 'out-of-memory', how: 'ran out of memory', cause }
      : { reason: 'error', how: `died of an error: ${messageOf(cause)}`, cause };
  }

  #exit(code: number): Exit {
    const end = this.#exitCause ?? { reason: 'exit', how: `exited with code ${code}` };
    if (this.#heartbeat.beat !== 0) return { ...end, runningHandlers: this.runningHandlers() };
    return { ...end, reason: 'failed-to-start', how: `could not start: it ${end.how}`, runningHandlers: [] };
  }
}
