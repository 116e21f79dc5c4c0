/** What a system needs of the world: threads and time. Node's workers are one runtime, and the simulator is another. */
import type { ThreadId } from '../actor/address.js';
import type { Activity, ThreadEvent, ThreadLost } from '../actor/events.js';
import type { DispatcherSettings } from '../config/index.js';
import type { Surveyed } from '../observe/account.js';
import type { Bulletin } from '../stage/bulletin.js';
import type { Commons, Facilities } from '../stage/facilities.js';

export interface Sighting extends Activity {
  /** The actor's. */
  readonly id: string;
  readonly starting: boolean;
}

export interface Exit {
  readonly reason: ThreadLost['reason'];
  /** Completes "The thread …", as in `ran out of memory`. */
  readonly how: string;
  readonly cause?: unknown;
  readonly sightings: readonly Sighting[];
}

export interface Launch {
  readonly thread: ThreadId;
  readonly label: ThreadEvent;
  readonly dispatcher: DispatcherSettings;
  readonly bulletinsBefore: number;
  readonly meters: SharedArrayBuffer;
  /** Called once, whatever ended the thread, and never before `launch` has returned. */
  onExit(exit: Exit): void;
  onBlocked(blockedMs: number, sightings: readonly Sighting[]): void;
}

export interface Usage {
  readonly busyMs: number;
  /** The share of the thread's life that it was busy, from 0 to 1. */
  readonly utilization: number;
}

/** The main thread's hold on another. A call to a thread that has died never settles. */
export interface ThreadHandle extends Surveyed {
  post(bulletin: Bulletin): void;
  /** See `Stage.whenIdle`. */
  whenIdle(): Promise<string>;
  /** See `Stage.retire`. */
  retire(): Promise<void>;
  /** Ends the thread wherever it is, and lets the process exit without it. */
  kill(): void;
  /** Changes as long as the thread gets on. It is 0 until the thread has started. */
  beat(): number;
  sightings(): readonly Sighting[];
  usage(): Usage;
}

export interface Runtime {
  /** The main thread's. */
  readonly facilities: Facilities;
  /** Prints what other threads have written to their standard streams. Simulated threads print for themselves. */
  readonly printOutput?: () => void;
  usage(): Usage;
  launch(launch: Launch): ThreadHandle;
  close(): void;
}

export type RuntimeFactory = (commons: Commons) => Runtime;

export function activities(sightings: readonly Sighting[]): Activity[] {
  return sightings.map(({ actor, method }) => ({ actor, method }));
}

export function describeSightings(sightings: readonly Activity[]): string {
  const shown = sightings.slice(0, 5).map(({ actor, method }) => `${method}() of ${actor}`);
  const more = sightings.length > shown.length ? ` and ${sightings.length - shown.length} more` : '';
  return shown.length === 0 ? '' : `, while in ${shown.join(', ')}${more}`;
}
