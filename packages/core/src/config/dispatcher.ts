import type { ResourceLimits } from 'node:worker_threads';
import { akkaClasses, JVM_DISPATCHER_KEYS } from './akka.js';
import type { ConfigTree } from './config-tree.js';
import type { Entry } from './entry.js';
import { type Executor, readExecutor, readSizing } from './executor.js';
import { checkKeys, type Schema } from './known-keys.js';
import { type MailboxSettings, mailboxSchema, readDispatcherMailbox } from './mailbox.js';
import { readRequiredMailbox } from './mailbox-requirement.js';
import { bytes, type Choices, durationMs, GiB, KiB, MiB, off, oneOf, wholeNumber } from './values.js';

export interface DispatcherSettings {
  /** `default-dispatcher`, `default-blocking-io-dispatcher`, `main`, or the config path. */
  readonly id: string;
  /** Distinct for each dispatcher, the same on every thread, and below 2^19. `main` is 0. */
  readonly index: number;
  readonly type: 'Dispatcher' | 'PinnedDispatcher' | 'CallingThreadDispatcher';
  readonly isMain: boolean;
  /** How many threads its actors are spread over. Where that is not the executor's to say, 1. */
  readonly threads: number;
  /** How `threads` was worked out, in words. */
  readonly sizing: string;
  readonly throughput: number;
  /** Infinity when off, as are the next two. */
  readonly throughputDeadlineMs: number;
  readonly blockedThreadWarningMs: number;
  readonly maxHandlerTimeMs: number;
  readonly resourceLimits: ResourceLimits;
  /** For its actors that name none. */
  readonly mailbox: MailboxSettings;
}

/** What a dispatcher's size depends on besides its block. */
export interface Machine {
  readonly cores: number;
  readonly maxThreads: number;
}

export const MAIN_ID = 'main';
export const MAIN_INDEX = 0;
export const DEFAULT_DISPATCHER_ID = 'default-dispatcher';
/** Akka's id for the dispatcher of an actor's parent. */
export const PARENT_DISPATCHER_ID = '..';
export const BLOCKING_IO_DISPATCHER_ID = 'default-blocking-io-dispatcher';

const TYPES: Choices<DispatcherSettings['type']> = {
  names: ['Dispatcher', 'PinnedDispatcher', 'CallingThreadDispatcher'],
  synonyms: akkaClasses({
    'dispatch.DispatcherConfigurator': 'Dispatcher',
    'dispatch.PinnedDispatcherConfigurator': 'PinnedDispatcher',
    'testkit.CallingThreadDispatcherConfigurator': 'CallingThreadDispatcher',
  }),
  unavailable: /^BalancingDispatcher$/,
};

export function dispatcherSchema(tree: ConfigTree): Schema {
  return {
    defaults: tree.defaults.child('actor').child(DEFAULT_DISPATCHER_ID),
    jvmKeys: JVM_DISPATCHER_KEYS,
    optional: mailboxSchema(tree).defaults.childNames(),
  };
}

export function readDispatcher(own: Entry, index: number, tree: ConfigTree, machine: Machine): DispatcherSettings {
  const inherited = tree.actor.child(DEFAULT_DISPATCHER_ID);
  const block = own.orElse(inherited);

  // These come before the keys: a JVM class has keys of its own, and they are not what is wrong with it.
  const type = oneOf(block.child('type'), TYPES);
  const executor = type === 'Dispatcher' ? readExecutor(own, inherited) : undefined;
  const mailbox = mailboxOf(block, tree);
  checkKeys(own, dispatcherSchema(tree));

  const common = { id: tree.idOf(own), index, type, isMain: false, mailbox, ...readTurn(block) };
  if (type === 'CallingThreadDispatcher') {
    return { ...common, ...borrowedThread(block), sizing: "no thread of its own: each actor stays on its spawner's" };
  }

  const warning = block.child('blocked-thread-warning');
  const isMeantToBlock = type === 'PinnedDispatcher' || executor === 'thread-pool-executor';
  const warns = !isMeantToBlock || tree.isChosen(own.child(warning.name));
  return {
    ...common,
    ...(executor ? readThreads(block, executor, tree, machine) : { threads: 1, sizing: 'one thread for each actor' }),
    blockedThreadWarningMs: warns ? durationOrOff(warning) : Infinity,
    maxHandlerTimeMs: durationOrOff(block.child('max-handler-time')),
    resourceLimits: readResourceLimits(block.child('resource-limits')),
  };
}

/** The thread that started the system takes turns as the default dispatcher does. */
export function readMainDispatcher(tree: ConfigTree): DispatcherSettings {
  const block = tree.actor.child(DEFAULT_DISPATCHER_ID);
  return {
    id: MAIN_ID,
    index: MAIN_INDEX,
    type: 'Dispatcher',
    isMain: true,
    sizing: 'the thread that starts the system',
    mailbox: mailboxOf(block, tree),
    ...readTurn(block),
    ...borrowedThread(block),
  };
}

function mailboxOf(block: Entry, tree: ConfigTree): MailboxSettings {
  return readRequiredMailbox(block, tree) ?? readDispatcherMailbox(block, tree);
}

function readTurn(block: Entry) {
  const deadlineMs = durationMs(block.child('throughput-deadline-time'), { min: -Infinity, or: off(0) });
  return {
    throughput: Math.max(wholeNumber(block.child('throughput'), {}), 1),
    throughputDeadlineMs: deadlineMs > 0 ? deadlineMs : Infinity,
  };
}

/** A thread that the dispatcher did not start is not its to limit or to kill. */
function borrowedThread(block: Entry) {
  return {
    threads: 1,
    blockedThreadWarningMs: durationOrOff(block.child('blocked-thread-warning')),
    maxHandlerTimeMs: Infinity,
    resourceLimits: {},
  };
}

function readThreads(block: Entry, executor: Executor, tree: ConfigTree, { cores, maxThreads }: Machine) {
  const { threads, explanation, inputs } = readSizing(block, executor, cores);
  if (threads <= maxThreads) return { threads, sizing: explanation };
  // A low max-threads contradicts only a size that the user asked for. The reference's sizes give way.
  const chosen = inputs.find((input) => tree.isChosen(input));
  if (chosen) throw chosen.error(`this gives ${threads} threads (${explanation}), but max-threads is ${maxThreads}`);
  return { threads: maxThreads, sizing: `${explanation}, lowered to max-threads = ${maxThreads}` };
}

function durationOrOff(entry: Entry): number {
  return durationMs(entry, { or: off(Infinity) });
}

// The minimums leave a worker room to start. They also catch a number of megabytes written without its unit.
const RESOURCE_LIMITS = [
  { option: 'maxOldGenerationSizeMb', key: 'max-old-generation-size', min: 16 * MiB },
  { option: 'maxYoungGenerationSizeMb', key: 'max-young-generation-size', min: MiB },
  { option: 'codeRangeSizeMb', key: 'code-range-size', min: MiB, max: 2 * GiB },
  { option: 'stackSizeMb', key: 'stack-size', min: 512 * KiB, max: 256 * MiB },
] as const;

function readResourceLimits(block: Entry): ResourceLimits {
  const limits: ResourceLimits = {};
  for (const { option, key, ...range } of RESOURCE_LIMITS) {
    const size = bytes(block.child(key), { ...range, or: off(undefined) });
    if (size !== undefined) limits[option] = size / MiB;
  }
  return limits;
}
