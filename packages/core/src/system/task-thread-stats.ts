import type { ThreadStats } from '../extensions/telemetry/stats.js';
import { addTaskThread, addTotals, type TaskThreadTotals } from '../runtime/pool-registry.js';
import { BLOCKED_MS, type ThreadMonitor } from './thread-monitor.js';

/** Lists the threads of `tasks()` as the other threads are listed. The threads that have started them report on them. */
export class TaskThreadStats {
  /** A new thread gets the lowest free number, so that the names stay few. */
  #names = new Map<string, string>();
  readonly #ofExitedOwners = new Map<string, TaskThreadTotals>();

  /** Task threads end with the thread that has started them. */
  addExited(owner: ThreadMonitor): void {
    for (const [dispatcher, totals] of allTotals(owner)) addTotals(this.#ofExitedOwners, dispatcher, totals);
  }

  /** By dispatcher, what the task threads that have ended had counted. */
  ended(owners: readonly ThreadMonitor[]): Map<string, TaskThreadTotals> {
    const totals = new Map(this.#ofExitedOwners);
    for (const { snapshot } of owners)
      for (const [dispatcher, each] of snapshot.taskThreads.ended) addTotals(totals, dispatcher, each);
    return totals;
  }

  /** @param askedAt when the caller asked for new snapshots */
  running(owners: readonly ThreadMonitor[], askedAt: number): ThreadStats[] {
    const all = owners.flatMap((owner) =>
      owner.snapshot.taskThreads.running.map((reading) => ({ key: `${owner.thread} ${reading.id}`, owner, reading })),
    );
    this.#names = new Map([...this.#names].filter(([key]) => all.some((each) => each.key === key)));
    const threads = all.map(({ key, owner, reading: { id, state, actor, task, ...load } }): ThreadStats => {
      const isHeld = task !== undefined && task.heldMs >= BLOCKED_MS;
      return {
        thread: this.#nameOf(key, load.dispatcher),
        ...load,
        runsTasks: true,
        actors: 0,
        queued: 0,
        overflowBytes: 0,
        ageMs: owner.ageMs(askedAt),
        blocked: isHeld ? { ms: Math.round(task.heldMs), handlers: [{ actor, method: task.method }] } : undefined,
      };
    });
    return threads.sort((a, b) => a.thread.localeCompare(b.thread, 'en', { numeric: true }));
  }

  #nameOf(key: string, dispatcher: string): string {
    const taken = new Set(this.#names.values());
    for (let number = 1; !this.#names.has(key); number++)
      if (!taken.has(`${dispatcher}-${number}`)) this.#names.set(key, `${dispatcher}-${number}`);
    return this.#names.get(key)!;
  }
}

/** How long all task threads that the thread has ever started have been busy. */
export function taskBusyMs(owner: ThreadMonitor): number {
  return [...allTotals(owner).values()].reduce((sum, { busyMs }) => sum + busyMs, 0);
}

function allTotals({ snapshot: { taskThreads } }: ThreadMonitor): Map<string, TaskThreadTotals> {
  const totals = new Map(taskThreads.ended);
  for (const reading of taskThreads.running) addTaskThread(totals, reading);
  return totals;
}
