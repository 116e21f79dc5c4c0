import { clearInterval, setInterval } from 'node:timers';
import { MessageChannel, type MessagePort } from 'node:worker_threads';
import { createDoorbells, Doorbell } from '@corecast/wire';
import { expose } from 'comlink';
import { MiB } from '../../config/values.js';
import { createMeters, ThreadMeters } from '../../extensions/telemetry/meters.js';
import { slotOf } from '../../protocol/address.js';
import type { Exit, Launch } from '../../system/environment.js';
import { createWorker } from '../create-worker.js';
import { endpointOf, type SharedWorkerData } from '../worker-data.js';
import { WorkerThread } from '../worker-thread.js';
import { createOutbox, Outbox } from './outbox.js';
import { endProcess, tellRelay } from './parent-channel.js';
import type { ProcessData, ToChild, Vitals } from './process-data.js';
import { createStandIn } from './relayed-memory.js';

/** How far the parent's view of the thread can be behind. It calls a thread blocked after twice this. */
const REPORT_MS = 50;
/** With no change, the report only shows that the process is not frozen. */
const QUIET_REPORTS = 1000 / REPORT_MS;
/** Memory can be filled at a few megabytes in each millisecond. */
const MEMORY_CHECK_MS = 10;

/**
 * Runs on the main thread of a child process. It is to the process's one worker what the system's main thread is to others,
 * and reports to the relay. Returns the function that takes the relay's further messages.
 */
export function monitorThread(data: ProcessData): (message: ToChild) => void {
  const { dispatcher } = data;
  const meterBuffer = createMeters(data.slots);
  const meters = new ThreadMeters(meterBuffer);
  const own = { outbox: createOutbox(), alarmAhead: new Int32Array(new SharedArrayBuffer(4)) };
  const outbox = new Outbox(own.outbox);
  const shared = { ...data, doorbells: createDoorbells(data.slots), ...standIns(data) };

  const report = (): void => {
    const vitals: Vitals = {
      beat: thread.beat(),
      runningHandlers: thread.runningHandlers(),
      usage: thread.usage(),
      residentBytes: residentBytes(),
    };
    tellRelay({ kind: 'report', vitals, meters: meters.copy() });
  };
  const end = (exit: Exit): void => {
    outbox.flushForOwner();
    report();
    endProcess(exit);
  };
  const launch: Launch = {
    ...data,
    meters: meterBuffer,
    onExit: end,
    onBlocked: (blockedMs, runningHandlers) => tellRelay({ kind: 'blocked', blockedMs, runningHandlers }),
  };
  const obtainWorker = () => createWorker(data.label.thread, dispatcher.resourceLimits, 'isolated-entry');
  const thread = new WorkerThread({ ...shared, ...own }, launch, obtainWorker, end);
  void outbox.watch();

  reportChanges(thread, report);
  limitMemory(dispatcher.maxMemoryBytes, (how) =>
    end({ reason: 'out-of-memory', how, runningHandlers: thread.runningHandlers() }),
  );
  // Each answer follows a report, so that the counters are as fresh as a snapshot is.
  const control = exposeControl(thread, (message) => {
    report();
    tellRelay({ kind: 'control', message });
  });
  const doorbell = new Doorbell(shared.doorbells, slotOf(data.thread));

  return (message) => {
    if (message.kind === 'control') {
      control.postMessage(message.message);
    } else if (message.kind === 'alarm') {
      Atomics.store(own.alarmAhead, 0, 1);
      doorbell.alarm();
    }
  };
}

/** Returns the port that takes comlink's calls. */
function exposeControl(thread: WorkerThread, answer: (message: unknown) => void): MessagePort {
  const { port1, port2 } = new MessageChannel();
  expose(thread, endpointOf(port2));
  return port1.on('message', answer);
}

function reportChanges(thread: WorkerThread, report: () => void): void {
  let last = '';
  let skipped = 0;
  setInterval(() => {
    const current = `${thread.beat()} ${Math.round(thread.usage().busyMs)}`;
    if (current === last && ++skipped < QUIET_REPORTS) return;
    last = current;
    skipped = 0;
    report();
  }, REPORT_MS);
}

function limitMemory(maxBytes: number, onExceeded: (how: string) => void): void {
  if (maxBytes === Infinity) return;
  const timer = setInterval(() => {
    const bytes = residentBytes();
    if (bytes <= maxBytes) return;
    clearInterval(timer);
    onExceeded(`was killed for using ${Math.round(bytes / MiB)} MiB of memory (max-memory)`);
  }, MEMORY_CHECK_MS);
}

function residentBytes(): number {
  try {
    return process.memoryUsage.rss();
  } catch {
    // On Linux that opens a file, and the actors may have used up the descriptors. The peak needs none.
    return process.resourceUsage().maxRSS * 1024;
  }
}

/** The thread opens its table by another way. */
function standIns({ buffers }: ProcessData): Pick<SharedWorkerData, 'table' | 'buffers'> {
  const entries = Object.entries(buffers).map(([name, id]) => [name, createStandIn(id)]);
  return { table: new SharedArrayBuffer(0), buffers: Object.fromEntries(entries) };
}
