/** What the worker in a dispatcher's child process runs: the kernel of any other thread, on what its relay provides. */
import { Doorbell } from '@corecast/wire';
import { settingsFromData } from '../../config/index.js';
import type { Heartbeat } from '../../dispatch/heartbeat.js';
import { slotOf } from '../../protocol/address.js';
import { STARTING } from '../../protocol/method.js';
import { receiveWorkerData } from '../create-worker.js';
import { HeartbeatReader, HeartbeatWriter } from '../heartbeat.js';
import { RealClock } from '../real-clock.js';
import { runWorker } from '../run-worker.js';
import { Channel } from './channel.js';
import { Outbox } from './outbox.js';
import type { IsolatedData } from './process-data.js';
import { HOST_ID, type RelayHost } from './relay-api.js';
import { RelayedLinks } from './relayed-links.js';
import { RelayedMemory } from './relayed-memory.js';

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

/** Each write goes at once and in order with the frames, so that a crash loses no line, and no answer overtakes one. */
for (const name of ['stdout', 'stderr'] as const) {
  process[name]._writev = (writes, callback) => {
    for (const { chunk, encoding } of writes) host.post('print', name, Buffer.from(chunk, encoding));
    channel.outbox.flush();
    callback();
  };
}

/** A crash takes the heartbeat with it. So the relay is told of each start, which would otherwise be tried for ever. */
class ReportingHeartbeat extends HeartbeatWriter {
  readonly #reader = new HeartbeatReader(data.heartbeat);
  #depth = 0;
  #startDepth = 0;

  override enter(...[actor, method]: Parameters<Heartbeat['enter']>): number {
    const previous = super.enter(actor, method);
    this.#depth++;
    if (method === STARTING && this.#startDepth === 0) this.#report(this.#depth);
    return previous;
  }

  override leave(previous: number): void {
    super.leave(previous);
    if (this.#depth-- === this.#startDepth) this.#report(0);
  }

  #report(startDepth: number): void {
    this.#startDepth = startDepth;
    host.post('setStarting', startDepth > 0 ? this.#reader.runningHandlers() : []);
    channel.outbox.flush();
  }
}

await runWorker(data, {
  settings,
  clock,
  table: sharedMemory.openTable(data.doorbells.slots, () => (data.topologyVersion + links.topologyEventsReceived) | 0),
  heartbeat: new ReportingHeartbeat(data.heartbeat),
  // A thread that polls gives its event loop no turn, and so would never see a record arrive.
  pollMs: 0,
  sharedMemory,
  nextTopologyEvent: () => links.topologyEvents.shift()!,
  createPoller: links.ownedBy,
});
host.post('setStarting', []);
channel.outbox.flush();
