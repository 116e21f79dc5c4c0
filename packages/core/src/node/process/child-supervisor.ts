import type { Duplex } from 'node:stream';
import { setInterval } from 'node:timers';
import { messageOf } from '../../base/errors.js';
import { forwardOutput } from '../../base/output.js';
import type { DispatcherSettings } from '../../config/index.js';
import { ThreadTable } from '../../dispatch/thread-table.js';
import { ThreadMeters } from '../../extensions/telemetry/meters.js';
import { type Exit, failedToStart } from '../../system/environment.js';
import { killGroup } from '../kill-group.js';
import { packExit, unpackExit } from '../packed-exit.js';
import { LOADING_ALLOWANCE_MS } from '../watchdog.js';
import type { SpawnedChild } from './child-process.js';
import { ExitEvidence } from './exit-evidence.js';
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
import type { RelayHost } from './relay-api.js';

/**
 * The child's main thread runs none of the program's code, and reports at least once a second. If it is silent for this long
 * beyond `max-handler-time`, the whole process is stopped or deadlocked.
 */
const SILENCE_ALLOWANCE_MS = 3000;
const SILENCE_CHECK_MS = 1000;

/** Runs on a relay for as long as its child process lives, and then ends the relay. So the death of the one is that of the other. */
export function superviseChild(data: RelayData, { child, ended }: SpawnedChild): void {
  const evidence = new ExitEvidence(() => data.status.postMessage({ kind: 'started' } satisfies ToHandle));
  void ended.then((cause) => {
    const exit = cause
      ? failedToStart({ reason: 'error', how: `could not be spawned: ${cause.message}`, cause })
      : evidence.exitOf(child);
    data.status.postMessage({ kind: 'exit', exit: packExit(exit) } satisfies ToHandle);
    process.exit();
  });
  if (child.pid !== undefined && child.connected) new ChildSupervisor(data, child, child.pid, evidence).start();
}

class ChildSupervisor {
  readonly #data: RelayData;
  readonly #child: SpawnedChild['child'];
  readonly #pid: number;
  readonly #evidence: ExitEvidence;
  readonly #meters: ThreadMeters;
  /** The messages for the child, until it listens. */
  #unsent: ToChild[] | undefined = [];
  #silentMs = 0;

  constructor(data: RelayData, child: SpawnedChild['child'], pid: number, evidence: ExitEvidence) {
    this.#data = data;
    this.#child = child;
    this.#pid = pid;
    this.#evidence = evidence;
    this.#meters = new ThreadMeters(data.meters);
  }

  start(): void {
    const data = this.#data;
    this.#tellHandle({ kind: 'spawned', pid: this.#pid });
    // Only this thread can reap the child, so it must outlive it.
    process.on('uncaughtException', (cause) =>
      this.#kill({ reason: 'error', how: `lost its relay: ${messageOf(cause)}`, cause, runningHandlers: [] }),
    );
    data.status.on('message', () => this.#kill());
    // What the child has started ends with it.
    this.#child.once('exit', () => this.#kill());
    this.#child.on('message', (message: FromChild) => this.#receive(message));
    data.control.on('message', (message) => this.#tellChild({ kind: 'control', message }));
    forwardOutput(data.output);

    const table = new ThreadTable(data.relaySettings.maxThreads, data.table);
    const channels = {
      inbound: this.#socket(INBOUND_FD).resume(),
      outbound: this.#socket(OUTBOUND_FD),
      alarm: () => this.#tellChild({ kind: 'alarm' }),
    };
    const host: RelayHost = Object.assign(this.#evidence, { print });
    const { memory } = new FrameRelay(data, table, channels, host);

    const { dispatcher, thread, label, topologyVersion, logLevel, substitutes, entryUrl } = data;
    const processData: ProcessData = {
      thread,
      label,
      topologyVersion,
      logLevel,
      substitutes,
      entryUrl,
      settings: data.settings,
      dispatcher,
      slots: table.slots,
      buffers: Object.fromEntries(Object.entries(data.buffers).map(([name, buffer]) => [name, memory.idOf(buffer)])),
    };
    this.#tellChild({ kind: 'start', data: processData });
    this.#killIfFrozen(dispatcher);
  }

  /** An error means that the child has died, which its exit reports. */
  #socket(fd: number): Duplex {
    return (this.#child.stdio[fd] as Duplex).on('error', () => {});
  }

  #tellChild(message: ToChild): void {
    if (this.#unsent === undefined) this.#child.send(message, () => {});
    else this.#unsent.push(message);
  }

  #tellHandle(message: ToHandle): void {
    this.#data.status.postMessage(message);
  }

  /** A preloaded module can send on the channel too, and that is ignored. */
  #receive(message: FromChild | null): void {
    this.#silentMs = 0;
    switch (message?.kind) {
      case 'listening':
        this.#sendUnsent();
        break;
      case 'report':
        this.#meters.assign(message.meters);
        this.#tellHandle({ kind: 'vitals', vitals: message.vitals });
        break;
      case 'control':
        this.#data.control.postMessage(message.message);
        break;
      case 'blocked':
        this.#tellHandle(message);
        break;
      case 'exit':
        this.#evidence.setCause(unpackExit(message.exit));
    }
  }

  #sendUnsent(): void {
    const unsent = this.#unsent ?? [];
    this.#unsent = undefined;
    for (const message of unsent) this.#tellChild(message);
  }

  /** It counts checks and reads no clock, since this process may have been paused as well. */
  #killIfFrozen({ maxHandlerTimeMs }: DispatcherSettings): void {
    if (maxHandlerTimeMs === Infinity) return;
    setInterval(() => {
      this.#silentMs += SILENCE_CHECK_MS;
      const allowanceMs = this.#evidence.hasStarted ? SILENCE_ALLOWANCE_MS : LOADING_ALLOWANCE_MS;
      if (this.#silentMs < maxHandlerTimeMs + allowanceMs) return;
      const how = `was killed after its process had been frozen for about ${this.#silentMs} ms (max-handler-time)`;
      this.#kill({ reason: 'watchdog', how, runningHandlers: [] });
    }, SILENCE_CHECK_MS);
  }

  #kill(cause?: Exit): void {
    if (cause !== undefined) this.#evidence.setCause(cause);
    killGroup(this.#pid);
  }
}

function print(stream: 'stdout' | 'stderr', chunk: Uint8Array): void {
  process[stream].write(chunk);
}
