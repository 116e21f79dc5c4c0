/** What each of corecast's worker threads runs. */
import { receiveMessageOnPort, workerData } from 'node:worker_threads';
import { expose } from 'comlink';
import type { UncaughtError } from '../actor/events.js';
import { settingsFromData } from '../config/index.js';
import { ThreadTable } from '../dispatch/thread-table.js';
import { messageOf } from '../errors.js';
import { Propagation } from '../observe/propagation.js';
import type { Commons } from '../stage/facilities.js';
import { Stage } from '../stage/stage.js';
import { BeaconWriter } from './beacon.js';
import { type Briefing, type Control, pollingOf } from './briefing.js';
import { endpointOf } from './endpoint.js';
import { heap } from './heap.js';
import { Loop } from './loop.js';
import { ModuleCatalog } from './module-catalog.js';
import { forwardOutput } from './output.js';
import { RealClock } from './real-clock.js';

const briefing: Briefing = workerData.corecast;
forwardOutput(briefing.output);

const { thread, label, doorbells, entityTypes, logLevel, substitutes, bulletinsBefore, meters } = briefing;
const settings = settingsFromData(briefing.settings);
const table = new ThreadTable(settings.maxThreads, briefing.table);
const propagation = Propagation.ifOn(settings);
const commons: Commons = { settings, table, doorbells, entityTypes, logLevel, substitutes, propagation };
const beacon = new BeaconWriter(briefing.beacon);

// With a catalog of its own, since the thread counts as started from its first beat.
await propagation?.load(new ModuleCatalog(briefing.entryUrl));

const stage = new Stage(
  commons,
  { thread, bulletinsBefore, meters, nextBulletin: () => receiveMessageOnPort(briefing.bulletins)!.message },
  {
    clock: new RealClock(),
    catalog: new ModuleCatalog(briefing.entryUrl, (change) => beacon.countLoading(change)),
    beacon,
    random: Math.random,
    heap,
    drive: (workload) => new Loop(workload, { ...pollingOf(commons), beat: () => beacon.beat(), crash }),
  },
);

const control: Control = {
  whenIdle: () => stage.whenIdle(),
  account: () => stage.monitor.account(),
  branch: (query) => stage.monitor.branch(query),
  retire: () => stage.retire(() => propagation?.flush(stage.reports)),
};
// Its port also keeps the thread alive.
expose(control, endpointOf(briefing.control));

process.on('uncaughtException', reportStray).on('unhandledRejection', reportStray);

let lastStray: { readonly error: unknown } | undefined;

function reportStray(error: unknown): void {
  // Node 24 can report one throw twice.
  if (lastStray !== undefined && error instanceof Object && lastStray.error === error) return;
  lastStray = { error };
  queueMicrotask(() => {
    lastStray = undefined;
  });
  stage.reports.log('error', { ...label, err: error }, `Uncaught error on thread ${label.thread}: ${messageOf(error)}`);
  stage.events.announce('uncaughtError', { ...label, error } satisfies UncaughtError);
  if (settings.onUncaughtError === 'restart-thread') crash(error);
}

/** Ends the thread with an `error` event, so that the main thread learns the cause. */
function crash(error: unknown): void {
  process.removeAllListeners('uncaughtException');
  process.nextTick(() => {
    throw error;
  });
}
