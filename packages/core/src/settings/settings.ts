import { type Config, type ConfigData, fromData, toData } from '@corecast/hocon';
import { Catalog } from './catalog.js';
import { ConfigTree } from './config-tree.js';
import { type Deployment, Deployments } from './deployments.js';
import { DEFAULT_DISPATCHER_ID, type DispatcherSettings } from './dispatcher.js';
import type { Entry } from './entry.js';
import { type GuardianStrategy, readGuardianStrategy } from './guardian-strategy.js';
import { DEFAULT_MAILBOX_ID, type MailboxSettings, plainMailbox } from './mailbox.js';
import { mergedConfig } from './merged-config.js';
import { readSignals } from './signals.js';
import { bytes, durationMs, flag, GiB, KiB, MiB, off, on, oneOf, wholeNumber } from './values.js';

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
}

const LOG_LEVELS = ['auto', 'trace', 'debug', 'info', 'warn', 'error', 'off'] as const;
type LogLevel = (typeof LOG_LEVELS)[number];

/** A config, checked and in the units that the runtime works in. `reference.conf` describes each value. */
export class Settings {
  readonly cores: number;
  readonly maxThreads: number;
  readonly askTimeoutMs: number;
  readonly stopTimeoutMs: number;
  readonly shutdown: { readonly timeoutMs: number; readonly signals: readonly NodeJS.Signals[] };
  readonly serializeMessages: boolean;
  readonly logLevel: LogLevel;
  readonly logDeadLetters: number;
  readonly onUncaughtError: 'log' | 'restart-thread';
  readonly threadBackoff: { readonly minMs: number; readonly maxMs: number };
  readonly routeeBackoff: { readonly minMs: number; readonly maxMs: number };
  readonly streamWindow: number;
  readonly guardianStrategy: GuardianStrategy;
  readonly wire: {
    readonly ringBytes: number;
    readonly overflowLimitBytes: number;
    readonly maxMessageBytes: number;
    readonly maxMessageDepth: number;
    readonly pollMs: number;
  };
  readonly defaultDispatcher: DispatcherSettings;
  /** Unbounded and first in, first out, whatever the config says. */
  readonly plainMailbox: MailboxSettings;
  readonly hasDeployments: boolean;

  readonly #tree: ConfigTree;
  readonly #host: Host;
  readonly #catalog: Catalog;
  readonly #deployments: Deployments;
  #config: Config | undefined;

  constructor(tree: ConfigTree, host: Host) {
    const { root, actor } = tree;
    this.#tree = tree;
    this.#host = host;
    this.cores = host.cores;
    this.maxThreads = wholeNumber(root.child('max-threads'), { min: 1, max: 1024 });
    this.askTimeoutMs = durationMs(root.child('ask-timeout'), { or: { infinite: Infinity } });
    this.stopTimeoutMs = durationMs(actor.child('stop-timeout'));
    this.shutdown = {
      timeoutMs: durationMs(root.child('shutdown').child('timeout')),
      signals: readSignals(root.child('shutdown').child('signals')),
    };
    this.serializeMessages = flag(actor.child('serialize-messages'));
    this.logLevel = readLogLevel(root.child('loglevel'));
    this.logDeadLetters = wholeNumber(root.child('log-dead-letters'), { min: 0, or: { ...on(Infinity), ...off(0) } });
    this.onUncaughtError = oneOf(root.child('on-uncaught-error'), { names: ['log', 'restart-thread'] });
    this.threadBackoff = readBackoff(root.child('thread-restart-backoff'));
    this.routeeBackoff = readBackoff(actor.child('routee-restart-backoff'));
    this.streamWindow = wholeNumber(actor.child('stream-window'), { min: 1, max: 1_000_000 });
    this.guardianStrategy = readGuardianStrategy(actor.child('guardian-supervisor-strategy'), host.cwd);
    this.wire = readWire(root.child('wire'));

    this.#catalog = new Catalog(tree, { cores: this.cores, maxThreads: this.maxThreads });
    this.#deployments = new Deployments(tree, this.#catalog);
    this.defaultDispatcher = this.dispatcher(DEFAULT_DISPATCHER_ID);
    this.plainMailbox = plainMailbox(DEFAULT_MAILBOX_ID, tree);
    this.hasDeployments = this.#deployments.rules.length > 0;
  }

  /** The user's whole config over the reference. What stands under `akka` or `pekko` is under `corecast` too. */
  get config(): Config {
    this.#config ??= mergedConfig(this.#tree);
    return this.#config;
  }

  /** Aliases, and every spelling of one block's path, give the same object. */
  dispatcher(id: string): DispatcherSettings {
    return this.#catalog.dispatcher(id);
  }

  dispatcherAt(index: number): DispatcherSettings {
    return this.#catalog.dispatcherAt(index);
  }

  mailbox(id: string): MailboxSettings {
    return this.#catalog.mailbox(id);
  }

  /** The most specific deployment for an actor's full path, such as `/user/a/b`. */
  deployment(path: string): Deployment | undefined {
    return this.#deployments.find(path);
  }

  /** Every deployment in the order written, by the full path or pattern that it applies to. */
  deployments(): Map<string, Deployment> {
    return new Map(this.#deployments.rules.map(({ pattern, deployment }) => [pattern.path, deployment]));
  }

  toData(): SettingsData {
    return { user: toData(this.#tree.user), reference: toData(this.#tree.reference), host: this.#host };
  }
}

/** Builds another thread's settings again, with the same sizes and indexes. Reads no file. */
export function settingsFromData({ user, reference, host }: SettingsData): Settings {
  return new Settings(new ConfigTree(fromData(user), fromData(reference)), host);
}

function readLogLevel(entry: Entry): LogLevel {
  const capitals = Object.fromEntries(LOG_LEVELS.map((level) => [level.toUpperCase(), level]));
  return oneOf<LogLevel>(entry, {
    names: LOG_LEVELS,
    synonyms: { ...capitals, ...off<LogLevel>('off'), warning: 'warn', WARNING: 'warn' },
  });
}

function readBackoff(block: Entry): Settings['threadBackoff'] {
  const [min, max] = [block.child('min'), block.child('max')];
  const [minMs, maxMs] = [durationMs(min), durationMs(max)];
  if (minMs <= maxMs) return { minMs, maxMs };
  throw max.written.exists ? max.expected(`at least min, ${minMs}ms`) : min.expected(`at most max, ${maxMs}ms`);
}

function readWire(block: Entry): Settings['wire'] {
  const ringBytes = bytes(block.child('ring-size'), { min: KiB, max: 64 * MiB });
  if (!Number.isInteger(Math.log2(ringBytes))) throw block.child('ring-size').expected('a power of two, such as 64KiB');
  return {
    ringBytes,
    overflowLimitBytes: bytes(block.child('overflow-limit'), { min: KiB }),
    maxMessageBytes: bytes(block.child('max-message-size'), { min: KiB, max: GiB }),
    maxMessageDepth: wholeNumber(block.child('max-message-depth'), { min: 1, max: 500 }),
    pollMs: durationMs(block.child('poll-time'), { min: 0, or: off(0) }),
  };
}
