import { expose } from 'comlink';
import type { UncaughtError } from '../api/events.js';
import type { Clock } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import { applyNice } from '../base/nice.js';
import { Propagation } from '../extensions/telemetry/propagation.js';
import { Telemetry } from '../extensions/telemetry/telemetry.js';
import { ImportLoader } from '../loading/import-loader.js';
import { slotOf } from '../protocol/address.js';
import type { SharedState, ThreadInit } from '../runtime/platform.js';
import type { ThreadRuntime } from '../runtime/thread-runtime.js';
import { createThreadRuntime } from '../system/extensions.js';
import { heap } from './heap.js';
import type { HeartbeatWriter } from './heartbeat.js';
import { idleOptionsOf } from './idle-strategy.js';
import { Loop } from './loop.js';
import { endpointOf, type WorkerControl, type WorkerData } from './worker-data.js';

/** What differs between a worker of the system's own process and one in a child process. */
export interface WorkerParts
  extends Pick<SharedState, 'settings' | 'table'>,
    Pick<ThreadInit, 'nextTopologyEvent' | 'createPoller' | 'sharedMemory'> {
  readonly clock: Clock;
  readonly heartbeat: HeartbeatWriter;
  readonly pollMs: number;
}

/** Starts the kernel on this worker. */
export async function runWorker(data: WorkerData, parts: WorkerParts): Promise<void> {
  const { thread, doorbells, buffers, logLevel, substitutes, topologyVersion, meters } = data;
  const { settings, table, clock, heartbeat, pollMs, ...init } = parts;
  const propagation = Propagation.ifOn(settings);
  const { nice, isolation } = settings.dispatcherAt(table.dispatcherIndex(slotOf(thread)));
  const niceWarning = nice === undefined ? undefined : await applyNice(nice, isolation);

  // This loader does not touch the heartbeat, since the thread counts as started from its first beat.
  await propagation?.load(new ImportLoader(data.entryUrl));

  const runtime = createThreadRuntime(
    { settings, table, doorbells, buffers, logLevel, substitutes, propagation },
    { thread, topologyVersion, meters, ...init },
    {
      clock,
      loader: new ImportLoader(data.entryUrl, (change) => heartbeat.countLoading(change)),
      heartbeat,
      random: Math.random,
      heap,
      drive: (workload) =>
        new Loop(workload, { ...idleOptionsOf(settings), pollMs, beat: () => heartbeat.beat(), crash }),
    },
  );

  if (niceWarning !== undefined) runtime.reporter.log('warn', { ...data.label }, niceWarning);

  const telemetry = runtime.extensions.get(Telemetry);
  const control: WorkerControl = {
    whenIdle: () => runtime.whenIdle(),
    snapshot: () => telemetry.snapshot(),
    queryTree: (query) => telemetry.queryTree(query),
    retire: () => runtime.retire(() => propagation?.flush(runtime.reporter)),
  };
  // The control port also keeps the thread alive.
  expose(control, endpointOf(data.control));
  reportUncaughtErrors(runtime, data);
}

function reportUncaughtErrors({ reporter, events, settings }: ThreadRuntime, { label }: WorkerData): void {
  let last: { readonly error: unknown } | undefined;
  const report = (error: unknown): void => {
    // Node 24 can report one throw twice.
    if (last !== undefined && error instanceof Object && last.error === error) return;
    last = { error };
    queueMicrotask(() => {
      last = undefined;
    });
    reporter.log('error', { ...label, err: error }, `Uncaught error on thread ${label.thread}: ${messageOf(error)}`);
    events.announce('uncaughtError', { ...label, error } satisfies UncaughtError);
    if (settings.onUncaughtError === 'restart-thread') crash(error);
  };
  process.on('uncaughtException', report).on('unhandledRejection', report);
}

/** Ends the thread with an `error` event, so that the main thread learns the cause. */
function crash(error: unknown): void {
  process.removeAllListeners('uncaughtException');
  process.nextTick(() => {
    throw error;
  });
}
