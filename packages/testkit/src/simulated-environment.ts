import {
  createThreadRuntime,
  type Environment,
  type FailureListener,
  type Launch,
  MAIN_SLOT,
  type MessageFilter,
  type Messenger,
  type SystemState,
  slotOf,
  Telemetry,
  type ThreadHandle,
  type ThreadRuntime,
  type TopologyEvent,
  type Usage,
} from '@corecast/core/internal';
import { nextTurn } from './real-time.js';
import type { Scheduler } from './scheduler.js';
import { ClassRegistry } from './simulated-loader.js';
import { SimulatedThread } from './simulated-thread.js';

/** Work takes no virtual time. */
const NO_USAGE: Usage = { busyMs: 0, utilization: 0 };

/** Code that was awaiting when its thread was killed still resumes. Its sends are dropped, and its asks never settle. */
const SILENT_VERBS: Pick<Messenger, 'tell' | 'ask' | 'push' | 'stream'> = {
  tell() {},
  ask: never,
  push: never,
  stream: () => ({ [Symbol.asyncIterator]: () => ({ next: never }) }),
};

function never(): Promise<never> {
  return new Promise(() => {});
}

interface Worker {
  readonly thread: SimulatedThread;
  kill(): void;
}

/** Runs every thread of a system on the calling one. */
export class SimulatedEnvironment implements Environment {
  readonly platform: SimulatedThread;
  readonly #shared: SystemState;
  readonly #scheduler: Scheduler;
  readonly #registry = new ClassRegistry();
  /** The running workers, by slot. */
  readonly #workers = new Map<number, Worker>();
  readonly #filters: MessageFilter[] = [];
  #onFailure: FailureListener | undefined;
  readonly #passesFilters: MessageFilter = (actor, envelope) =>
    this.#filters.every((filter) => filter(actor, envelope));

  constructor(shared: SystemState, scheduler: Scheduler) {
    this.#shared = shared;
    this.#scheduler = scheduler;
    this.platform = new SimulatedThread(MAIN_SLOT, shared, scheduler, this.#registry);
  }

  /** The runtimes of the threads that are running. */
  get runtimes(): ThreadRuntime[] {
    return [this.platform.runtime, ...Array.from(this.#workers.values(), ({ thread }) => thread.runtime)];
  }

  /** Filters the messages of every thread, including those that start later. */
  addFilter(filter: MessageFilter): void {
    this.#filters.push(filter);
    for (const { extensions } of this.runtimes) extensions.get(Telemetry).setFilter(this.#passesFilters);
  }

  /** Reports the failures on every thread, including those that start later. */
  onFailure(listener: FailureListener): void {
    this.#onFailure = listener;
    for (const { extensions } of this.runtimes) extensions.get(Telemetry).onFailure = listener;
  }

  /** Returns false if the slot has no thread now. */
  kill(slot: number): boolean {
    const worker = this.#workers.get(slot);
    worker?.kill();
    return worker !== undefined;
  }

  launch({ thread: id, topologyVersion, meters, onExit }: Launch): ThreadHandle {
    const main = this.platform;
    const slot = slotOf(id);
    const thread = new SimulatedThread(slot, this.#shared, this.#scheduler, this.#registry);
    const topologyEvents: TopologyEvent[] = [];
    const init = { thread: id, topologyVersion, meters, nextTopologyEvent: () => topologyEvents.shift()! };
    const runtime = createThreadRuntime(this.#shared, init, thread);
    const telemetry = runtime.extensions.get(Telemetry);
    telemetry.onFailure = this.#onFailure;
    if (this.#filters.length > 0) telemetry.setFilter(this.#passesFilters);

    const kill = (): void => {
      if (thread.dead) return;
      const runningHandlers = thread.heartbeat.runningHandlers();
      this.#workers.delete(slot);
      Object.assign(runtime.messenger, SILENT_VERBS);
      thread.kill();
      // The thread's pending microtasks run before another thread can notice its death.
      this.#scheduler.pauseFor(nextTurn());
      main.enqueue(() => onExit({ reason: 'exit', how: 'was killed by the test', runningHandlers }));
    };
    const call = <T>(request: () => Promise<T>): Promise<T> =>
      new Promise((resolve) => {
        thread.enqueue(() => void request().then((value) => main.enqueue(() => resolve(value))));
      });
    this.#workers.set(slot, { thread, kill });
    return {
      post: (topologyEvent) => void topologyEvents.push(topologyEvent),
      whenIdle: () => call(() => runtime.whenIdle()),
      retire: () => call(() => runtime.retire()),
      snapshot: () => call(() => telemetry.snapshot()),
      queryTree: (query) => call(() => telemetry.queryTree(query)),
      kill,
      // A simulated thread cannot be stuck while another runs.
      beat: () => 0,
      runningHandlers: () => thread.heartbeat.runningHandlers(),
      usage: () => NO_USAGE,
    };
  }

  usage(): Usage {
    return NO_USAGE;
  }

  close(): void {
    this.#scheduler.hasEnded = true;
  }
}
