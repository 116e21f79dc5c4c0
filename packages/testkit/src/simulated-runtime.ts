import {
  type Bulletin,
  type Commons,
  type Courier,
  type Launch,
  MAIN_SLOT,
  type Runtime,
  type Screen,
  Stage,
  slotOf,
  type ThreadHandle,
  type Usage,
} from '@corecast/core/seams';
import { ClassRegistry } from './catalog.js';
import { nextTurn } from './real-time.js';
import type { Scheduler } from './scheduler.js';
import { SimulatedThread } from './simulated-thread.js';

/** Work takes no virtual time. */
const NO_USAGE: Usage = { busyMs: 0, utilization: 0 };

/** Code that was awaiting when its thread was killed still resumes. Its sends are dropped, and its asks never settle. */
class KillableStage extends Stage {
  killed = false;

  protected override createCourier(): Courier {
    const courier = super.createCourier();
    const never = (): Promise<never> => new Promise(() => {});
    const emptyStream = { [Symbol.asyncIterator]: () => ({ next: never }) };
    return {
      system: courier.system,
      tell: (...message) => (this.killed ? undefined : courier.tell(...message)),
      ask: (...message) => (this.killed ? never() : courier.ask(...message)),
      push: (...message) => (this.killed ? never() : courier.push(...message)),
      stream: (...message) => (this.killed ? emptyStream : courier.stream(...message)),
    };
  }
}

interface Worker {
  readonly thread: SimulatedThread;
  kill(): void;
}

/** Runs every thread of a system on the calling one. */
export class SimulatedRuntime implements Runtime {
  readonly facilities: SimulatedThread;
  readonly #commons: Commons;
  readonly #scheduler: Scheduler;
  readonly #registry = new ClassRegistry();
  /** The running workers, by slot. */
  readonly #workers = new Map<number, Worker>();
  readonly #filters: Screen[] = [];
  readonly #passesFilters: Screen = (actor, envelope) => this.#filters.every((filter) => filter(actor, envelope));

  constructor(commons: Commons, scheduler: Scheduler) {
    this.#commons = commons;
    this.#scheduler = scheduler;
    this.facilities = new SimulatedThread(MAIN_SLOT, commons, scheduler, this.#registry);
  }

  /** The runtimes of the threads that are running. */
  get stages(): Stage[] {
    return [this.facilities.stage, ...Array.from(this.#workers.values(), ({ thread }) => thread.stage)];
  }

  /** Filters the messages of every thread, including those that start later. */
  addFilter(filter: Screen): void {
    this.#filters.push(filter);
    for (const { escort } of this.stages) escort.screenWith(this.#passesFilters);
  }

  /** Returns false if the slot has no thread now. */
  kill(slot: number): boolean {
    const worker = this.#workers.get(slot);
    worker?.kill();
    return worker !== undefined;
  }

  launch({ thread: id, bulletinsBefore, meters, onExit }: Launch): ThreadHandle {
    const main = this.facilities;
    const slot = slotOf(id);
    const thread = new SimulatedThread(slot, this.#commons, this.#scheduler, this.#registry);
    const bulletins: Bulletin[] = [];
    const post = { thread: id, bulletinsBefore, meters, nextBulletin: () => bulletins.shift()! };
    const stage = new KillableStage(this.#commons, post, thread);
    if (this.#filters.length > 0) stage.escort.screenWith(this.#passesFilters);

    const kill = (): void => {
      if (thread.dead) return;
      const sightings = thread.beacon.sightings();
      this.#workers.delete(slot);
      stage.killed = true;
      thread.kill();
      // The thread's pending microtasks run before another thread can notice its death.
      this.#scheduler.pauseFor(nextTurn());
      main.enqueue(() => onExit({ reason: 'exit', how: 'was killed by the test', sightings }));
    };
    const call = <T>(request: () => Promise<T>): Promise<T> =>
      new Promise((resolve) => {
        thread.enqueue(() => void request().then((value) => main.enqueue(() => resolve(value))));
      });
    this.#workers.set(slot, { thread, kill });
    return {
      post: (bulletin) => void bulletins.push(bulletin),
      whenIdle: () => call(() => stage.whenIdle()),
      retire: () => call(() => stage.retire()),
      account: () => call(() => stage.monitor.account()),
      branch: (query) => call(() => stage.monitor.branch(query)),
      kill,
      // A simulated thread cannot be stuck while another runs.
      beat: () => 0,
      sightings: () => thread.beacon.sightings(),
      usage: () => NO_USAGE,
    };
  }

  usage(): Usage {
    return NO_USAGE;
  }

  close(): void {}
}
