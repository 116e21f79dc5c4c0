/** What a stage is given by the thread under it. Worker threads supply one set, and the simulator another. */
import type { Doorbells } from '@corecast/wire';
import type { ThreadId } from '../actor/address.js';
import type { Logger } from '../actor/log.js';
import type { LogLevel } from '../actor/protocol.js';
import type { Resource } from '../actor/resource.js';
import type { Beacon, Catalog } from '../actor/venue.js';
import type { Clock } from '../clock.js';
import type { Settings } from '../config/index.js';
import type { ThreadTable } from '../dispatch/thread-table.js';
import type { Heap } from '../observe/account.js';
import type { Propagation } from '../observe/propagation.js';
import type { Bulletin } from './bulletin.js';

/** A stage, as whatever runs it sees it. */
export interface Workload {
  /** Reads what other threads have sent. False means that nothing moved. */
  poll(): boolean;
  /** Handles one message. False means that there was none. */
  step(): boolean;
  /** To be noted between two handlers, at least once in each turn of the event loop and after each alarm. */
  readonly progress: { note(): void };
  /** Whether `poll` should come before the next `step`. */
  readonly alarmed: boolean;
  /** Changes whenever the thread sends to another, or to a pool. */
  readonly framesSent: number;
  /** How many of the system's threads want a core, this one included. */
  readonly awakeThreads: number;
  /** How many of this thread's asks have yet to settle, and how many have, modulo 2³². */
  readonly awaitedAnswers: number;
  readonly answers: number;
  /** Call when out of work. `onWake` follows when another thread has some; false means that one has already. */
  park(onWake: () => void): boolean;
  unpark(): void;
}

export interface Driver {
  /** There is work. Never runs it on the caller's stack. */
  wake(): void;
  /** No other thread will call again. */
  close(): void;
}

export interface Facilities {
  readonly clock: Clock;
  readonly catalog: Catalog;
  readonly beacon: Beacon;
  /** From 0 to 1. */
  random(): number;
  heap(): Heap;
  drive(workload: Workload): Driver;
}

/** What all threads of one system have in common. */
export interface Commons {
  readonly settings: Settings;
  readonly table: ThreadTable;
  readonly doorbells: Doorbells;
  readonly entityTypes: SharedArrayBuffer;
  readonly logLevel: LogLevel | 'off';
  /** By `resourceName`: the resource to use instead, or its catalog key. */
  readonly substitutes: ReadonlyMap<string, Resource<unknown> | string>;
  /** Each real thread has its own. Undefined if it is off. */
  readonly propagation: Propagation | undefined;
}

/** One thread's place in its system. */
export interface Post {
  readonly thread: ThreadId;
  /** The table's count of bulletins before the first one for this thread. */
  readonly bulletinsBefore: number;
  /** Where it counts what it does. */
  readonly meters: SharedArrayBuffer;
  nextBulletin(): Bulletin;
  /** What only the main thread can do. */
  readonly main?: { readonly logger: Logger; reconcile(): void; readonly printOutput: (() => void) | undefined };
}
