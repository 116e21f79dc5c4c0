import type { ThreadEvent } from '../api/events.js';
import type { Clock } from '../base/clock.js';
import type { ThreadTable } from '../dispatch/thread-table.js';
import { ThreadMeters } from '../extensions/telemetry/meters.js';
import type { ThreadSnapshot, TreeMatches } from '../extensions/telemetry/snapshot.js';
import type { ThreadStats, TreeQuery } from '../extensions/telemetry/stats.js';
import { slotOf, type ThreadId } from '../protocol/address.js';
import { activities, type ThreadHandle, type Usage } from './environment.js';

/** A thread counts as blocked once it has given neither an answer nor a heartbeat for this long. A guess. */
export const BLOCKED_MS = 100;
/** A thread that was busy for this share of the time has not waited for events. A process reports a little late. */
const FULLY_BUSY = 0.8;

const EMPTY_SNAPSHOT: ThreadSnapshot = {
  heapBytes: 0,
  heapLimitBytes: 0,
  queued: 0,
  overflowBytes: 0,
  actorsByClass: new Map(),
  entitiesByType: new Map(),
  mailboxes: [],
  pools: [],
  poolParts: new Map(),
  taskThreads: { running: [], ended: new Map() },
  conversations: [],
  failing: [],
  recentFailures: [],
  recentDeadLetters: [],
};

type MonitoredHandle = Pick<
  ThreadHandle,
  'snapshot' | 'queryTree' | 'beat' | 'runningHandlers' | 'usage' | 'processStats'
>;

/** What the main thread knows of one thread: its meters, which are always current, its last snapshot, and its exit. */
export class ThreadMonitor {
  readonly thread: ThreadId;
  readonly label: ThreadEvent;
  readonly meters: ThreadMeters;
  snapshot = EMPTY_SNAPSHOT;
  /** The last value that was read, since a thread that has exited reports none. */
  busyMs = 0;
  /** Whether it has ended to make way for a new thread. */
  wasRecycled = false;
  readonly #handle: MonitoredHandle;
  readonly #clock: Clock;
  readonly #exitListeners = new Set<() => void>();
  /** The open request for a snapshot. There is at most one, however often a blocked thread is asked. */
  #request: Promise<void> | undefined;
  #answeredAt: number;
  #beat = 0;
  #silentSince = 0;
  #lastWatch = { at: 0, busyMs: Infinity };

  constructor(thread: ThreadId, label: ThreadEvent, meters: SharedArrayBuffer, handle: MonitoredHandle, clock: Clock) {
    this.thread = thread;
    this.label = label;
    this.meters = new ThreadMeters(meters);
    this.#handle = handle;
    this.#clock = clock;
    this.#answeredAt = clock.now();
  }

  /** Resolves to undefined if the thread exits first. `Promise.race` would keep every call in memory until the exit. */
  unlessExited<T>(call: Promise<T>): Promise<T | undefined> {
    // Comlink keeps an unanswered call for as long as the handle lives, so the callback must not lead back to that.
    const listeners = this.#exitListeners;
    return new Promise((resolve) => {
      const onExit = (): void => resolve(undefined);
      listeners.add(onExit);
      void call.then((value) => {
        listeners.delete(onExit);
        resolve(value);
      });
    });
  }

  whenExited(): Promise<void> {
    return new Promise((resolve) => this.#exitListeners.add(resolve));
  }

  exited(): void {
    for (const listener of this.#exitListeners) listener();
  }

  /** Resolves once the thread has sent a new snapshot, or has exited. */
  refresh(): Promise<void> {
    this.watch();
    this.#request ??= this.unlessExited(this.#handle.snapshot()).then((snapshot) => {
      this.snapshot = snapshot ?? this.snapshot;
      this.#answeredAt = this.#silentSince = this.#clock.now();
      this.#request = undefined;
    });
    return this.#request;
  }

  queryTree(query: TreeQuery): Promise<TreeMatches | undefined> {
    return this.unlessExited(this.#handle.queryTree(query));
  }

  /** Notes when a block began, without asking the thread. An idle thread has no heartbeat either, but is not busy. */
  watch(): void {
    const [before, now] = [this.#lastWatch, { at: this.#clock.now(), busyMs: this.readUsage().busyMs }];
    const wasBusy = now.busyMs - before.busyMs > FULLY_BUSY * (now.at - before.at);
    if (this.#request === undefined && !wasBusy) this.#silentSince = now.at;
    this.#lastWatch = now;
    this.checkHeartbeat();
  }

  /** @param askedAt when the caller asked for a new snapshot */
  ageMs(askedAt: number): number {
    return this.#answeredAt >= askedAt ? 0 : Math.round(this.#clock.now() - this.#answeredAt);
  }

  checkHeartbeat(): void {
    const beat = this.#handle.beat();
    if (beat !== this.#beat) this.#silentSince = this.#clock.now();
    this.#beat = beat;
  }

  /** Whether the thread has ever counted a failure or a dead letter. */
  get hasErrors(): boolean {
    return this.meters.classes.map((meter) => meter.read(0)).some((each) => each.failures + each.deadLetters > 0);
  }

  get blocked(): ThreadStats['blocked'] {
    this.checkHeartbeat();
    const ms = Math.round(this.#clock.now() - this.#silentSince);
    if (this.#request === undefined || this.#beat === 0 || ms < BLOCKED_MS) return undefined;
    return { ms, handlers: activities(this.#handle.runningHandlers()) };
  }

  get runningActors(): string[] {
    return this.#handle.runningHandlers().map(({ actor }) => actor);
  }

  readUsage(): Usage {
    const { busyMs, utilization } = this.#handle.usage();
    this.busyMs = Math.max(this.busyMs, busyMs);
    return { busyMs: this.busyMs, utilization };
  }

  /**
   * @param inFlight how many messages are on their way to the thread
   * @param askedAt when the caller asked for a new snapshot
   */
  read(table: ThreadTable, inFlight: number, askedAt: number): ThreadStats {
    const { queued, overflowBytes, heapBytes, heapLimitBytes } = this.snapshot;
    return {
      ...this.label,
      ...this.#handle.processStats?.(),
      actors: table.actors(slotOf(this.thread)),
      ...this.readUsage(),
      messages: this.meters.messages,
      queued: queued + inFlight,
      overflowBytes,
      heapBytes,
      heapLimitBytes,
      ageMs: this.ageMs(askedAt),
      blocked: this.blocked,
    };
  }
}
