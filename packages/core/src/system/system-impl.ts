import { createDoorbells } from '@corecast/wire';
import type { ThreadBlocked, ThreadEvent, ThreadLost } from '../api/events.js';
import type { Logger } from '../api/log.js';
import { Resource, resourceName } from '../api/resource.js';
import type { SupervisorStrategy } from '../api/strategy.js';
import { messageOf, ThreadLostError } from '../base/errors.js';
import { checkOptions } from '../base/options.js';
import type { ConfigOption } from '../config/config-object.js';
import { loadSettings } from '../config/index.js';
import { ThreadTable } from '../dispatch/thread-table.js';
import type { ClusterStats } from '../extensions/remoting/api.js';
import { Remoting } from '../extensions/remoting/remoting.js';
import { createMeters } from '../extensions/telemetry/meters.js';
import { Propagation } from '../extensions/telemetry/propagation.js';
import { checkRecording } from '../extensions/telemetry/recorder.js';
import { Telemetry } from '../extensions/telemetry/telemetry.js';
import { ROOT } from '../protocol/address.js';
import type { ThreadRuntime } from '../runtime/thread-runtime.js';
import { consoleLogger } from './console-logger.js';
import {
  activities,
  describeHandlers,
  type Environment,
  type EnvironmentFactory,
  type Exit,
  type RunningHandler,
} from './environment.js';
import { createExtensionBuffers, createThreadRuntime, type SystemState } from './extensions.js';
import { createGuardians, type Guardians, loadGuardianStrategy } from './guardians.js';
import { Scope } from './scope.js';
import { Shutdown } from './shutdown.js';
import { StatsCollector } from './stats-collector.js';
import type { ThreadMonitor } from './thread-monitor.js';
import { type ThreadListener, ThreadSupervisor } from './thread-supervisor.js';

export interface SystemOptions {
  /** Appears in the built-in logger's lines. */
  readonly name?: string | undefined;
  /** A HOCON file's path or URL, a `Config`, or a plain object. The default is the file that `CORECAST_CONFIG` names, if any. */
  readonly config?: ConfigOption | undefined;
  /** Gets the records of every thread. By default they go to standard error. */
  readonly logger?: Logger | undefined;
  /** Pairs of a resource and the one to use in its place. */
  readonly provide?: readonly (readonly [Resource<unknown>, Resource<unknown>])[] | undefined;
}

/** The parts of a running system that live on its main thread. `ActorSystem` is the public API over them. */
export class ActorSystemImpl implements ThreadListener {
  readonly name: string;
  readonly runtime: ThreadRuntime;
  readonly guardians: Guardians;
  readonly scope: Scope;
  readonly threadSupervisor: ThreadSupervisor;
  readonly shutdown: Shutdown;
  readonly statsCollector: StatsCollector;
  readonly whenTerminated: Promise<void>;
  readonly #environment: Environment;
  readonly #propagation: Propagation | undefined;
  #resolveTerminated!: (termination: Promise<void>) => void;
  #termination: Promise<void> | undefined;
  #fatal: { readonly error: unknown } | undefined;

  /** @param autoCores what `cores = auto` stands for, if not this machine's cores */
  static async start(
    options: SystemOptions,
    createEnvironment: EnvironmentFactory,
    autoCores?: number,
  ): Promise<ActorSystemImpl> {
    checkOptions('start', options, ['name', 'config', 'logger', 'provide']);
    const { name = 'corecast', config, logger, provide = [] } = options;
    if (logger !== undefined) checkLogger(logger);
    let settings = loadSettings(config);
    if (autoCores !== undefined && settings.config.getString('corecast.cores') === 'auto') {
      settings = loadSettings(config, { cores: autoCores });
    }
    checkRecording(settings);
    const table = new ThreadTable(settings.maxThreads);
    const logLevel = settings.logLevel !== 'auto' ? settings.logLevel : logger === undefined ? 'info' : 'trace';
    const shared = {
      settings,
      table,
      doorbells: createDoorbells(table.slots),
      buffers: createExtensionBuffers(),
      logLevel,
      substitutes: substitutesOf(provide),
      propagation: Propagation.ifOn(settings),
    } as const;
    const environment = createEnvironment(shared);
    try {
      const strategy = await loadGuardianStrategy(settings.guardianStrategy, environment.platform.loader);
      await shared.propagation?.load(environment.platform.loader);
      return new ActorSystemImpl(name, shared, environment, logger ?? consoleLogger(name), strategy);
    } catch (error) {
      environment.close();
      throw error;
    }
  }

  private constructor(
    name: string,
    shared: SystemState,
    environment: Environment,
    logger: Logger,
    strategy: SupervisorStrategy,
  ) {
    const threadSupervisor = new ThreadSupervisor(shared, environment, this);
    const main = { logger, reconcile: () => threadSupervisor.reconcile(), printOutput: environment.printOutput };
    const meters = createMeters(shared.table.slots);
    const init = {
      thread: ROOT.creator,
      topologyVersion: 0,
      meters,
      nextTopologyEvent: () => threadSupervisor.topologyEvents.shift()!,
      main,
    };
    this.name = name;
    this.#environment = environment;
    this.#propagation = shared.propagation;
    this.threadSupervisor = threadSupervisor;
    this.runtime = createThreadRuntime(shared, init, environment.platform);
    this.statsCollector = new StatsCollector(this.runtime, meters, environment, threadSupervisor);
    this.guardians = createGuardians(this.runtime, strategy, (error) => this.#onFatal(error));
    const { user } = this.guardians;
    this.scope = new Scope(this.runtime, user);
    this.shutdown = new Shutdown(this.runtime, threadSupervisor, user.address, () =>
      this.#propagation?.flush(this.runtime.reporter),
    );
    this.whenTerminated = new Promise((resolve) => {
      this.#resolveTerminated = resolve;
    });
    // A fatal error is logged, so it need not also be an unhandled rejection in a program that ignores this promise.
    this.whenTerminated.catch(() => {});
    void this.runtime.watches.whenStopped(user.address).then(() => this.terminate());
    for (const signal of shared.settings.shutdown.signals) process.once(signal, this.#onSignal);
  }

  terminate(timeoutMs = this.runtime.settings.shutdown.timeoutMs): Promise<void> {
    if (this.#termination === undefined) {
      // A shutdown task may call this again, so no task may run before `#termination` is set.
      this.#termination = Promise.resolve().then(() => this.#shutDown(timeoutMs));
      this.#resolveTerminated(this.#termination.then(() => this.#fatal && Promise.reject(this.#fatal.error)));
    }
    return this.#termination;
  }

  clusterStats(): ClusterStats | undefined {
    return this.runtime.extensions.get(Remoting).gateway?.stats();
  }

  threadExited(monitor: ThreadMonitor, lost: boolean): void {
    this.statsCollector.totals.addExited(monitor, lost);
  }

  threadLost(label: ThreadEvent, { reason, cause, status, runningHandlers }: Exit, message: string): void {
    const error = new ThreadLostError(message, cause === undefined ? status : { ...status, cause });
    this.runtime.reporter.log('error', cause === undefined ? { ...label } : { ...label, err: cause }, message);
    const telemetry = this.runtime.extensions.get(Telemetry);
    for (const { id, actor: path, method } of runningHandlers) telemetry.lostWithThread({ id, path }, method, error);
    this.runtime.peers.catchUp();
    this.runtime.events.announce('threadLost', {
      ...label,
      reason,
      error,
      handlers: activities(runningHandlers),
    } satisfies ThreadLost);
  }

  threadBlocked(label: ThreadEvent, blockedMs: number, runningHandlers: readonly RunningHandler[]): void {
    const event = { ...label, blockedMs, handlers: activities(runningHandlers) } satisfies ThreadBlocked;
    const message = `Thread ${label.thread} has been blocked for ${blockedMs} ms${describeHandlers(runningHandlers)}`;
    this.runtime.reporter.log('warn', event, message);
    this.runtime.events.announce('threadBlocked', event);
  }

  readonly #onSignal = (signal: NodeJS.Signals): void => {
    const { reporter, settings } = this.runtime;
    const { exit, timeoutMs } = settings.shutdown;
    void this.terminate();
    if (exit)
      this.#environment.exitAfter?.(signal, timeoutMs, (message) => reporter.write('warn', { signal }, message));
  };

  #onFatal(error: unknown): void {
    this.#fatal ??= { error };
    const message = `A failure has reached the root, and the system ends: ${messageOf(error)}`;
    this.runtime.reporter.log('fatal', { err: error }, message);
  }

  async #shutDown(timeoutMs: number): Promise<void> {
    await this.shutdown.run(timeoutMs);
    for (const signal of this.runtime.settings.shutdown.signals) process.off(signal, this.#onSignal);
    this.threadSupervisor.close();
    this.runtime.close();
    this.statsCollector.close();
    this.#propagation?.close();
    this.#environment.close();
  }
}

function checkLogger(logger: Logger): void {
  const missing = (['debug', 'info', 'warn', 'error'] as const).filter(
    (level) => typeof logger?.[level] !== 'function',
  );
  if (missing.length > 0)
    throw new TypeError(`A logger needs pino's level methods, and this one lacks ${missing.join(', ')}`);
}

function substitutesOf(provide: NonNullable<SystemOptions['provide']>): Map<string, Resource<unknown>> {
  const isPair = (pair: unknown): boolean =>
    Array.isArray(pair) && pair[0] instanceof Resource && pair[1] instanceof Resource;
  if (Array.isArray(provide) && provide.every(isPair))
    return new Map(provide.map(([from, to]) => [resourceName(from), to]));
  throw new TypeError('provide takes pairs of resources, as in [[database, testDatabase]]');
}
