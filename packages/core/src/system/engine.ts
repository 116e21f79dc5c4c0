import { createDoorbells } from '@corecast/wire';
import { ROOT } from '../actor/address.js';
import type { ThreadBlocked, ThreadEvent, ThreadLost } from '../actor/events.js';
import type { Logger } from '../actor/log.js';
import { Resource, resourceName } from '../actor/resource.js';
import type { SupervisorStrategy } from '../actor/strategy.js';
import { type ConfigSource, loadSettings } from '../config/index.js';
import { ThreadTable } from '../dispatch/thread-table.js';
import { createEntityTypes } from '../entities/entity-types.js';
import { messageOf, ThreadLostError } from '../errors.js';
import { createMeters } from '../observe/meters.js';
import { Propagation } from '../observe/propagation.js';
import { checkRecording } from '../observe/recorder.js';
import { checkOptions } from '../options.js';
import type { Commons } from '../stage/facilities.js';
import { Scope } from '../stage/scope.js';
import { Stage } from '../stage/stage.js';
import { consoleLogger } from './console-logger.js';
import { Fleet, type FleetObserver, type Member } from './fleet.js';
import { createGuardians, type Guardians, loadGuardianStrategy } from './guardians.js';
import { Observatory } from './observatory.js';
import {
  activities,
  describeSightings,
  type Exit,
  type Runtime,
  type RuntimeFactory,
  type Sighting,
} from './runtime.js';
import { Shutdown } from './shutdown.js';

export interface SystemOptions {
  /** Appears in the built-in logger's lines. */
  readonly name?: string | undefined;
  /** A HOCON file's path or URL, a `Config`, or a plain object. Left out, the file that `CORECAST_CONFIG` names, if any. */
  readonly config?: ConfigSource | undefined;
  /** Gets the records of every thread. Left out, they go to standard error. */
  readonly logger?: Logger | undefined;
  /** Pairs of a resource and the one to use in its place. */
  readonly provide?: readonly (readonly [Resource<unknown>, Resource<unknown>])[] | undefined;
}

/** A running system, as its main thread holds it. `ActorSystem` is its public face. */
export class Engine implements FleetObserver {
  readonly name: string;
  readonly stage: Stage;
  readonly guardians: Guardians;
  readonly scope: Scope;
  readonly fleet: Fleet;
  readonly shutdown: Shutdown;
  readonly observatory: Observatory;
  readonly whenTerminated: Promise<void>;
  readonly #runtime: Runtime;
  readonly #propagation: Propagation | undefined;
  readonly #onSignal = (): void => void this.terminate();
  #finish!: (termination: Promise<void>) => void;
  #termination: Promise<void> | undefined;
  #fatal: { readonly error: unknown } | undefined;

  /** @param autoCores what `cores = auto` stands for, if not this machine's cores */
  static async start(options: SystemOptions, createRuntime: RuntimeFactory, autoCores?: number): Promise<Engine> {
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
    const commons = {
      settings,
      table,
      doorbells: createDoorbells(table.slots),
      entityTypes: createEntityTypes(),
      logLevel,
      substitutes: substitutesOf(provide),
      propagation: Propagation.ifOn(settings),
    } as const;
    const runtime = createRuntime(commons);
    try {
      const strategy = await loadGuardianStrategy(settings.guardianStrategy, runtime.facilities.catalog);
      await commons.propagation?.load(runtime.facilities.catalog);
      return new Engine(name, commons, runtime, logger ?? consoleLogger(name), strategy);
    } catch (error) {
      runtime.close();
      throw error;
    }
  }

  private constructor(name: string, commons: Commons, runtime: Runtime, logger: Logger, strategy: SupervisorStrategy) {
    const fleet = new Fleet(commons, runtime, this);
    const main = { logger, reconcile: () => fleet.reconcile(), printOutput: runtime.printOutput };
    const meters = createMeters(commons.table.slots);
    const post = {
      thread: ROOT.creator,
      bulletinsBefore: 0,
      meters,
      nextBulletin: () => fleet.bulletins.shift()!,
      main,
    };
    this.name = name;
    this.#runtime = runtime;
    this.#propagation = commons.propagation;
    this.fleet = fleet;
    this.stage = new Stage(commons, post, runtime.facilities);
    this.observatory = new Observatory(this.stage, meters, runtime, fleet);
    this.guardians = createGuardians(this.stage, strategy, (error) => this.#fail(error));
    const { user } = this.guardians;
    this.scope = new Scope(this.stage, user);
    this.shutdown = new Shutdown(this.stage, fleet, user.address, () => this.#propagation?.flush(this.stage.reports));
    this.whenTerminated = new Promise((resolve) => {
      this.#finish = resolve;
    });
    // It is logged, so a program that does not look is not brought down as well.
    this.whenTerminated.catch(() => {});
    void this.stage.watches.whenStopped(user.address).then(() => this.terminate());
    for (const signal of commons.settings.shutdown.signals) process.once(signal, this.#onSignal);
  }

  terminate(timeoutMs = this.stage.settings.shutdown.timeoutMs): Promise<void> {
    if (this.#termination === undefined) {
      // A task may call this again, so the first must not run before it is recorded.
      this.#termination = Promise.resolve().then(() => this.#end(timeoutMs));
      this.#finish(this.#termination.then(() => this.#fatal && Promise.reject(this.#fatal.error)));
    }
    return this.#termination;
  }

  parting(member: Member): Promise<void> {
    return this.observatory.parting(member);
  }

  gone(member: Member, lost: boolean): void {
    this.observatory.gone(member, lost);
  }

  lost(label: ThreadEvent, { reason, cause, sightings }: Exit, message: string): void {
    const error = new ThreadLostError(message, cause === undefined ? undefined : { cause });
    this.stage.reports.log('error', cause === undefined ? { ...label } : { ...label, err: cause }, message);
    for (const { actor, method } of sightings) this.stage.monitor.lostWithThread(actor, method, error);
    this.stage.catchUp();
    this.stage.events.announce('threadLost', {
      ...label,
      reason,
      error,
      handlers: activities(sightings),
    } satisfies ThreadLost);
  }

  blocked(label: ThreadEvent, blockedMs: number, sightings: readonly Sighting[]): void {
    const event = { ...label, blockedMs, handlers: activities(sightings) } satisfies ThreadBlocked;
    this.stage.reports.log(
      'warn',
      event,
      `Thread ${label.thread} has been held for ${blockedMs} ms${describeSightings(sightings)}`,
    );
    this.stage.events.announce('threadBlocked', event);
  }

  #fail(error: unknown): void {
    this.#fatal ??= { error };
    this.stage.reports.log(
      'fatal',
      { err: error },
      `A failure has reached the root, and the system ends: ${messageOf(error)}`,
    );
  }

  async #end(timeoutMs: number): Promise<void> {
    await this.shutdown.run(timeoutMs);
    for (const signal of this.stage.settings.shutdown.signals) process.off(signal, this.#onSignal);
    this.fleet.close();
    this.stage.close();
    this.observatory.close();
    this.#propagation?.close();
    this.#runtime.close();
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
