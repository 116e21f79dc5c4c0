/** What each of corecast's worker threads runs. */

import { receiveMessageOnPort } from 'node:worker_threads';
import { forwardOutput } from '../base/output.js';
import { settingsFromData } from '../config/index.js';
import { ThreadTable } from '../dispatch/thread-table.js';
import { receiveWorkerData } from './create-worker.js';
import { HeartbeatWriter } from './heartbeat.js';
import { RealClock } from './real-clock.js';
import { runWorker } from './run-worker.js';
import type { ActorWorkerData } from './worker-data.js';

const data = await receiveWorkerData<ActorWorkerData>();
forwardOutput(data.output);
const settings = settingsFromData(data.settings);

await runWorker(data, {
  settings,
  clock: new RealClock(),
  table: new ThreadTable(settings.maxThreads, data.table),
  heartbeat: new HeartbeatWriter(data.heartbeat),
  pollMs: settings.wire.pollMs,
  nextTopologyEvent: () => receiveMessageOnPort(data.topologyEvents)!.message,
});
