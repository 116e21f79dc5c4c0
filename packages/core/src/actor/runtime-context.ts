import type { Codec } from '@corecast/wire';
import type { Binding } from '../api/actor.js';
import type { ActorContext } from '../api/context.js';
import { createLog, type Log } from '../api/log.js';
import type { Clock } from '../base/clock.js';
import type { RecentMap } from '../base/recent-map.js';
import type { Settings } from '../config/index.js';
import type { Heartbeat } from '../dispatch/heartbeat.js';
import type { Placement } from '../dispatch/placement.js';
import type { RunQueue } from '../dispatch/run-queue.js';
import type { ThreadTable } from '../dispatch/thread-table.js';
import type { LoadShedder } from '../mailbox/load-shedder.js';
import type { MailboxMemory } from '../mailbox/mailbox-memory.js';
import type { ActorRef } from '../messaging/actor-ref.js';
import type { Messenger } from '../messaging/messenger.js';
import type { PeerTable } from '../messaging/peer-table.js';
import type { PendingAsks } from '../messaging/pending-asks.js';
import type { RefRoute } from '../messaging/ref-route.js';
import type { ValueCodecs } from '../messaging/value-codecs.js';
import type { WatchTable } from '../messaging/watch-table.js';
import type { Address, ThreadId } from '../protocol/address.js';
import type { Instrumentation } from '../protocol/instrumentation.js';
import type { ModuleLoader } from '../protocol/module-loader.js';
import type { ActorMetrics, Props } from '../protocol/props.js';
import type { Reporter } from '../protocol/reporter.js';
import type { Cell } from './cell.js';

/** What the kernel's parts know of the thread that they run on. `ThreadRuntime` implements it. */
export interface RuntimeContext {
  readonly thread: ThreadId;
  readonly slot: number;
  readonly settings: Settings;
  readonly table: ThreadTable;
  readonly clock: Clock;
  readonly loader: ModuleLoader;
  readonly heartbeat: Heartbeat;
  readonly queue: RunQueue;
  readonly placement: Placement;
  readonly codecs: ValueCodecs;
  /** The same as `codecs.own`. */
  readonly codec: Codec;
  readonly memory: MailboxMemory;
  readonly shedder: LoadShedder;
  readonly peers: PeerTable;
  readonly asks: PendingAsks;
  readonly messenger: Messenger;
  readonly watches: WatchTable;
  readonly reporter: Reporter;
  readonly instrumentation: Instrumentation;
  /** The failures that have stopped actors lately, by actor id. */
  readonly tombstones: RecentMap<string, unknown>;
  /** Reads what other threads have sent. It runs no actor. */
  poll(): boolean;
  /** Shows other threads that this one does not hang. Returns the time. */
  recordActive(): number;
  /** From 0 to 1. */
  random(): number;
  refTo(address: Address, route?: RefRoute): ActorRef;
  /** The address by which others know the actor. An extension may give its actors another than their cell's. */
  publicAddress(address: Address): Address;
  /** Whether `path` is `ancestorPath` or lies below it, however each of them is spelt. */
  descendsFrom(path: string, ancestorPath: string): boolean;
  /** Creates `this.ctx` for an instance. */
  createContext(cell: Cell, instance: Binding): InstanceContext;
  /** Takes a stopped cell out of the directory, and tells its parent. */
  cellStopped(cell: Cell, cause: unknown): void;
  /** Takes out a cell whose actor goes on in the slot's next thread, and has its parent create it there. */
  cellMoved(cell: Cell): void;
  /** Resolves once every actor below `path` that lost its parent with a thread has stopped, on whichever thread. */
  orphansStopped(path: string): Promise<void>;
}

export interface InstanceContext extends ActorContext {
  /** Ends what lasts only as long as the instance, such as its subscriptions. */
  close(): void;
}

/** This thread's counters for the class of the actors with these props. */
export function metricsOf(runtime: RuntimeContext, props: Props): ActorMetrics {
  props.metrics ??= runtime.instrumentation.metricsFor(props.source);
  return props.metrics;
}

/** The log that the program's code writes to in the actor's name. */
export function logOf({ reporter }: RuntimeContext, path: string): Log {
  return createLog(path, reporter.wants.bind(reporter), reporter.write.bind(reporter));
}
