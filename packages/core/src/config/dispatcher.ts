/** Reads a dispatcher's block, and works out its number of threads from its executor. */
import type { ResourceLimits } from 'node:worker_threads';
import { akkaClasses, JVM_DISPATCHER_KEYS } from './akka.js';
import type { ConfigTree } from './config-tree.js';
import type { Entry } from './entry.js';
import { type MailboxSettings, mailboxSchema, readDispatcherMailbox } from './mailbox.js';
import { checkKeys, type Schema } from './schema.js';
import { bytes, type Choices, durationMs, factor, GiB, KiB, MiB, off, oneOf, wholeNumber } from './values.js';

export interface DispatcherSettings {
  /** `default-dispatcher`, `default-blocking-io-dispatcher`, `main`, or the config path. */
  readonly id: string;
  /** Distinct for each dispatcher, the same on every thread, and below 2^19. `main` is 0. */
  readonly index: number;
  readonly type: 'Dispatcher' | 'PinnedDispatcher' | 'CallingThreadDispatcher';
  readonly isMain: boolean;
  /** The size of the thread pool. It is 1 for `main`, and for pinned and calling-thread dispatchers. */
  readonly threads: number;
  /** How `threads` was worked out, in words. */
  readonly sizing: string;
  readonly throughput: number;
  /** Infinity when off, as are the next three. */
  readonly throughputDeadlineMs: number;
  readonly blockedThreadWarningMs: number;
  readonly maxHandlerTimeMs: number;
  /** How long a thread may have no actor before it ends. A pinned thread ends with its actor, whatever this says. */
  readonly idleTimeoutMs: number;
  readonly resourceLimits: ResourceLimits;
  /** Whether each of its threads runs in a child process of its own. */
  readonly isolation: 'thread' | 'process';
  /** The resident memory past which a process is killed. Infinity when off, and for threads. */
  readonly maxMemoryBytes: number;
  /** The scheduling priority, from -20 to 19. Undefined leaves it as it is. */
  readonly nice: number | undefined;
  readonly recycle: RecycleSettings;
  /** The mailbox of actors that name no mailbox of their own. */
  readonly mailbox: MailboxSettings;
}

/** When a thread is drained and replaced. Each limit is Infinity when off. */
export interface RecycleSettings {
  readonly afterMemoryBytes: number;
  readonly afterMessages: number;
}

/** What a dispatcher's size depends on besides its block. */
export interface ThreadBudget {
  readonly cores: number;
  readonly maxThreads: number;
}

export const MAIN_ID = 'main';
export const MAIN_INDEX = 0;
export const DEFAULT_DISPATCHER_ID = 'default-dispatcher';
/** Akka's id for the dispatcher of an actor's parent. */
export const PARENT_DISPATCHER_ID = '..';
export const BLOCKING_IO_DISPATCHER_ID = 'default-blocking-io-dispatcher';
const JOURNAL_DISPATCHER_ID = 'journal-dispatcher';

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

export function readDispatcher(own: Entry, index: number, tree: ConfigTree, budget: ThreadBudget): DispatcherSettings {
  const inherited = tree.actor.child(DEFAULT_DISPATCHER_ID);
  const block = own.withFallback(inherited);

  // These are read before the keys are checked, so that the error names an unknown JVM class and not its keys.
  const type = oneOf(block.child('type'), TYPES);
  const executor = type === 'Dispatcher' ? readExecutor(own, inherited) : undefined;
  const mailbox = readDispatcherMailbox(block, tree);
  checkKeys(own, dispatcherSchema(tree));

  const common = { id: tree.idOf(own), index, type, isMain: false, mailbox, ...readCommonKeys(block) };
  if (common.id === JOURNAL_DISPATCHER_ID) refuseIsolationAndRecycling(own, "the journal's thread");
  if (type === 'CallingThreadDispatcher') {
    refuseIsolationAndRecycling(own, "a CallingThreadDispatcher, which uses its spawner's thread,");
    return { ...common, ...withoutOwnThread(block), sizing: "no thread of its own: each actor stays on its spawner's" };
  }

  const warning = block.child('blocked-thread-warning');
  const isMeantToBlock = type === 'PinnedDispatcher' || executor === 'thread-pool-executor';
  const warns = !isMeantToBlock || tree.isSetByUser(own.child(warning.name));
  return {
    ...common,
    ...(executor ? readThreads(block, executor, tree, budget) : { threads: 1, sizing: 'one thread for each actor' }),
    blockedThreadWarningMs: warns ? durationOrOff(warning) : Infinity,
    maxHandlerTimeMs: durationOrOff(block.child('max-handler-time')),
    resourceLimits: readResourceLimits(block.child('resource-limits')),
    nice: wholeNumber(block.child('nice'), { min: -20, max: 19, or: off(undefined) }),
    ...readIsolation(own, block),
  };
}

/** `main` has no block, and takes its throughput and its mailbox from the default dispatcher. */
export function readMainDispatcher(tree: ConfigTree): DispatcherSettings {
  const block = tree.actor.child(DEFAULT_DISPATCHER_ID);
  return {
    id: MAIN_ID,
    index: MAIN_INDEX,
    type: 'Dispatcher',
    isMain: true,
    sizing: 'the thread that starts the system',
    mailbox: readDispatcherMailbox(block, tree),
    ...readCommonKeys(block),
    ...withoutOwnThread(block),
  };
}

function readCommonKeys(block: Entry) {
  const deadlineMs = durationMs(block.child('throughput-deadline-time'), { min: -Infinity, or: off(0) });
  return {
    throughput: Math.max(wholeNumber(block.child('throughput'), {}), 1),
    throughputDeadlineMs: deadlineMs > 0 ? deadlineMs : Infinity,
    idleTimeoutMs: durationOrOff(block.child('idle-timeout')),
  };
}

/** A dispatcher that runs on another's thread may neither limit nor kill that thread. */
function withoutOwnThread(block: Entry) {
  return {
    threads: 1,
    blockedThreadWarningMs: durationOrOff(block.child('blocked-thread-warning')),
    maxHandlerTimeMs: Infinity,
    resourceLimits: {},
    isolation: 'thread',
    maxMemoryBytes: Infinity,
    nice: undefined,
    recycle: { afterMemoryBytes: Infinity, afterMessages: Infinity },
  } as const;
}

function readThreads(block: Entry, executor: Executor, tree: ConfigTree, { cores, maxThreads }: ThreadBudget) {
  const { threads, explanation, inputs } = readSizing(block, executor, cores);
  if (threads <= maxThreads) return { threads, sizing: explanation };
  // A size above max-threads is an error only if the user set it. A default size is lowered.
  const chosen = inputs.find((input) => tree.isSetByUser(input));
  if (chosen) throw chosen.error(`this gives ${threads} threads (${explanation}), but max-threads is ${maxThreads}`);
  return { threads: maxThreads, sizing: `${explanation}, lowered to max-threads = ${maxThreads}` };
}

function durationOrOff(entry: Entry): number {
  return durationMs(entry, { or: off(Infinity) });
}

const ISOLATIONS: Choices<DispatcherSettings['isolation']> = { names: ['thread', 'process'] };

// A thread or a process takes much of this as soon as it starts. It also catches megabytes written without a unit.
const MIN_MEMORY = { thread: 16 * MiB, process: 96 * MiB };

function readIsolation(own: Entry, block: Entry) {
  const isolation = oneOf(block.child('isolation'), ISOLATIONS);
  if (isolation === 'process' && process.versions.deno !== undefined) {
    throw block
      .child('isolation')
      .error("isolation = process does not work on Deno, whose workers cannot reach a child's sockets");
  }
  // A dispatcher of threads does not inherit the limit from a default dispatcher of processes.
  const limit = (isolation === 'process' ? block : own).child('max-memory');
  const maxMemoryBytes = limit.exists ? sizeOrOff(limit, MIN_MEMORY.process) : Infinity;
  if (isolation === 'thread' && maxMemoryBytes < Infinity) {
    throw limit.error(
      'this needs isolation = process; for threads set it to off, and limit the heap with resource-limits',
    );
  }

  const afterMemory = block.child('recycle').child('after-memory');
  const afterMemoryBytes = sizeOrOff(afterMemory, MIN_MEMORY[isolation]);
  if (afterMemoryBytes < Infinity && afterMemoryBytes >= maxMemoryBytes) {
    throw afterMemory.expected(`less than ${limit.key}, ${limit.peek()}, at which the process is killed`);
  }
  const afterMessages = countOrOff(block.child('recycle').child('after-messages'));
  return { isolation, maxMemoryBytes, recycle: { afterMemoryBytes, afterMessages } };
}

/** Checks only the dispatcher's own block. What the default dispatcher says of these keys does not apply to it. */
function refuseIsolationAndRecycling(own: Entry, subject: string): void {
  const [isolation, recycle] = [own.child('isolation'), own.child('recycle')];
  if (isolation.exists && oneOf(isolation, ISOLATIONS) === 'process') {
    throw isolation.error(`${subject} cannot run in a child process`);
  }
  const [maxMemory, afterMemory] = [own.child('max-memory'), recycle.child('after-memory')];
  if (maxMemory.exists && sizeOrOff(maxMemory) < Infinity) throw maxMemory.error(`${subject} has no process to limit`);
  const afterMessages = recycle.child('after-messages');
  if (afterMemory.exists && sizeOrOff(afterMemory) < Infinity) throw afterMemory.error(`${subject} cannot be recycled`);
  if (afterMessages.exists && countOrOff(afterMessages) < Infinity) {
    throw afterMessages.error(`${subject} cannot be recycled`);
  }
}

function sizeOrOff(entry: Entry, min = 0): number {
  return bytes(entry, { min, or: off(Infinity) });
}

function countOrOff(entry: Entry): number {
  return wholeNumber(entry, { min: 1, or: off(Infinity) });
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

const SIZED_NAMES = ['fork-join-executor', 'thread-pool-executor', 'affinity-pool-executor'] as const;
const FALLBACK_EXECUTORS = ['default-executor', 'virtual-thread-executor'] as const;

type Executor = (typeof SIZED_NAMES)[number];

const SIZED_EXECUTORS: Choices<Executor> = {
  names: SIZED_NAMES,
  synonyms: akkaClasses({
    'dispatch.ForkJoinExecutorConfigurator': 'fork-join-executor',
    'dispatch.ThreadPoolExecutorConfigurator': 'thread-pool-executor',
    'dispatch.affinity.AffinityPoolConfigurator': 'affinity-pool-executor',
  }),
};

/** A number of threads, and where it comes from. */
interface Sizing {
  readonly threads: number;
  readonly explanation: string;
  /** The keys it was worked out from, the decisive one first. */
  readonly inputs: readonly Entry[];
}

/** The executor that a dispatcher's block chooses, or else the one that the default dispatcher chooses. */
function readExecutor(own: Entry, inherited: Entry): Executor {
  const block = own.withFallback(inherited);
  for (const layer of [own.written, own, inherited.written]) {
    if (layer.child('executor').exists) return namedExecutor(layer.child('executor'), block);
    const [section, ...others] = SIZED_NAMES.filter((name) => layer.child(name).exists);
    if (section && others.length === 0) return section;
  }
  return namedExecutor(inherited.child('executor'), block);
}

function namedExecutor(entry: Entry, block: Entry): Executor {
  const name = oneOf(entry, { ...SIZED_EXECUTORS, names: [...SIZED_NAMES, ...FALLBACK_EXECUTORS] });
  return SIZED_NAMES.find((sized) => sized === name) ?? oneOf(block.child(name).child('fallback'), SIZED_EXECUTORS);
}

function readSizing(block: Entry, executor: Executor, cores: number): Sizing {
  const section = block.child(executor);
  if (executor !== 'thread-pool-executor') return scaled(section, 'parallelism', cores);
  const fixed = section.child('fixed-pool-size');
  const threads = wholeNumber(fixed, { min: 1, or: off(undefined) });
  if (threads === undefined) return scaled(section, 'core-pool-size', cores);
  return { threads, explanation: `${executor}: fixed-pool-size = ${threads}`, inputs: [fixed] };
}

function scaled(section: Entry, prefix: string, cores: number): Sizing {
  const minEntry = section.child(`${prefix}-min`);
  const factorEntry = section.child(`${prefix}-factor`);
  const maxEntry = section.child(`${prefix}-max`);
  const min = wholeNumber(minEntry, { min: 0 });
  const perCore = factor(factorEntry);
  const max = wholeNumber(maxEntry, { min: 1 });

  // In binary, 50 × 1.1 is slightly above 55, which must not round up to 56 threads.
  const wanted = Math.ceil(Number((cores * perCore).toPrecision(12)));
  const threads = Math.min(Math.max(wanted, min), max);
  if (threads === 0) throw minEntry.expected(`at least 1, since ${prefix}-factor is 0`);

  const steps = [`${section.name}: ceil(${cores} ${cores === 1 ? 'core' : 'cores'} × ${perCore}) = ${wanted}`];
  if (min > wanted) steps.push(`raised to ${prefix}-min = ${min}`);
  if (max < Math.max(wanted, min)) steps.push(`lowered to ${prefix}-max = ${max}`);
  const decisive = threads === wanted ? factorEntry : threads === max ? maxEntry : minEntry;
  return { threads, explanation: steps.join(', '), inputs: [decisive, factorEntry, minEntry, maxEntry] };
}
