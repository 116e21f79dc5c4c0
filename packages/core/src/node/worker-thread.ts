import { Doorbell } from '@corecast/wire';
import { eventLoopUsageOf } from '../base/worker-usage.js';
import { slotOf } from '../protocol/address.js';
import { type Exit, failedToStart, type Launch, type RunningHandler, type Usage } from '../system/environment.js';
import type { WaitingWorker } from './create-worker.js';
import { createHeartbeatBuffer, HeartbeatReader } from './heartbeat.js';
import { startWatchdog } from './watchdog.js';
import type { SharedWorkerData } from './worker-data.js';
import { type ExitCause, WorkerHandle } from './worker-handle.js';

/** A main thread's handle on a worker that runs actors. */
export class WorkerThread extends WorkerHandle {
  readonly #heartbeat: HeartbeatReader;
  readonly #stopWatchdog: (() => void) | undefined;

  /** @param onOverdue hears of a kill for `max-handler-time` at once. The exit never comes if the worker is in native code */
  constructor(
    shared: SharedWorkerData,
    launch: Launch,
    obtainWorker: () => WaitingWorker,
    onOverdue?: (exit: Exit) => void,
  ) {
    super();
    const heartbeat = createHeartbeatBuffer();
    const doorbell = new Doorbell(shared.doorbells, slotOf(launch.thread));
    this.#heartbeat = new HeartbeatReader(heartbeat);
    this.start(Object.assign({ heartbeat }, shared), launch, obtainWorker);
    this.#stopWatchdog =
      this.worker &&
      startWatchdog(this.worker, this.#heartbeat, doorbell, launch, (ms) => {
        this.exitCause ??= { reason: 'watchdog', how: `was killed after being held for ${ms} ms (max-handler-time)` };
        onOverdue?.(this.exited(this.exitCause));
        void this.worker!.terminate();
      });
  }

  beat(): number {
    return this.#heartbeat.beat;
  }

  kill(): void {
    void this.worker?.terminate();
    this.worker?.unref();
  }

  runningHandlers(): readonly RunningHandler[] {
    return this.#heartbeat.runningHandlers();
  }

  usage(): Usage {
    const { active, utilization } = eventLoopUsageOf(this.worker);
    return { busyMs: active, utilization };
  }

  protected exited(cause: ExitCause): Exit {
    this.#stopWatchdog?.();
    return this.#heartbeat.beat === 0 ? failedToStart(cause) : { ...cause, runningHandlers: this.runningHandlers() };
  }
}
