/** What gives a system its threads and its time. Node's workers are one implementation, and the simulator is another. */

import type { Activity, ThreadEvent, ThreadLost } from '../api/events.js';
import type { ExitStatus } from '../base/errors.js';
import type { DispatcherSettings } from '../config/index.js';
import type { StatsSource } from '../extensions/telemetry/snapshot.js';
import type { ProcessStats } from '../extensions/telemetry/stats.js';
import type { ThreadId } from '../protocol/address.js';
import type { TopologyEvent } from '../protocol/topology.js';
import type { Platform } from '../runtime/platform.js';
import type { SystemState } from './extensions.js';

export interface RunningHandler extends Activity {
  /** The actor's id. */
  readonly id: string;
  readonly starting: boolean;
}

export interface Exit {
  readonly reason: ThreadLost['reason'];
  /** Completes "The thread …", as in `ran out of memory`. */
  readonly how: string;
  readonly cause?: unknown;
  readonly status?: ExitStatus;
  readonly runningHandlers: readonly RunningHandler[];
  /** Whether other code than these handlers may have been running, or the cause may have come from outside. */
  readonly isUncertain?: boolean;
}

export interface Launch {
  readonly thread: ThreadId;
  readonly label: ThreadEvent;
  readonly dispatcher: DispatcherSettings;
  readonly topologyVersion: number;
  readonly meters: SharedArrayBuffer;
  /** Called once, whatever ended the thread, and never before `launch` has returned. */
  onExit(exit: Exit): void;
  onBlocked(blockedMs: number, runningHandlers: readonly RunningHandler[]): void;
}

export interface Usage {
  readonly busyMs: number;
  /** The share of the thread's life that it was busy, from 0 to 1. */
  readonly utilization: number;
}

/** The main thread's handle to a worker thread. A call to a thread that has died never settles. */
export interface ThreadHandle extends StatsSource {
  post(topologyEvent: TopologyEvent): void;
  /** See `ThreadRuntime.whenIdle`. */
  whenIdle(): Promise<string>;
  /** See `ThreadRuntime.retire`. */
  retire(): Promise<void>;
  /** Ends the thread at once, and lets the process exit without it. */
  kill(): void;
  /** The heartbeat, which changes unless the thread is blocked. It is 0 until the thread has started. */
  beat(): number;
  runningHandlers(): readonly RunningHandler[];
  usage(): Usage;
  /** For a thread in a child process, once that is spawned. */
  processStats?(): ProcessStats | undefined;
}

export interface Environment {
  /** The main thread's platform. */
  readonly platform: Platform;
  /** Prints what other threads have written to their standard streams. Simulated threads print for themselves. */
  readonly printOutput?: () => void;
  /** Ends the process if it is still open after that long. A simulated system has no process of its own. */
  exitAfter?(signal: NodeJS.Signals, ms: number, log: (message: string) => void): void;
  usage(): Usage;
  launch(launch: Launch): ThreadHandle;
  close(): void;
}

export type EnvironmentFactory = (shared: SystemState) => Environment;

export const MAIN_LABEL: ThreadEvent = { thread: 'main', dispatcher: 'main' };

/** The exit of a thread that never ran. */
export function failedToStart(exit: Omit<Exit, 'runningHandlers'>): Exit {
  return { ...exit, reason: 'failed-to-start', how: `could not start: it ${exit.how}`, runningHandlers: [] };
}

export function activities(runningHandlers: readonly RunningHandler[]): Activity[] {
  return runningHandlers.map(({ actor, method }) => ({ actor, method }));
}

export function describeHandlers(runningHandlers: readonly Activity[]): string {
  const listed = runningHandlers.slice(0, 5).map(({ actor, method }) => `${method}() of ${actor}`);
  const more = runningHandlers.length > listed.length ? ` and ${runningHandlers.length - listed.length} more` : '';
  return listed.length === 0 ? '' : `, while in ${listed.join(', ')}${more}`;
}
