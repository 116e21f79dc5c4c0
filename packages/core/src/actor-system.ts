import type { Config } from '@corecast/hocon';
import type { ActorScope, ExposeOptions, OptionsWithArgs, SpawnOptions, StopOptions } from './api/context.js';
import type { EventStream } from './api/events.js';
import type { Ref } from './api/ref.js';
import type { SpawnArgs, Spawnable, SpawnedBy } from './api/spawnable.js';
import { markClass, secondCopyProblem } from './base/copies.js';
import { checkMilliseconds, checkOptions } from './base/options.js';
import type { Receptionist, ServiceKey } from './extensions/receptionist/api.js';
import type { ClusterStats } from './extensions/remoting/api.js';
import type { GroupOptions, PoolOptions } from './extensions/routing/api.js';
import type { TasksOptions } from './extensions/tasks/api.js';
import type { LocalStats } from './extensions/telemetry/stats.js';
import { startSystem } from './node/start-system.js';
import type { Listener } from './runtime/event-bus.js';
import { type PersistenceStats, PersistenceStatsSource } from './system/persistence-stats.js';
import type { ShutdownPhase } from './system/shutdown.js';
import type { ActorSystemImpl, SystemOptions } from './system/system-impl.js';

export interface TerminateOptions {
  /** Milliseconds. The default is `corecast.shutdown.timeout`. */
  readonly timeout?: number | undefined;
}

export interface SystemStats extends LocalStats {
  /** Undefined unless the system has joined a cluster. All else is of this member alone. */
  readonly cluster: ClusterStats | undefined;
  /** Undefined until the system has opened its store. */
  readonly persistence: PersistenceStats | undefined;
}

/** These two convert between a system and its implementation, for corecast's other packages. */
export let systemOf: (impl: ActorSystemImpl) => ActorSystem;
export let implOf: (system: unknown) => ActorSystemImpl;

/** JavaScript has no private constructors. */
const INTERNAL = Symbol('internal');

const startHooks: ((system: ActorSystem) => Promise<void>)[] = [];

/** Registers a start hook for a package that a config key turns on, since core does not import those. */
export function whenStarted(hook: (system: ActorSystem) => Promise<void>): void {
  startHooks.push(hook);
}

/** A tree of actors and the threads that run them. It keeps the process alive until it is terminated. */
export class ActorSystem implements ActorScope, AsyncDisposable {
  readonly name: string;
  readonly events: EventStream;
  readonly receptionist: Receptionist;
  /** Resolves when the system has ended, and rejects if a failure that reached the root ended it. */
  readonly whenTerminated: Promise<void>;
  readonly #impl: ActorSystemImpl;

  static {
    markClass(ActorSystem, 'ActorSystem');
    systemOf = (impl) => new ActorSystem(INTERNAL, impl);
    implOf = (system) => {
      if (system instanceof ActorSystem) return system.#impl;
      const problem = secondCopyProblem(system);
      if (problem !== undefined) throw new TypeError(`The system is an ${problem}`);
      throw new TypeError('Expected an actor system, as `await ActorSystem.start()` gives');
    };
  }

  static async start(options: SystemOptions = {}): Promise<ActorSystem> {
    const system = systemOf(await startSystem(options));
    try {
      for (const hook of startHooks) await hook(system);
    } catch (error) {
      await system.terminate();
      throw error;
    }
    return system;
  }

  private constructor(token: symbol, impl: ActorSystemImpl) {
    if (token !== INTERNAL) throw new TypeError('Start a system with `await ActorSystem.start()`');
    const { events } = impl.runtime;
    const { receptionist } = impl.scope;
    this.#impl = impl;
    this.name = impl.name;
    this.whenTerminated = impl.whenTerminated;
    this.events = {
      subscribe: (topic, listener) => events.subscribe(topic, listener as Listener),
      publish: (topic, value) => events.publish(topic, value),
    };
    this.receptionist = {
      register: (key, ref) => receptionist.register(key, ref),
      deregister: (key, ref) => receptionist.deregister(key, ref),
      find: (key) => receptionist.find(key) as Promise<never[]>,
      subscribe: (key, listener) => receptionist.subscribe(key, listener as Listener),
    };
  }

  /** The program's config over the defaults. */
  get config(): Config {
    return this.#impl.runtime.settings.config;
  }

  spawn<C extends Spawnable>(type: C, ...options: OptionsWithArgs<SpawnOptions, SpawnArgs<C>>): Ref<SpawnedBy<C>>;
  spawn(type: unknown, options?: SpawnOptions): unknown {
    return this.#impl.scope.spawn(type, options);
  }

  pool<C extends Spawnable>(type: C, ...options: OptionsWithArgs<PoolOptions, SpawnArgs<C>>): Ref<SpawnedBy<C>>;
  pool<Module>(module: string | URL, options?: PoolOptions): Ref<Module>;
  pool(type: unknown, options?: SpawnOptions): unknown {
    return this.#impl.scope.pool(type, options);
  }

  group<P>(routees: readonly Ref<P>[] | ServiceKey<P>, options?: GroupOptions): Ref<P>;
  group(routees: unknown, options?: GroupOptions): unknown {
    return this.#impl.scope.group(routees, options);
  }

  entity<E extends object>(type: new (id: string) => E, id: string): Ref<E>;
  entity(type: unknown, id: unknown): unknown {
    return this.#impl.scope.entity(type, id);
  }

  tasks<Module>(module: string | URL, options?: TasksOptions): Ref<Module>;
  tasks(module: unknown, options?: TasksOptions): unknown {
    return this.#impl.scope.tasks(module, options);
  }

  expose<P extends object>(object: P, options?: ExposeOptions): Ref<P>;
  expose(object: object, options?: ExposeOptions): unknown {
    return this.#impl.scope.expose(object, options);
  }

  ready(ref: Ref): Promise<void> {
    return this.#impl.scope.ready(ref);
  }

  resolve<P = unknown>(path: string): Promise<Ref<P> | undefined>;
  resolve(path: string): Promise<unknown> {
    return this.#impl.scope.resolve(path);
  }

  stop(ref: Ref, options?: StopOptions): Promise<void> {
    return this.#impl.scope.stop(ref, options);
  }

  /** What the threads and the actors are doing. A stuck thread holds it up for 200 ms at most, and is named. */
  async stats(): Promise<SystemStats> {
    const impl = this.#impl;
    const [local, persistence] = await Promise.all([
      impl.statsCollector.stats(),
      PersistenceStatsSource.of(impl.runtime)?.stats(),
    ]);
    return { ...local, cluster: impl.clusterStats(), persistence };
  }

  /** Adds a task to a phase of the shutdown. The tasks of one phase run together. Returns the function that removes it. */
  onShutdown(phase: ShutdownPhase, task: () => unknown): () => void {
    return this.#impl.shutdown.add(phase, task);
  }

  /** Runs the shutdown phases, lets the actors finish, stops them and ends the threads. Later calls join the first. */
  async terminate(options: TerminateOptions = {}): Promise<void> {
    checkOptions('terminate', options, ['timeout']);
    checkMilliseconds('timeout', options.timeout);
    await this.#impl.terminate(options.timeout);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.terminate();
  }
}
