import type { ChildProcess } from 'node:child_process';
import type { Duplex } from 'node:stream';
import { setInterval } from 'node:timers';
import { type ExitStatus, messageOf } from '../../base/errors.js';
import { forwardOutput } from '../../base/output.js';
import { settingsFromData } from '../../config/index.js';
import { ThreadTable } from '../../dispatch/thread-table.js';
import { ThreadMeters } from '../../extensions/telemetry/meters.js';
import { slotOf } from '../../protocol/address.js';
import { type Exit, failedToStart, type RunningHandler } from '../../system/environment.js';
import { killGroup } from './child-process.js';
import {
  type FromChild,
  INBOUND_FD,
  OUTBOUND_FD,
  type ProcessData,
  type RelayData,
  type ToChild,
  type ToHandle,
} from './process-data.js';
import { FrameRelay } from './relay.js';

/**
 * The child's main thread runs none of the program's code, and reports at least once a second. If it is silent for this many
 * seconds beyond `max-handler-time`, the whole process is stopped or deadlocked.
 */
const SILENT_SECONDS = 5;

/**
 * Runs on a relay for as long as its child process lives, and then ends the relay. So the death of the one is that of the other.
 * @param ended resolves once all that the child wrote has been read, or to the error if it could not be started
 */
export function superviseChild(data: RelayData, child: ChildProcess, ended: Promise<Error | undefined>): void {
  const { thread, label, topologyVersion, logLevel, substitutes, entryUrl, status, control } = data;
  const settings = settingsFromData(data.settings);
  const table = new ThreadTable(settings.maxThreads, data.table);
  const dispatcher = settings.dispatcherAt(table.dispatcherIndex(slotOf(thread)));
  const meters = new ThreadMeters(data.meters);
  const tellHandle = (message: ToHandle): void => status.postMessage(message);
  // A failure to send means that the child has died, which `ended` reports.
  const tellChild = (message: ToChild): void => void child.send(message, () => {});
  let knownExit: Exit | undefined;
  let starting: readonly RunningHandler[] = [];
  let hasStarted = false;
  let silentSeconds = 0;

  const kill = (exit?: Exit): void => {
    knownExit ??= exit;
    if (child.pid !== undefined) killGroup(child.pid);
  };

  void ended.then((failure) => {
    const exit = failure
      ? { how: `could not be spawned: ${failure.message}`, cause: failure }
      : (knownExit ?? deathOf(child));
    const known = { reason: 'exit', runningHandlers: starting, status: statusOf(child), ...exit } as const;
    tellHandle({ kind: 'exit', exit: hasStarted || knownExit ? known : failedToStart(known) });
    process.exit();
  });
  if (child.pid === undefined || !child.connected) return;

  // Only this thread can reap the child, so it must outlive it.
  process.on('uncaughtException', (cause) =>
    kill({ reason: 'error', how: `lost its relay: ${messageOf(cause)}`, cause, runningHandlers: [] }),
  );
  status.on('message', () => kill());
  // What the child has started may hold its sockets open.
  child.once('exit', () => kill());

  forwardOutput(data.output);
  const [inbound, outbound] = [INBOUND_FD, OUTBOUND_FD].map((fd) => (child.stdio[fd] as Duplex).on('error', () => {}));
  const channels = { inbound: inbound!.resume(), outbound: outbound!, alarm: () => tellChild({ kind: 'alarm' }) };
  const { memory } = new FrameRelay(data, settings, table, channels, {
    print: (stream, chunk) => void process[stream].write(chunk),
    setStarting(handlers) {
      starting = handlers;
      hasStarted = true;
    },
  });

  control.on('message', (message) => tellChild({ kind: 'control', message }));
  child.on('message', (message: FromChild) => {
    silentSeconds = 0;
    if (message.kind === 'report') {
      meters.assign(message.meters);
      tellHandle({ kind: 'vitals', vitals: message.vitals });
    } else if (message.kind === 'control') control.postMessage(message.message);
    else if (message.kind === 'blocked') tellHandle(message);
    else kill(message.exit);
  });
  if (dispatcher.maxHandlerTimeMs < Infinity) {
    setInterval(() => {
      if (!hasStarted || ++silentSeconds < SILENT_SECONDS + dispatcher.maxHandlerTimeMs / 1000) return;
      const how = `was killed after its process had been frozen for ${silentSeconds} s (max-handler-time)`;
      kill({ reason: 'watchdog', how, runningHandlers: [] });
    }, 1000);
  }

  const start: ProcessData = {
    ...{ thread, label, topologyVersion, logLevel, substitutes, entryUrl },
    settings: data.settings,
    dispatcherIndex: dispatcher.index,
    slots: table.slots,
    buffers: Object.fromEntries(Object.entries(data.buffers).map(([name, buffer]) => [name, memory.idOf(buffer)])),
  };
  tellChild({ kind: 'start', data: start });
}

function statusOf({ exitCode, signalCode }: ChildProcess): ExitStatus {
  return signalCode === null ? { exitCode: exitCode! } : { signal: signalCode };
}

function deathOf({ exitCode, signalCode }: ChildProcess): Pick<Exit, 'how'> {
  return { how: signalCode === null ? `exited with code ${exitCode}` : `was ended by ${signalCode}` };
}
