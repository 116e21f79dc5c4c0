import { setInterval } from 'node:timers';
import { createDoorbells, Doorbell } from '@corecast/wire';
import { type Endpoint, expose } from 'comlink';
import { settingsFromData } from '../../config/index.js';
import { MiB } from '../../config/values.js';
import { createMeters, ThreadMeters } from '../../extensions/telemetry/meters.js';
import { slotOf } from '../../protocol/address.js';
import type { Exit, Launch } from '../../system/environment.js';
import { createWorker, type WaitingWorker } from '../create-worker.js';
import type { SharedWorkerData } from '../worker-data.js';
import { WorkerThread } from '../worker-thread.js';
import { createOutbox, Outbox } from './outbox.js';
import type { FromChild, ProcessData, ToChild } from './process-data.js';
import { createStandIn } from './relayed-memory.js';

/** How far the parent's view of the thread can be behind. It calls a thread blocked after twice this. */
const REPORT_MS = 50;
/** With no change, the report only shows that the process is not frozen. */
const QUIET_REPORTS = 1000 / REPORT_MS;
/** Memory can be filled at a few megabytes in each millisecond. */
const MEMORY_CHECK_MS = 10;

function tellRelay(message: FromChild): void {
  process.send!(message, undefined, undefined, () => {});
}

/**
 * Runs on the main thread of a child process. It is to the process's one worker what the system's main thread is to others,
 * and reports to the relay. It never ends the process itself: the relay does, once it has been told why.
 *
 * @param messages what the relay has sent so far, beginning with the start
 */
export function monitorThread([start, ...messages]: readonly ToChild[], prestarted: WaitingWorker): void {
  const { data } = start as { data: ProcessData };
  const dispatcher = settingsFromData(data.settings).dispatcherAt(data.dispatcherIndex);
  const meterBuffer = createMeters(data.slots);
  const meters = new ThreadMeters(meterBuffer);
  const own = { outbox: createOutbox(), alarmAhead: new Int32Array(new SharedArrayBuffer(4)) };
  const outbox = new Outbox(own.outbox);
  const shared = { ...data, doorbells: createDoorbells(data.slots), ...standIns(data) };

  const report = (): void => {
    const vitals = { beat: thread.beat(), runningHandlers: thread.runningHandlers(), usage: thread.usage() };
    tellRelay({ kind: 'report', vitals, meters: meters.copy() });
  };
  const end = (exit: Exit): void => {
    outbox.flushForOwner();
    report();
    tellRelay({ kind: 'exit', exit });
  };
  const launch: Launch = {
    ...data,
    dispatcher,
    meters: meterBuffer,
    onExit: end,
    onBlocked: (blockedMs, runningHandlers) => tellRelay({ kind: 'blocked', blockedMs, runningHandlers }),
  };
  const obtainWorker = (): WaitingWorker => {
    if (Object.keys(dispatcher.resourceLimits).length === 0) return prestarted;
    void prestarted.worker.terminate();
    return createWorker('isolated', dispatcher.resourceLimits, 'isolated-entry');
  };
  const thread = new WorkerThread({ ...shared, ...own }, launch, obtainWorker, end);
  void outbox.watch();

  // Each answer follows a report, so that the counters are as fresh as a snapshot is.
  let onControl: (event: { data: unknown }) => void;
  const endpoint = {
    postMessage(message: unknown) {
      report();
      tellRelay({ kind: 'control', message });
    },
    addEventListener(_: string, listener: typeof onControl) {
      onControl = listener;
    },
  };
  expose(thread, endpoint as object as Endpoint);

  const doorbell = new Doorbell(shared.doorbells, slotOf(data.thread));
  const receive = (message: ToChild): void => {
    if (message.kind === 'control') {
      onControl({ data: message.message });
      return;
    }
    Atomics.store(own.alarmAhead, 0, 1);
    doorbell.alarm();
  };
  for (const message of messages) receive(message);
  process.on('message', receive);

  let last = '';
  let skipped = 0;
  setInterval(() => {
    const current = `${thread.beat()} ${Math.round(thread.usage().busyMs)}`;
    if (current === last && ++skipped < QUIET_REPORTS) return;
    [last, skipped] = [current, 0];
    report();
  }, REPORT_MS);

  if (dispatcher.maxMemoryBytes < Infinity) {
    setInterval(() => {
      const bytes = process.memoryUsage.rss();
      if (bytes <= dispatcher.maxMemoryBytes) return;
      const how = `was killed for using ${Math.round(bytes / MiB)} MiB of memory (max-memory)`;
      end({ reason: 'out-of-memory', how, runningHandlers: thread.runningHandlers() });
    }, MEMORY_CHECK_MS);
  }
}

/** The thread opens its table by another way. */
function standIns({ buffers }: ProcessData): Pick<SharedWorkerData, 'table' | 'buffers'> {
  const entries = Object.entries(buffers).map(([name, id]) => [name, createStandIn(id)]);
  return { table: new SharedArrayBuffer(0), buffers: Object.fromEntries(entries) };
}
