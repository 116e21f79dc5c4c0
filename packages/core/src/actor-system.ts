import type { Config } from '@corecast/hocon';
import type {
  ActorScope,
  GroupOptions,
  OptionsWithArgs,
  PoolOptions,
  SpawnOptions,
  StopOptions,
  TasksOptions,
} from './actor/context.js';
import type { EventStream } from './actor/events.js';
import type { Ref } from './actor/ref.js';
import type { Receptionist, ServiceKey } from './actor/service-key.js';
import type { SpawnArgs, Spawnable, SpawnedBy } from './actor/spawnable.js';
import { markClass, secondCopyProblem } from './copies.js';
import type { SystemStats as OwnStats } from './observe/stats.js';
import { checkMilliseconds, checkOptions } from './options.js';
import type { ClusterStats } from './remote/gateway.js';
import type { Listener } from './stage/event-bus.js';
import type { Order } from './stage/spawner.js';
import { Engine, type SystemOptions } from './system/engine.js';
import type { ShutdownPhase } from './system/shutdown.js';
import { WorkerRuntime } from './threads/worker-runtime.js';

export interface TerminateOptions {
  /** Milliseconds. The default is `corecast.shutdown.timeout`. */
  readonly timeout?: number | undefined;
}

export interface SystemStats extends OwnStats {
  /** Undefined unless the system has joined a cluster. All else is of this member alone. */
  readonly cluster: ClusterStats | undefined;
}

/** For the test kit, which brings an engine of its own. */
export let systemOf: (engine: Engine) => ActorSystem;
export let engineOf: (system: unknown) => Engine;

const startHooks: ((system: ActorSystem) => Promise<void>)[] = [];

/** For the packages that a config key switches on, which core does not import. */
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
  readonly #engine: Engine;

  static {
    markClass(ActorSystem, 'ActorSystem');
    systemOf = (engine) => new ActorSystem(engine);
    engineOf = (system) => {
      if (system instanceof ActorSystem) return system.#engine;
      const problem = secondCopyProblem(system);
      if (problem !== undefined) throw new TypeError(`The system is an ${problem}`);
      throw new TypeError('Expected an actor system, as `await ActorSystem.start()` gives');
    };
  }

  static async start(options: SystemOptions = {}): Promise<ActorSystem> {
    const system = new ActorSystem(await Engine.start(options, (commons) => new WorkerRuntime(commons)));
    try {
      for (const hook of startHooks) await hook(system);
    } catch (error) {
      await system.terminate();
      throw error;
    }
    return system;
  }

  private constructor(engine: Engine) {
    if (!(engine instanceof Engine)) throw new TypeError('Start a system with `await ActorSystem.start()`');
    const { events, listings } = engine.stage;
    this.#engine = engine;
    this.name = engine.name;
    this.whenTerminated = engine.whenTerminated;
    this.events = {
      subscribe: (topic, listener) => events.subscribe(topic, listener as Listener),
      publish: (topic, value) => events.publish(topic, value),
    };
    this.receptionist = {
      register: (key, ref) => listings.register(key, ref),
      deregister: (key, ref) => listings.deregister(key, ref),
      find: (key) => listings.find(key) as Promise<never[]>,
      subscribe: (key, listener) => listings.subscribe(key, listener as Listener),
    };
  }

  /** The program's config over the defaults. */
  get config(): Config {
    return this.#engine.stage.settings.config;
  }

  spawn<C extends Spawnable>(type: C, ...options: OptionsWithArgs<SpawnOptions, SpawnArgs<C>>): Ref<SpawnedBy<C>>;
  spawn(type: unknown, order?: Order): unknown {
    return this.#engine.scope.spawn(type, order);
  }

  pool<C extends Spawnable>(type: C, ...options: OptionsWithArgs<PoolOptions, SpawnArgs<C>>): Ref<SpawnedBy<C>>;
  pool(type: unknown, order?: Order): unknown {
    return this.#engine.scope.pool(type, order);
  }

  group<P>(routees: readonly Ref<P>[] | ServiceKey<P>, options?: GroupOptions): Ref<P>;
  group(routees: unknown, options?: GroupOptions): unknown {
    return this.#engine.scope.group(routees, options);
  }

  entity<E extends object>(type: new (id: string) => E, id: string): Ref<E>;
  entity(type: unknown, id: unknown): unknown {
    return this.#engine.stage.entities.refs.of(type, id);
  }

  tasks<Module>(module: string | URL, options?: TasksOptions): Ref<Module>;
  tasks(module: unknown, options?: TasksOptions): unknown {
    return this.#engine.scope.tasks(module, options);
  }

  expose<P extends object>(object: P, options?: Pick<SpawnOptions, 'name'>): Ref<P>;
  expose(object: object, options?: Order): unknown {
    return this.#engine.scope.expose(object, options);
  }

  ready(ref: Ref): Promise<void> {
    return this.#engine.scope.ready(ref);
  }

  resolve<P = unknown>(path: string): Promise<Ref<P> | undefined>;
  resolve(path: string): Promise<unknown> {
    return this.#engine.scope.resolve(path);
  }

  stop(ref: Ref, options?: StopOptions): Promise<void> {
    return this.#engine.scope.stop(ref, options);
  }

  /** What the threads and the actors are doing. A stuck thread holds it up for 200 ms at most, and is named. */
  async stats(): Promise<SystemStats> {
    const { observatory, stage } = this.#engine;
    return { ...(await observatory.stats()), cluster: stage.gateway?.stats() };
  }

  /** Adds a task to a phase of the shutdown. The tasks of one phase run together. Returns the function that removes it. */
  onShutdown(phase: ShutdownPhase, task: () => unknown): () => void {
    return this.#engine.shutdown.add(phase, task);
  }

  /** Runs the shutdown phases, lets the actors finish, stops them and ends the threads. Later calls join the first. */
  async terminate(options: TerminateOptions = {}): Promise<void> {
    checkOptions('terminate', options, ['timeout']);
    checkMilliseconds('timeout', options.timeout);
    await this.#engine.terminate(options.timeout);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.terminate();
  }
}
