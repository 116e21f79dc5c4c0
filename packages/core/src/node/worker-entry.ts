/** What each of corecast's worker threads runs. */

import { type MessagePort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import { expose } from 'comlink';
import type { UncaughtError } from '../api/events.js';
import { messageOf } from '../base/errors.js';
import { forwardOutput } from '../base/output.js';
import { settingsFromData } from '../config/index.js';
import { ThreadTable } from '../dispatch/thread-table.js';
import { Propagation } from '../extensions/telemetry/propagation.js';
import { Telemetry } from '../extensions/telemetry/telemetry.js';
import { ImportLoader } from '../loading/import-loader.js';
import { createThreadRuntime, type SystemState } from '../system/extensions.js';
import { heap } from './heap.js';
import { HeartbeatWriter } from './heartbeat.js';
import { idleOptionsOf } from './idle-strategy.js';
import { Loop } from './loop.js';
import { RealClock } from './real-clock.js';
import { endpointOf, type WorkerControl, type WorkerData } from './worker-data.js';

const dataPort: MessagePort = workerData.corecast;
const data = await new Promise<WorkerData>((resolve) => dataPort.once('message', resolve));
dataPort.close();
forwardOutput(data.output);

const { thread, label, doorbells, buffers, logLevel, substitutes, topologyVersion, meters } = data;
const settings = settingsFromData(data.settings);
const table = new ThreadTable(settings.maxThreads, data.table);
const propagation = Propagation.ifOn(settings);
const shared: SystemState = { settings, table, doorbells, buffers, logLevel, substitutes, propagation };
const heartbeat = new HeartbeatWriter(data.heartbeat);

// This loader does not touch the heartbeat, since the thread counts as started from its first beat.
await propagation?.load(new ImportLoader(data.entryUrl));

const runtime = createThreadRuntime(
  shared,
  { thread, topologyVersion, meters, nextTopologyEvent: () => receiveMessageOnPort(data.topologyEvents)!.message },
  {
    clock: new RealClock(),
    loader: new ImportLoader(data.entryUrl, (change) => heartbeat.countLoading(change)),
    heartbeat,
    random: Math.random,
    heap,
    drive: (workload) => new Loop(workload, { ...idleOptionsOf(settings), beat: () => heartbeat.beat(), crash }),
  },
);

const telemetry = runtime.extensions.get(Telemetry);
const control: WorkerControl = {
  whenIdle: () => runtime.whenIdle(),
  snapshot: () => telemetry.snapshot(),
  queryTree: (query) => telemetry.queryTree(query),
  retire: () => runtime.retire(() => propagation?.flush(runtime.reporter)),
};
// The control port also keeps the thread alive.
expose(control, endpointOf(data.control));

process.on('uncaughtException', reportUncaught).on('unhandledRejection', reportUncaught);

let lastUncaught: { readonly error: unknown } | undefined;

function reportUncaught(error: unknown): void {
  // Node 24 can report one throw twice.
  if (lastUncaught !== undefined && error instanceof Object && lastUncaught.error === error) return;
  lastUncaught = { error };
  queueMicrotask(() => {
    lastUncaught = undefined;
  });
  const message = `Uncaught error on thread ${label.thread}: ${messageOf(error)}`;
  runtime.reporter.log('error', { ...label, err: error }, message);
  runtime.events.announce('uncaughtError', { ...label, error } satisfies UncaughtError);
  if (settings.onUncaughtError === 'restart-thread') crash(error);
}

/** Ends the thread with an `error` event, so that the main thread learns the cause. */
function crash(error: unknown): void {
  process.removeAllListeners('uncaughtException');
  process.nextTick(() => {
    throw error;
  });
}
