import { type ClusterSettings, readCluster } from './cluster.js';
import type { ConfigTree } from './config-tree.js';
import type { Entry } from './entry.js';
import { DEFAULT_MAILBOX_ID, type MailboxSettings, plainMailbox } from './mailbox.js';
import { type InspectorSettings, type ObservationSettings, readInspector, readObservation } from './observation.js';
import { type PersistenceSettings, readPersistence } from './persistence.js';
import { readSignals } from './signals.js';
import {
  type Backoff,
  bytes,
  durationMs,
  flag,
  GiB,
  KiB,
  MiB,
  off,
  on,
  oneOf,
  readBackoff,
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

/** The values that a system has one of. They are plain data, so only the main thread need read and check them. */
export abstract class RootValues {
  declare readonly maxThreads: number;
  declare readonly askTimeoutMs: number;
  declare readonly stopTimeoutMs: number;
  declare readonly shutdown: { readonly timeoutMs: number; readonly signals: readonly NodeJS.Signals[] };
  declare readonly serializeMessages: boolean;
  declare readonly logLevel: LogLevel;
  declare readonly logDeadLetters: number;
  declare readonly onUncaughtError: 'log' | 'restart-thread';
  declare readonly threadBackoff: Backoff;
  declare readonly routeeBackoff: Backoff;
  declare readonly streamWindow: number;
  declare readonly streamWindowBytes: number;
  /** For each thread. Undefined if it follows from the thread's heap. */
  declare readonly mailboxMemoryBytes: number | undefined;
  /** Infinity when off. */
  declare readonly entities: { readonly idleMs: number; readonly maxLive: number };
  declare readonly persistence: PersistenceSettings;
  declare readonly observation: ObservationSettings;
  declare readonly inspector: InspectorSettings;
  declare readonly cluster: ClusterSettings;
  declare readonly wire: WireSettings;
  /** Unbounded and first in, first out, whatever the config says. */
  declare readonly plainMailbox: MailboxSettings;

  constructor(values: RootValues) {
    Object.assign(this, values);
  }
}

export function readRootValues(tree: ConfigTree, cwd: string): RootValues {
  const { root, actor } = tree;
  return {
    maxThreads: wholeNumber(root.child('max-threads'), { min: 1, max: 1024 }),
    askTimeoutMs: durationMs(root.child('ask-timeout'), { or: { infinite: Infinity } }),
    stopTimeoutMs: durationMs(actor.child('stop-timeout')),
    shutdown: {
      timeoutMs: durationMs(root.child('shutdown').child('timeout')),
      signals: readSignals(root.child('shutdown').child('signals')),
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
    persistence: readPersistence(tree, cwd),
    observation: readObservation(tree, cwd),
    inspector: readInspector(tree),
    cluster: readCluster(tree, cwd),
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
