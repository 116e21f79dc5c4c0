/** Reads the settings that apply to a whole system. */

import { constants } from 'node:os';
import type { ConfigError } from '@corecast/hocon';
import type { Backoff } from '../base/backoff.js';
import { akkaClasses } from './akka.js';
import { type ClusterSettings, readCluster } from './cluster.js';
import type { ConfigTree } from './config-tree.js';
import type { Entry } from './entry.js';
import { DEFAULT_MAILBOX_ID, type MailboxSettings, plainMailbox } from './mailbox.js';
import { type InspectorSettings, type ObservationSettings, readInspector, readObservation } from './observation.js';
import { type PersistenceSettings, readPersistence } from './persistence.js';
import { quote } from './printable.js';
import { nearest } from './spelling.js';
import {
  bytes,
  type Choices,
  durationMs,
  flag,
  GiB,
  KiB,
  MiB,
  moduleUrl,
  off,
  on,
  oneOf,
  readBackoff,
  text,
  wholeNumber,
} from './values.js';

const LOG_LEVELS = ['auto', 'trace', 'debug', 'info', 'warn', 'error', 'off'] as const;
type LogLevel = (typeof LOG_LEVELS)[number];

interface WireSettings {
  readonly ringBytes: number;
  readonly overflowLimitBytes: number;
  readonly maxMessageBytes: number;
  readonly maxMessageDepth: number;
  readonly pollMs: number;
}

/** Plain data: the main thread reads and checks it, and other threads receive a copy. */
export interface SystemSettings {
  readonly maxThreads: number;
  readonly askTimeoutMs: number;
  readonly stopTimeoutMs: number;
  readonly shutdown: {
    readonly timeoutMs: number;
    readonly signals: readonly NodeJS.Signals[];
    readonly exit: boolean;
  };
  readonly serializeMessages: boolean;
  readonly logLevel: LogLevel;
  readonly logDeadLetters: number;
  readonly onUncaughtError: 'log' | 'restart-thread';
  readonly threadBackoff: Backoff;
  readonly routeeBackoff: Backoff;
  readonly streamWindow: number;
  readonly streamWindowBytes: number;
  /** The limit for each thread. Undefined if it is derived from the size of the thread's heap. */
  readonly mailboxMemoryBytes: number | undefined;
  /** Each is Infinity when off. */
  readonly entities: { readonly idleMs: number; readonly maxLive: number };
  readonly persistence: PersistenceSettings;
  readonly observation: ObservationSettings;
  readonly inspector: InspectorSettings;
  readonly cluster: ClusterSettings;
  readonly wire: WireSettings;
  /** Unbounded and first in, first out, whatever the config says. */
  readonly plainMailbox: MailboxSettings;
}

export function readSystemSettings(tree: ConfigTree, cwd: string): SystemSettings {
  const { root, actor } = tree;
  return {
    maxThreads: wholeNumber(root.child('max-threads'), { min: 1, max: 1024 }),
    askTimeoutMs: durationMs(root.child('ask-timeout'), { or: { infinite: Infinity } }),
    stopTimeoutMs: durationMs(actor.child('stop-timeout')),
    shutdown: {
      timeoutMs: durationMs(root.child('shutdown').child('timeout')),
      signals: readSignals(root.child('shutdown').child('signals')),
      exit: flag(root.child('shutdown').child('exit')),
    },
    serializeMessages: flag(actor.child('serialize-messages')),
    logLevel: readLogLevel(root.child('loglevel')),
    logDeadLetters: wholeNumber(root.child('log-dead-letters'), { min: 0, or: { ...on(Infinity), ...off(0) } }),
    onUncaughtError: oneOf(root.child('on-uncaught-error'), { names: ['log', 'restart-thread'] }),
    threadBackoff: readBackoff(root.child('thread-restart-backoff')),
    routeeBackoff: readBackoff(actor.child('routee-restart-backoff')),
    streamWindow: wholeNumber(actor.child('stream-window'), { min: 1, max: 1_000_000 }),
    streamWindowBytes: bytes(actor.child('stream-window-size'), { min: KiB }),
    mailboxMemoryBytes: bytes(actor.child('mailbox-memory'), { min: MiB, or: { auto: undefined } }),
    entities: {
      idleMs: durationMs(root.child('entities').child('passivate-after'), { or: off(Infinity) }),
      maxLive: wholeNumber(root.child('entities').child('max-live'), { min: 1, or: off(Infinity) }),
    },
    persistence: readPersistence(tree.section('persistence'), cwd),
    observation: readObservation(tree, cwd),
    inspector: readInspector(tree.section('inspector')),
    cluster: readCluster(tree.section('cluster'), cwd),
    wire: readWire(root.child('wire')),
    plainMailbox: plainMailbox(DEFAULT_MAILBOX_ID, tree),
  };
}

function readLogLevel(entry: Entry): LogLevel {
  const capitals = Object.fromEntries(LOG_LEVELS.map((level) => [level.toUpperCase(), level]));
  return oneOf<LogLevel>(entry, {
    names: LOG_LEVELS,
    synonyms: { ...capitals, ...off<LogLevel>('off'), warning: 'warn', WARNING: 'warn' },
  });
}

function readWire(block: Entry): WireSettings {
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

/** No listener can be installed for the first two, and after the others it is not safe to run JavaScript. */
const UNCATCHABLE = ['SIGKILL', 'SIGSTOP', 'SIGBUS', 'SIGFPE', 'SIGILL', 'SIGSEGV'];

function readSignals(entry: Entry): NodeJS.Signals[] {
  const expectation = 'a list of signal names, such as [SIGTERM, SIGINT]';
  if (entry.type !== 'list') throw entry.expected(expectation);
  const known = Object.keys(constants.signals).filter((name) => !UNCATCHABLE.includes(name)) as NodeJS.Signals[];
  const signals = entry
    .read((config, keys) => config.getList(keys))
    .map((name) => {
      if (typeof name !== 'string') throw entry.error(`expected ${expectation}; an item is not a name`);
      if (UNCATCHABLE.includes(name)) throw entry.error(`${name} cannot be caught`);
      const signal = known.find((candidate) => candidate === name);
      if (signal) return signal;
      const guess = nearest(name, known);
      throw entry.error(
        `unknown signal ${quote(name)}; ${guess ? `did you mean ${guess}?` : `expected ${expectation}`}`,
      );
    });
  return [...new Set(signals)];
}

type Directive = 'resume' | 'restart' | 'stop' | 'escalate';

export type GuardianStrategy =
  | { readonly directive: Directive }
  | {
      /** A file URL. */
      readonly module: string;
      readonly exportName: string;
      /** Makes the error for a module that fails to load or exports no strategy. It points at the config key. */
      fail(problem: string, cause?: unknown): ConfigError;
    };

const DIRECTIVES: Choices<Directive> = {
  names: ['resume', 'restart', 'stop', 'escalate'],
  synonyms: akkaClasses({
    'actor.DefaultSupervisorStrategy': 'restart',
    'actor.StoppingSupervisorStrategy': 'stop',
  }),
};

const MODULE_FORM = 'a module and its export, in quotes: "./file.js#exportName"';

export function readGuardianStrategy(tree: ConfigTree, cwd: string): GuardianStrategy {
  const entry = tree.actor.child('guardian-supervisor-strategy');
  const value = text(entry, `${DIRECTIVES.names.join(', ')} or ${MODULE_FORM}`);
  if (!/[#/\\]|\.[cm]?[jt]s$/.test(value)) return { directive: oneOf(entry, DIRECTIVES) };

  const [, file, exportName] = /^(.+)#([^#]+)$/.exec(value) ?? [];
  if (!file || !exportName) throw entry.expected(MODULE_FORM);
  return { module: moduleUrl(entry, file, cwd), exportName, fail: (problem, cause) => entry.error(problem, cause) };
}
