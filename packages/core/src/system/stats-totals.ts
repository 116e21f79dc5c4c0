import { BusyEstimator } from '../extensions/telemetry/busy-estimator.js';
import { ClassMeter, MAX_CLASSES, OTHER_CLASSES } from '../extensions/telemetry/meters.js';
import { highest, RANKED, RECENT, type ThreadSnapshot } from '../extensions/telemetry/snapshot.js';
import type {
  ClassStats,
  DispatcherStats,
  FailingActor,
  LocalStats,
  MethodStats,
  ThreadStats,
} from '../extensions/telemetry/stats.js';
import { TaskThreadStats, taskBusyMs } from './task-thread-stats.js';
import type { ThreadMonitor } from './thread-monitor.js';

type ErrorLists = Pick<ThreadSnapshot, 'recentFailures' | 'recentDeadLetters'>;
type ExitedTotals = Record<'busyMs' | 'messages' | 'threadsLost' | 'threadsRecycled', number>;

/** Adds up the threads' figures. It keeps the counts of threads that have exited, so that no total ever decreases. */
export class StatsTotals {
  readonly taskThreads = new TaskThreadStats();
  readonly #busyEstimator = new BusyEstimator((className) => this.#exitedMeter(className).className);
  readonly #exitedByClass = new Map<string, ClassMeter>();
  readonly #exitedByDispatcher = new Map<string, ExitedTotals>();
  #exitedErrors: ErrorLists = { recentFailures: [], recentDeadLetters: [] };

  addExited(monitor: ThreadMonitor, lost: boolean): void {
    const { label, meters, busyMs, snapshot, wasRecycled } = monitor;
    this.taskThreads.addExited(monitor);
    this.#estimateBusy(monitor);
    const exited = this.#exitedTotals(label.dispatcher);
    exited.busyMs += busyMs;
    exited.messages += meters.messages;
    exited.threadsLost += Number(lost);
    exited.threadsRecycled += Number(wasRecycled);
    for (const meter of meters.classes) this.#exitedMeter(meter.className).add(meter);
    this.#exitedErrors = mostRecent([snapshot, this.#exitedErrors]);
  }

  dispatchers(threads: readonly ThreadStats[], monitors: readonly ThreadMonitor[]): DispatcherStats[] {
    const endedTasks = this.taskThreads.ended(monitors);
    for (const { dispatcher } of threads) this.#exitedTotals(dispatcher);
    for (const dispatcher of endedTasks.keys()) this.#exitedTotals(dispatcher);
    return Array.from(this.#exitedByDispatcher, ([dispatcher, ofWorkers]) => {
      const exited = { ...ofWorkers, ...endedTasks.get(dispatcher) };
      const running = threads.filter((thread) => thread.dispatcher === dispatcher);
      const sum = (key: keyof DispatcherStats & keyof Omit<ThreadStats, 'dispatcher'>): number =>
        running.reduce((total, thread) => total + thread[key], 0);
      return {
        dispatcher,
        threads: running.length,
        threadsLost: exited.threadsLost,
        threadsRecycled: exited.threadsRecycled,
        utilization: sum('utilization') / Math.max(1, running.length),
        busyMs: exited.busyMs + sum('busyMs'),
        actors: sum('actors'),
        messages: exited.messages + sum('messages'),
        queued: sum('queued'),
        overflowBytes: sum('overflowBytes'),
        heapBytes: sum('heapBytes'),
      };
    });
  }

  classes(monitors: readonly ThreadMonitor[]): ClassStats[] {
    const sums = new Map<string, { readonly meter: ClassMeter; actors: number }>();
    const sumOf = (name: string) => {
      const { className } = this.#exitedMeter(name);
      if (!sums.has(className)) sums.set(className, { meter: new ClassMeter(className), actors: 0 });
      return sums.get(className)!;
    };
    for (const meter of this.#exitedByClass.values()) sumOf(meter.className).meter.add(meter);
    for (const { meters, snapshot } of monitors) {
      for (const meter of meters.classes) sumOf(meter.className).meter.add(meter);
      for (const [className, actors] of snapshot.actorsByClass) sumOf(className).actors += actors;
    }
    return Array.from(sums.values(), ({ meter, actors }) => meter.read(actors))
      .filter((each) => each.actors + each.messages + each.failures + each.restarts + each.deadLetters > 0)
      .sort((a, b) => a.className.localeCompare(b.className, 'en'));
  }

  methods(monitors: readonly ThreadMonitor[]): MethodStats[] {
    for (const monitor of monitors) this.#estimateBusy(monitor);
    return this.#busyEstimator.methods;
  }

  #estimateBusy(monitor: ThreadMonitor): void {
    this.#busyEstimator.update(monitor.meters, monitor.busyMs + taskBusyMs(monitor));
  }

  lists(monitors: readonly ThreadMonitor[]): ErrorLists & Pick<LocalStats, 'mailboxes' | 'conversations' | 'failing'> {
    const snapshots = monitors.map(({ snapshot }) => snapshot);
    const mailboxes = monitors.flatMap(({ snapshot, label }) =>
      snapshot.mailboxes.map((mailbox) => ({ ...mailbox, thread: label.thread })),
    );
    const conversations = snapshots.flatMap((snapshot) => snapshot.conversations);
    return {
      mailboxes: highest(mailboxes, RANKED, ({ queued }) => queued),
      conversations: highest(conversations, RANKED, ({ perSecond }) => perSecond),
      failing: mostFailing(snapshots.flatMap((snapshot) => snapshot.failing)),
      ...mostRecent([...snapshots, this.#exitedErrors]),
    };
  }

  #exitedTotals(dispatcher: string) {
    if (!this.#exitedByDispatcher.has(dispatcher))
      this.#exitedByDispatcher.set(dispatcher, { busyMs: 0, messages: 0, threadsLost: 0, threadsRecycled: 0 });
    return this.#exitedByDispatcher.get(dispatcher)!;
  }

  /** A class that has once been counted under `OTHER_CLASSES` stays there. */
  #exitedMeter(name: string): ClassMeter {
    const className =
      this.#exitedByClass.has(name) || this.#exitedByClass.size < MAX_CLASSES - 1 ? name : OTHER_CLASSES;
    if (!this.#exitedByClass.has(className)) this.#exitedByClass.set(className, new ClassMeter(className));
    return this.#exitedByClass.get(className)!;
  }
}

function mostRecent(lists: readonly ErrorLists[]): ErrorLists {
  const newest = <T extends { readonly at: number }>(events: T[]): T[] => highest(events, RECENT, ({ at }) => at);
  return {
    recentFailures: newest(lists.flatMap((each) => each.recentFailures)),
    recentDeadLetters: newest(lists.flatMap((each) => each.recentDeadLetters)),
  };
}

/** Merges by actor, since an actor's failures are counted on its thread, but the loss of that thread on its parent's. */
function mostFailing(entries: readonly FailingActor[]): FailingActor[] {
  const byActor = new Map<string, FailingActor>();
  for (const entry of entries.toSorted((a, b) => a.at - b.at)) {
    const { failures = 0, restarts = 0 } = byActor.get(entry.actor) ?? {};
    byActor.set(entry.actor, { ...entry, failures: entry.failures + failures, restarts: entry.restarts + restarts });
  }
  return highest([...byActor.values()], RANKED, ({ failures }) => failures);
}
