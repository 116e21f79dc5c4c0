import {
  type Config,
  type ConfigData,
  type ConfigError,
  formatPath,
  fromData,
  fromObject,
  type Json,
  toData,
} from '@corecast/hocon';
import { type BlockCache, BlockLookup } from './block-lookup.js';
import { ConfigTree, ROOT_NAMES } from './config-tree.js';
import { type Deployment, Deployments, type Maker } from './deployment.js';
import { DEFAULT_DISPATCHER_ID, type DispatcherSettings, PARENT_DISPATCHER_ID } from './dispatcher.js';
import type { MailboxSettings } from './mailbox.js';
import {
  type GuardianStrategy,
  readGuardianStrategy,
  readSystemSettings,
  type SystemSettings,
} from './system-settings.js';

/** A config, checked and in the units that the runtime works in. `reference.conf` describes each value. */
export type Settings = SystemSettings & ConfigView;

/** What settings depend on besides the config. The main thread determines it once, so that all threads agree. */
interface Host {
  readonly cores: number;
  readonly cwd: string;
}

/** Settings in a form that survives a structured clone. It includes what has been read, so that threads start faster. */
export interface SettingsData {
  readonly user: ConfigData;
  readonly reference: ConfigData;
  readonly host: Host;
  readonly system: SystemSettings;
  readonly blocks: BlockCache;
  readonly hasDeployments: boolean;
}

/** Reads and checks the system's settings, the built-in dispatchers and the deployments. */
export function readSettings(tree: ConfigTree, host: Host): Settings {
  const system = readSystemSettings(tree, host.cwd);
  // The strategy is read on demand, but a mistake in it should fail the start.
  readGuardianStrategy(tree, host.cwd);
  return Object.assign(new ConfigView(tree, host, system), system);
}

/** Rebuilds another thread's settings, with the same sizes and indexes. Reads no file. */
export function settingsFromData(data: SettingsData): Settings {
  const tree = new ConfigTree(fromData(data.user), fromData(data.reference));
  return Object.assign(new ConfigView(tree, data.host, data.system, data), data.system);
}

/** The part of `Settings` that is looked up on demand, by id or by path. */
class ConfigView {
  readonly cores: number;
  readonly defaultDispatcher: DispatcherSettings;
  readonly hasDeployments: boolean;

  readonly #tree: ConfigTree;
  readonly #host: Host;
  readonly #system: SystemSettings;
  readonly #blocks: BlockLookup;
  #deployments: Deployments | undefined;
  #config: Config | undefined;

  constructor(tree: ConfigTree, host: Host, system: SystemSettings, alreadyRead?: SettingsData) {
    this.#tree = tree;
    this.#host = host;
    this.#system = system;
    this.cores = host.cores;
    this.#blocks = new BlockLookup(tree, { cores: host.cores, maxThreads: system.maxThreads }, alreadyRead?.blocks);
    this.hasDeployments = alreadyRead?.hasDeployments ?? this.#readDeployments().rules.length > 0;
    this.defaultDispatcher = this.dispatcher(DEFAULT_DISPATCHER_ID);
  }

  get guardianStrategy(): GuardianStrategy {
    return readGuardianStrategy(this.#tree, this.#host.cwd);
  }

  /** The user's whole config over the reference. What stands under `akka` or `pekko` is under `corecast` too. */
  get config(): Config {
    this.#config ??= mergedConfig(this.#tree);
    return this.#config;
  }

  /** Makes the error for a setting that turns out to be wrong only when it is used. */
  errorAt(section: string, key: string, problem: string, cause?: unknown): ConfigError {
    return this.#tree.section(section).child(key).error(problem, cause);
  }

  /**
   * Aliases, and every spelling of one block's path, give the same object.
   * @param parentDispatcher the dispatcher that the id `..` stands for
   */
  dispatcher(id: string, parentDispatcher = this.defaultDispatcher): DispatcherSettings {
    return id === PARENT_DISPATCHER_ID ? parentDispatcher : this.#blocks.dispatcher(id);
  }

  dispatcherAt(index: number): DispatcherSettings {
    return this.#blocks.dispatcherAt(index);
  }

  mailbox(id: string): MailboxSettings {
    return this.#blocks.mailbox(id);
  }

  /** The most specific deployment for an actor's full path, such as `/user/a/b`, or for any of several. */
  deployment(...paths: string[]): Deployment | undefined {
    return this.hasDeployments ? this.#readDeployments().find(paths) : undefined;
  }

  /**
   * The deployment of an actor that is about to be made. Throws a `ConfigError` if it does not suit that actor.
   * @param implied values that hold for the actor whatever the config says
   */
  deploymentFor(method: Maker, path: string, implied?: Deployment): Deployment | undefined {
    return this.#readDeployments().findFor(method, path, implied);
  }

  /** Every deployment in the order written, by the full path or pattern that it applies to. */
  deployments(): Map<string, Deployment> {
    return new Map(this.#readDeployments().rules.map(({ pattern, deployment }) => [pattern.path, deployment]));
  }

  toData(): SettingsData {
    return {
      user: toData(this.#tree.user),
      reference: toData(this.#tree.reference),
      host: this.#host,
      system: this.#system,
      blocks: this.#blocks.cache,
      hasDeployments: this.hasDeployments,
    };
  }

  #readDeployments(): Deployments {
    this.#deployments ??= new Deployments(this.#tree, this.#blocks);
    return this.#deployments;
  }
}

/** The tree as the one `Config` that applications read, with `akka` and `pekko` repeated under `corecast`. */
function mergedConfig({ user, reference }: ConfigTree): Config {
  const repeated = ROOT_NAMES.slice(1)
    .filter((name) => user.has(name))
    .map((name) => fromObject({ corecast: withQuotedKeys(user.getConfig(name).toJSON()) }, user.origin(name).file));
  return [...repeated, reference].reduce((config, fallback) => config.withFallback(fallback), user);
}

/** `fromObject` reads each key as a path, and Akka's have dots in them: `"java.io.Serializable" = none`. */
function withQuotedKeys(value: Json): Json {
  if (Array.isArray(value)) return value.map(withQuotedKeys);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [formatPath([key]), withQuotedKeys(field)]));
}
