/** What a `ThreadRuntime` is given by the thread that it runs on. Node's workers supply one set, and the test kit another. */

import type { Doorbells } from '@corecast/wire';
import type { Logger } from '../api/log.js';
import type { Resource } from '../api/resource.js';
import type { Clock } from '../base/clock.js';
import type { Heap } from '../base/heap.js';
import type { Settings } from '../config/index.js';
import type { Heartbeat } from '../dispatch/heartbeat.js';
import type { ThreadTable } from '../dispatch/thread-table.js';
import type { PollerFactory } from '../messaging/peer-services.js';
import type { ThreadId } from '../protocol/address.js';
import type { LogLevel } from '../protocol/control.js';
import type { ModuleLoader } from '../protocol/module-loader.js';
import type { TopologyEvent } from '../protocol/topology.js';
import type { SharedMemory } from './shared-memory.js';

export interface Platform {
  readonly clock: Clock;
  readonly loader: ModuleLoader;
  readonly heartbeat: Heartbeat;
  /** From 0 to 1. */
  random(): number;
  heap(): Heap;
  /** Returns the loop that runs the workload. It must not begin on the caller's stack. */
  drive(workload: Workload): Driver;
}

/** What a thread's loop runs. */
export interface Workload {
  /** Reads what other threads have sent. False means that nothing moved. */
  poll(): boolean;
  /** Handles up to that many messages, and stops early at an alarm. False means that there was none. */
  run(maxSteps: number): boolean;
  /** Whether messages that have been read wait to be handled. */
  readonly hasWork: boolean;
  /** Whether other threads count on this one to `run` again at once, and so do not wake it. */
  readonly isSearching: boolean;
  /** Call it before any other code gets to run. False means that work has just come, and that `run` must follow first. */
  pause(): boolean;
  /** Call it between two handlers, at least once in each turn of the event loop and after each alarm. */
  recordActive(): void;
  /** Shows other threads the share of its recent time that this one has worked, from 0 to 1. */
  recordUtilization(utilization: number): void;
  /** Whether `poll` should come before the next `run`. */
  readonly alarmed: boolean;
  /** Changes whenever the thread sends to another. */
  readonly framesSent: number;
  /** How many of the system's threads want a core, this one included. */
  readonly awakeThreads: number;
  /** How many of this thread's asks have yet to settle. */
  readonly awaitedAnswers: number;
  /** How many of this thread's asks have settled, modulo 2³². */
  readonly answers: number;
  /** Call it when out of work. `onWake` follows when another thread sends some. False means that one has already. */
  park(onWake: () => void): boolean;
  unpark(): void;
}

export interface Driver {
  /** Whether more of the system's threads want a core than there are cores. */
  readonly isOversubscribed: boolean;
  /** There is work. It never runs on the caller's stack. */
  wake(): void;
  /** No other thread will send anything more. */
  close(): void;
}

/** What all threads of one system share. */
export interface SharedState {
  readonly settings: Settings;
  readonly table: ThreadTable;
  readonly doorbells: Doorbells;
  readonly logLevel: LogLevel | 'off';
  /** By `resourceName`: the resource to use instead, or the module loader's key for it. */
  readonly substitutes: ReadonlyMap<string, Resource<unknown> | string>;
}

/** What one thread starts with. */
export interface ThreadInit {
  readonly thread: ThreadId;
  /** The topology version before this thread's first event. */
  readonly topologyVersion: number;
  nextTopologyEvent(): TopologyEvent;
  /** For a thread in a child process, which reaches other threads and shared memory through its relay. */
  readonly createPoller?: PollerFactory;
  readonly sharedMemory?: SharedMemory;
  /** What only the main thread can do. */
  readonly main?: {
    readonly logger: Logger;
    /** Starts and ends threads to match the thread table. */
    reconcile(): void;
    /** Prints what other threads have written to their standard streams. */
    readonly printOutput: (() => void) | undefined;
  };
}
