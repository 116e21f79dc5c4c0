/** What the main thread, a relay and its child process agree on, apart from records. */

import type { MessagePort } from 'node:worker_threads';
import type { Settings } from '../../config/index.js';
import type { MeterCopy } from '../../extensions/telemetry/meters.js';
import type { Launch, RunningHandler, Usage } from '../../system/environment.js';
import type { PackedExit } from '../packed-exit.js';
import type { ActorWorkerData, SharedWorkerData, WorkerData } from '../worker-data.js';

/** The child's end of the socket that the relay writes records to. */
export const INBOUND_FD = 3;
/** Its end of the socket that it writes records to, and that brings the replies to its calls. */
export const OUTBOUND_FD = 4;

export interface RelayData extends WorkerData, Pick<Launch, 'dispatcher'> {
  /** All that a relay needs of the settings, which spares it reading the config. */
  readonly relaySettings: Pick<Settings, 'cores' | 'maxThreads' | 'wire'>;
  /** The program's arguments as they are now. A spare relay's own are older. */
  readonly args: readonly string[];
  /** Brings `ToRelay`, and takes `ToHandle`. */
  readonly status: MessagePort;
}

export interface IsolatedData extends ActorWorkerData {
  readonly outbox: SharedArrayBuffer;
  /** A word that is 1 if the relay has raised an alarm whose records the thread may not have received. */
  readonly alarmAhead: Int32Array;
}

/** What a child process starts with. Shared memory goes by its id. */
export interface ProcessData
  extends Omit<SharedWorkerData, 'table' | 'doorbells' | 'buffers'>,
    Pick<Launch, 'dispatcher' | 'thread' | 'label' | 'topologyVersion'> {
  readonly slots: number;
  readonly buffers: Readonly<Record<string, number>>;
}

/** What a thread would show in shared memory, and the size of its process. */
export interface Vitals {
  readonly beat: number;
  readonly runningHandlers: readonly RunningHandler[];
  readonly usage: Usage;
  readonly residentBytes: number;
}

export type Start = { readonly kind: 'start'; readonly data: ProcessData };
type Blocked = {
  readonly kind: 'blocked';
  readonly blockedMs: number;
  readonly runningHandlers: readonly RunningHandler[];
};
type Ending = { readonly kind: 'exit'; readonly exit: PackedExit };
/** One of comlink's messages, between the main thread and the child's. */
type Control = { readonly kind: 'control'; readonly message: unknown };

// These two go by Node's own channel, between the relay and the child's main thread.

export type ToChild = Start | { readonly kind: 'alarm' } | Control;

/** The child begins with `listening`. The relay sends nothing before that, since a preloaded module might take it. */
export type FromChild =
  | { readonly kind: 'listening' }
  | { readonly kind: 'report'; readonly vitals: Vitals; readonly meters: MeterCopy }
  | Blocked
  | Ending
  | Control;

// These two go between the relay and the system's main thread.

export type ToRelay = 'kill';

export type ToHandle =
  | { readonly kind: 'spawned'; readonly pid: number }
  | { readonly kind: 'started' }
  | { readonly kind: 'vitals'; readonly vitals: Vitals }
  | Blocked
  | Ending;
