/** What the main thread and a worker agree on. */

import type { MessagePort } from 'node:worker_threads';
import type { Endpoint } from 'comlink';
import nodeAdapter from 'comlink/dist/umd/node-adapter.js';
import type { ThreadEvent } from '../api/events.js';
import type { OutputChannel } from '../base/output.js';
import type { SettingsData } from '../config/index.js';
import type { ThreadId } from '../protocol/address.js';
import type { ThreadHandle } from '../system/environment.js';
import type { SystemState } from '../system/extensions.js';

/** The data that is the same for all workers of a system. */
export interface SharedWorkerData extends Pick<SystemState, 'doorbells' | 'buffers' | 'logLevel'> {
  readonly settings: SettingsData;
  readonly table: SharedArrayBuffer;
  readonly substitutes: ReadonlyMap<string, string>;
  readonly entryUrl: string | undefined;
}

/** What a worker waits for once it has loaded corecast. */
export interface WorkerData extends SharedWorkerData {
  readonly thread: ThreadId;
  readonly label: ThreadEvent;
  readonly meters: SharedArrayBuffer;
  readonly topologyVersion: number;
  readonly topologyEvents: MessagePort;
  readonly control: MessagePort;
  readonly output: OutputChannel;
}

export interface ActorWorkerData extends WorkerData {
  readonly heartbeat: SharedArrayBuffer;
}

/** What the main thread can call on a worker. */
export type WorkerControl = Pick<ThreadHandle, 'whenIdle' | 'retire' | 'snapshot' | 'queryTree'>;

/**
 * Makes comlink listen with `on('message')`. For `addEventListener` Node builds a `MessageEvent`, and newer versions
 * load all of undici to do so. The cast is needed because comlink declares this CommonJS export as a default export.
 */
export const endpointOf = nodeAdapter as object as (port: MessagePort) => Endpoint;
