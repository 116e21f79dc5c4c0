import { type Config, type ConfigData, type ConfigError, fromData, toData } from '@corecast/hocon';
import { Catalog, type Readings } from './catalog.js';
import { ConfigTree } from './config-tree.js';
import type { Deployment } from './deployment.js';
import type { Maker } from './deployment-use.js';
import { Deployments } from './deployments.js';
import { DEFAULT_DISPATCHER_ID, type DispatcherSettings, PARENT_DISPATCHER_ID } from './dispatcher.js';
import { type GuardianStrategy, readGuardianStrategy } from './guardian-strategy.js';
import { laterKey } from './later-keys.js';
import type { MailboxSettings } from './mailbox.js';
import { mergedConfig } from './merged-config.js';
import { RootValues, readRootValues } from './root-values.js';

/** What settings depend on besides the config. It is found out once, so that all threads agree. */
export interface Host {
  readonly cores: number;
  readonly cwd: string;
}

/** Settings in a form that survives a structured clone. */
export interface SettingsData {
  readonly user: ConfigData;
  readonly reference: ConfigData;
  readonly host: Host;
  readonly checked: Checked;
}

interface Checked {
  readonly values: RootValues;
  readonly readings: Readings;
  readonly hasDeployments: boolean;
}

/** A config, checked and in the units that the runtime works in. `reference.conf` describes each value. */
export class Settings extends RootValues {
  readonly cores: number;
  readonly defaultDispatcher: DispatcherSettings;
  readonly hasDeployments: boolean;

  readonly #tree: ConfigTree;
  readonly #host: Host;
  readonly #values: RootValues;
  readonly #catalog: Catalog;
  #deployments: Deployments | undefined;
  #config: Config | undefined;

  /** @param checked what another thread has made of the same config. Reading it again would slow each thread's start */
  constructor(tree: ConfigTree, host: Host, checked?: Checked) {
    const values = checked?.values ?? readRootValues(tree, host.cwd);
    super(values);
    this.#tree = tree;
    this.#host = host;
    this.#values = values;
    this.cores = host.cores;
    // Read for its errors.
    if (checked === undefined) void this.guardianStrategy;
    this.#catalog = new Catalog(tree, { cores: this.cores, maxThreads: this.maxThreads }, checked?.readings);
    this.hasDeployments = checked?.hasDeployments ?? this.#deployed.rules.length > 0;
    this.defaultDispatcher = this.dispatcher(DEFAULT_DISPATCHER_ID);
  }

  get guardianStrategy(): GuardianStrategy {
    return readGuardianStrategy(this.#tree.actor.child('guardian-supervisor-strategy'), this.#host.cwd);
  }

  /** The user's whole config over the reference. What stands under `akka` or `pekko` is under `corecast` too. */
  get config(): Config {
    this.#config ??= mergedConfig(this.#tree);
    return this.#config;
  }

  /** For a setting that proves wrong only when it is used. */
  errorAt(section: string, key: string, problem: string, cause?: unknown): ConfigError {
    return laterKey(this.#tree, section).child(key).error(problem, cause);
  }

  /**
   * Aliases, and every spelling of one block's path, give the same object.
   * @param parents what `..` stands for
   */
  dispatcher(id: string, parents = this.defaultDispatcher): DispatcherSettings {
    return id === PARENT_DISPATCHER_ID ? parents : this.#catalog.dispatcher(id);
  }

  dispatcherAt(index: number): DispatcherSettings {
    return this.#catalog.dispatcherAt(index);
  }

  mailbox(id: string): MailboxSettings {
    return this.#catalog.mailbox(id);
  }

  /** The most specific deployment for an actor's full path, such as `/user/a/b`, or for any of several. */
  deployment(...paths: string[]): Deployment | undefined {
    return this.hasDeployments ? this.#deployed.find(paths) : undefined;
  }

  /**
   * The deployment of an actor that is about to be made. Throws a `ConfigError` if it does not suit that actor.
   * @param given what is true of the actor whatever the config says
   */
  deploymentFor(maker: Maker, path: string, given?: Deployment): Deployment | undefined {
    return this.#deployed.findFor(maker, path, given);
  }

  /** Every deployment in the order written, by the full path or pattern that it applies to. */
  deployments(): Map<string, Deployment> {
    return new Map(this.#deployed.rules.map(({ pattern, deployment }) => [pattern.path, deployment]));
  }

  toData(): SettingsData {
    const checked = { values: this.#values, readings: this.#catalog.readings, hasDeployments: this.hasDeployments };
    return { user: toData(this.#tree.user), reference: toData(this.#tree.reference), host: this.#host, checked };
  }

  get #deployed(): Deployments {
    this.#deployments ??= new Deployments(this.#tree, this.#catalog);
    return this.#deployments;
  }
}

/** Builds another thread's settings again, with the same sizes and indexes. Reads no file. */
export function settingsFromData({ user, reference, host, checked }: SettingsData): Settings {
  return new Settings(new ConfigTree(fromData(user), fromData(reference)), host, checked);
}
