import { posix } from 'node:path';
import { settlesWithin } from '../base/clock.js';
import { Entities } from '../extensions/entities/entities.js';
import { poolStats } from '../extensions/telemetry/pools.js';
import type { TreeMatches } from '../extensions/telemetry/snapshot.js';
import type { ActorStats, LocalStats, Traffic, TreePage, TreeQuery } from '../extensions/telemetry/stats.js';
import { Telemetry } from '../extensions/telemetry/telemetry.js';
import { BUILT_IN_ACTORS } from '../protocol/address.js';
import type { ThreadRuntime } from '../runtime/thread-runtime.js';
import { type Environment, MAIN_LABEL } from './environment.js';
import { StatsTotals } from './stats-totals.js';
import { ThreadMonitor } from './thread-monitor.js';
import type { ThreadSupervisor } from './thread-supervisor.js';

/**
 * The threads have 200 ms to send their snapshots, and a late snapshot serves the next call. Heartbeats are checked between
 * the waits, which reveals a thread that blocked just after the request. The last wait is one turn of the event loop: if
 * the main thread has itself been blocked, its timers fire before it reads the answers.
 */
const SNAPSHOT_WAITS_MS = [50, 150, 0];
/** Long enough to search some millions of actors on a thread that is also busy. */
const TREE_QUERY_TIMEOUT_MS = 5000;

/** Collects the whole system's stats on the main thread. Its requests bypass the rings, so no backlog delays them. */
export class StatsCollector {
  readonly totals = new StatsTotals();
  readonly #runtime: ThreadRuntime;
  readonly #threadSupervisor: ThreadSupervisor;
  readonly #main: ThreadMonitor;

  constructor(
    runtime: ThreadRuntime,
    meters: SharedArrayBuffer,
    environment: Environment,
    threadSupervisor: ThreadSupervisor,
  ) {
    const telemetry = runtime.extensions.get(Telemetry);
    const handle = {
      snapshot: () => telemetry.snapshot(),
      queryTree: (query: TreeQuery) => telemetry.queryTree(query),
      usage: () => environment.usage(),
      // The main thread is never blocked while it collects stats.
      beat: () => 0,
      runningHandlers: () => [],
    };
    this.#runtime = runtime;
    this.#threadSupervisor = threadSupervisor;
    this.#main = new ThreadMonitor(runtime.thread, MAIN_LABEL, meters, handle, runtime.clock);
  }

  async stats(): Promise<LocalStats> {
    const { clock, table } = this.#runtime;
    const askedAt = clock.now();
    const running = new Map(this.#monitors().map((monitor) => [monitor, monitor.runningActors]));
    await this.#refresh();
    const monitors = this.#monitors();
    const [main, ...workers] = monitors.map((to) => to.read(table, inFlightTo(to, monitors), askedAt));
    // The built-in actors are left out. The root was never counted, since it has no parent.
    const threads = [
      { ...main!, actors: Math.max(0, main!.actors - (BUILT_IN_ACTORS - 1)) },
      ...workers,
      ...this.totals.taskThreads.running(monitors, askedAt),
    ];
    return {
      at: clock.date(),
      threads,
      dispatchers: this.totals.dispatchers(threads, monitors),
      classes: this.totals.classes(monitors),
      methods: this.totals.methods(monitors),
      pools: poolStats(monitors.map((each) => ({ snapshot: each.snapshot, running: running.get(each) ?? [] }))),
      traffic: monitors.flatMap((from) => trafficFrom(from, monitors)),
      // The caller gets a copy, since the monitors keep their snapshots.
      ...structuredClone(this.totals.lists(monitors)),
    };
  }

  async tree(query: TreeQuery): Promise<TreePage> {
    checkQuery(query);
    await this.#refresh();
    const monitors = this.#monitors();
    const matches = new Map<ThreadMonitor, TreeMatches | undefined>();
    const answers = this.#unblocked().map(async (monitor) => matches.set(monitor, await monitor.queryTree(query)));
    await settlesWithin(this.#runtime.clock, TREE_QUERY_TIMEOUT_MS, Promise.all(answers));

    const found = [...matches]
      .flatMap(([{ label }, answer]) => answer?.actors.map((each) => ({ ...each, thread: label.thread })) ?? [])
      .sort((a, b) => a.position - b.position);
    const page = found.slice(0, query.limit).map(({ snapshot, thread }) => ({ ...snapshot, thread }));
    const silent = monitors.filter((monitor) => !matches.get(monitor));
    const first =
      'parent' in query
        ? this.#groupsBelow(query.parent, monitors)
        : silent.flatMap((monitor) => blockerAt(query.search, monitor));
    return {
      actors: query.after === undefined ? [...first, ...page] : page,
      total: [...matches.values()].reduce((sum, answer) => sum + (answer?.total ?? 0), first.length),
      next: found.length > query.limit ? found[query.limit - 1]!.position : undefined,
      silent: silent.map(({ label }) => label.thread),
    };
  }

  /** Called now and then, it lets a later `stats()` say for how long a thread has been blocked. No thread is asked. */
  watchThreads(): void {
    for (const { monitor } of this.#threadSupervisor.workers) monitor.watch();
  }

  /** Releases the callers that wait for a scan of the main thread, which cannot finish once the clock has stopped. */
  close(): void {
    this.#main.exited();
  }

  #monitors(): ThreadMonitor[] {
    const workers = this.#threadSupervisor.workers.map(({ monitor }) => monitor);
    workers.sort((a, b) => a.label.thread.localeCompare(b.label.thread, 'en', { numeric: true }));
    return [this.#main, ...workers];
  }

  /** Blocked threads are not asked, since each wait for one would stay in memory for as long as it is blocked. */
  #unblocked(): ThreadMonitor[] {
    return this.#monitors().filter(({ blocked }) => blocked === undefined);
  }

  async #refresh(): Promise<void> {
    const asked = this.#unblocked();
    const answers = Promise.all(asked.map((monitor) => monitor.refresh()));
    for (const ms of SNAPSHOT_WAITS_MS) {
      if (await settlesWithin(this.#runtime.clock, ms, answers)) return;
      for (const monitor of asked) monitor.checkHeartbeat();
    }
  }

  /** Lists the paths between a guardian and its entities, at which no actor lives. */
  #groupsBelow(parent: string, monitors: readonly ThreadMonitor[]): ActorStats[] {
    const { extensions, loader } = this.#runtime;
    const groups = new Map<string, ActorStats>();
    for (const { path, classKey } of extensions.get(Entities).types) {
      const typesPath = posix.dirname(path);
      if (parent !== typesPath && parent !== posix.dirname(typesPath)) continue;
      const [actor, className] = parent === typesPath ? [path, loader.nameOf(classKey)] : [typesPath, ''];
      const live = monitors.reduce((sum, { snapshot }) => sum + (snapshot.entitiesByType.get(path) ?? 0), 0);
      const children = parent === typesPath ? live : 1 + (groups.get(actor)?.children ?? 0);
      groups.set(actor, {
        actor,
        className,
        thread: '',
        state: 'group',
        handling: undefined,
        awaitingMs: 0,
        queued: 0,
        capacity: undefined,
        children,
      });
    }
    return [...groups.values()];
  }
}

/** A blocked thread cannot be searched, but its heartbeat names the actor that blocks it. */
function blockerAt(path: string, { blocked, label }: ThreadMonitor): ActorStats[] {
  const handler = blocked?.handlers.find(({ actor }) => actor === path);
  if (handler === undefined) return [];
  const unknown = { className: '', awaitingMs: 0, queued: 0, capacity: undefined, children: 0 };
  return [{ actor: path, thread: label.thread, state: 'busy', handling: handler.method, ...unknown }];
}

/** The query is checked first, since an error on the thread that answers would be an unhandled rejection here. */
function checkQuery(query: TreeQuery): void {
  if (typeof ('parent' in query ? query.parent : query.search) !== 'string') {
    throw new TypeError('A query of the tree takes a parent or a search');
  }
  if (!Number.isInteger(query.limit) || query.limit < 1) throw new RangeError('A page holds at least one actor');
}

/** Counts the messages that are in rings or wait for room in them. It works even if a thread is blocked. */
function inFlightTo(to: ThreadMonitor, all: readonly ThreadMonitor[]): number {
  return all.reduce((sum, from) => {
    // `received` is read second, so that a message that arrives between the two reads is not counted.
    const sent = from.meters.linkTo(to.thread)?.sent ?? 0;
    return sum + Math.max(0, sent - (to.meters.linkTo(from.thread)?.received ?? 0));
  }, 0);
}

function trafficFrom(from: ThreadMonitor, all: readonly ThreadMonitor[]): Traffic[] {
  return all.flatMap((to) => {
    const sent = from.meters.linkTo(to.thread)?.sent ?? 0;
    const messages = sent + (to.meters.linkTo(from.thread)?.pooled ?? 0);
    return messages === 0 ? [] : [{ from: from.label.thread, to: to.label.thread, messages }];
  });
}
