import { akkaClasses } from './akka.js';
import type { Entry } from './entry.js';
import { type Choices, factor, off, oneOf, wholeNumber } from './values.js';

const SIZED = ['fork-join-executor', 'thread-pool-executor', 'affinity-pool-executor'] as const;
const STAND_INS = ['default-executor', 'virtual-thread-executor'] as const;

export type Executor = (typeof SIZED)[number];

const SIZED_EXECUTORS: Choices<Executor> = {
  names: SIZED,
  synonyms: akkaClasses({
    'dispatch.ForkJoinExecutorConfigurator': 'fork-join-executor',
    'dispatch.ThreadPoolExecutorConfigurator': 'thread-pool-executor',
    'dispatch.affinity.AffinityPoolConfigurator': 'affinity-pool-executor',
  }),
};

/** A number of threads, and where it comes from. */
export interface Sizing {
  readonly threads: number;
  readonly explanation: string;
  /** The keys it was worked out from, the decisive one first. */
  readonly inputs: readonly Entry[];
}

/** The executor of a dispatcher's own block, which may leave it to the default dispatcher's. */
export function readExecutor(own: Entry, inherited: Entry): Executor {
  const block = own.orElse(inherited);
  for (const layer of [own.written, own, inherited.written]) {
    if (layer.child('executor').exists) return namedExecutor(layer.child('executor'), block);
    const [section, ...others] = SIZED.filter((name) => layer.child(name).exists);
    if (section && others.length === 0) return section;
  }
  return namedExecutor(inherited.child('executor'), block);
}

function namedExecutor(entry: Entry, block: Entry): Executor {
  const name = oneOf(entry, { ...SIZED_EXECUTORS, names: [...SIZED, ...STAND_INS] });
  return SIZED.find((sized) => sized === name) ?? oneOf(block.child(name).child('fallback'), SIZED_EXECUTORS);
}

export function readSizing(block: Entry, executor: Executor, cores: number): Sizing {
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

  // In binary, 50 × 1.1 is a hair over 55, which must not cost a 56th thread.
  const wanted = Math.ceil(Number((cores * perCore).toPrecision(12)));
  const threads = Math.min(Math.max(wanted, min), max);
  if (threads === 0) throw minEntry.expected(`at least 1, since ${prefix}-factor is 0`);

  const steps = [`${section.name}: ceil(${cores} ${cores === 1 ? 'core' : 'cores'} × ${perCore}) = ${wanted}`];
  if (min > wanted) steps.push(`raised to ${prefix}-min = ${min}`);
  if (max < Math.max(wanted, min)) steps.push(`lowered to ${prefix}-max = ${max}`);
  const decisive = threads === wanted ? factorEntry : threads === max ? maxEntry : minEntry;
  return { threads, explanation: steps.join(', '), inputs: [decisive, factorEntry, minEntry, maxEntry] };
}
