/** What the worker in a dispatcher's child process runs: the kernel of any other thread, on what its relay provides. */

import { syncBuiltinESMExports } from 'node:module';
import { Doorbell } from '@corecast/wire';
import { settingsFromData } from '../../config/index.js';
import { slotOf } from '../../protocol/address.js';
import { receiveWorkerData } from '../create-worker.js';
import { HeartbeatReader } from '../heartbeat.js';
import { sleep } from '../idle-strategy.js';
import { RealClock } from '../real-clock.js';
import { runWorker } from '../run-worker.js';
import { Channel } from './channel.js';
import { Outbox } from './outbox.js';
import type { IsolatedData } from './process-data.js';
import type { RelayHost } from './relay-api.js';
import { HOST_ID } from './relay-api.js';
import { RelayedLinks } from './relayed-links.js';
import { RelayedMemory } from './relayed-memory.js';
import { type Report, ReportingHeartbeat } from './reporting-heartbeat.js';

/** About a ring's worth, which a thread can send before it has any backlog. */
const UNCOUNTED_BYTES = 256 * 1024;

const data = await receiveWorkerData<IsolatedData>();
const settings = settingsFromData(data.settings);
const clock = new RealClock();
const channel = new Channel(new Outbox(data.outbox));
const host = channel.object<RelayHost>(HOST_ID);
const sharedMemory = new RelayedMemory(channel, clock);
const links = new RelayedLinks({
  channel,
  buffers: sharedMemory,
  doorbell: new Doorbell(data.doorbells, slotOf(data.thread)),
  alarmAhead: data.alarmAhead,
  uncountedBytes: Math.min(UNCOUNTED_BYTES, settings.wire.overflowLimitBytes / 4),
});

/** A report goes at once, so that a crash cannot lose it, and in order with the frames, so that no answer overtakes it. */
const report: Report = (key, ...args) => {
  host.post(key, ...args);
  channel.outbox.flush();
};

for (const name of ['stdout', 'stderr'] as const) {
  process[name]._writev = (writes, callback) => {
    for (const { chunk, encoding } of writes) report('print', name, Buffer.from(chunk, encoding));
    callback();
  };
}

const heartbeat = new ReportingHeartbeat(data.heartbeat, report);

// Node forbids this on a worker, where it would end the other threads too. Here there are none.
process.abort = (): never => {
  report('aborting', new HeartbeatReader(data.heartbeat).runningHandlers());
  process.kill(process.pid, 'SIGABRT');
  // Another thread may take the signal.
  for (;;) sleep(Infinity);
};
syncBuiltinESMExports();

await runWorker(data, {
  settings,
  clock,
  table: sharedMemory.openTable(data.doorbells.slots, () => (data.topologyVersion + links.topologyEventsReceived) | 0),
  heartbeat,
  // A thread that polls gives its event loop no turn, and so would never see a record arrive.
  pollMs: 0,
  sharedMemory,
  nextTopologyEvent: () => links.topologyEvents.shift()!,
  createPoller: links.ownedBy,
});
report('setStarting', []);
