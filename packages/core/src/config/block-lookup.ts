import { ConfigError, formatPath } from '@corecast/hocon';
import { akkaBlocks } from './akka.js';
import { BlockClassifier, type BlockKind } from './block-classifier.js';
import { blockAt, type ConfigTree } from './config-tree.js';
import {
  BLOCKING_IO_DISPATCHER_ID,
  DEFAULT_DISPATCHER_ID,
  type DispatcherSettings,
  MAIN_ID,
  MAIN_INDEX,
  readDispatcher,
  readMainDispatcher,
  type ThreadBudget,
} from './dispatcher.js';
import type { Entry } from './entry.js';
import { DEFAULT_MAILBOX_ID, type MailboxSettings, plainMailbox, readMailbox } from './mailbox.js';
import { printable, quote } from './printable.js';
import { nearest } from './spelling.js';
import { text } from './values.js';

/** The id that needs no block, for each kind. Akka too takes `unbounded` for a mailbox's id. */
const BLOCKLESS_ID = { dispatcher: MAIN_ID, mailbox: 'unbounded' } as const;

/** The runtime packs a dispatcher's index into 19 bits. */
const INDEX_LIMIT = 2 ** 19;
const MAX_ALIAS_CHAIN = 100;
const MAX_IDS_IN_HINT = 20;

/** The blocks that have been read so far, in a form that survives a structured clone. */
export interface BlockCache {
  readonly dispatchersById: Map<string, DispatcherSettings>;
  readonly dispatchersByIndex: Map<number, DispatcherSettings>;
  readonly mailboxesById: Map<string, MailboxSettings>;
}

/** Finds dispatchers and mailboxes by id. A block is read and checked when it is first asked for. */
export class BlockLookup {
  readonly cache: BlockCache;
  readonly #tree: ConfigTree;
  readonly #budget: ThreadBudget;
  /** A dispatcher's index is its block's number. */
  readonly #numbers: BlockNumbers;

  /** @param cache the blocks that another thread has already read from the same config */
  constructor(tree: ConfigTree, budget: ThreadBudget, cache?: BlockCache) {
    this.cache = cache ?? { dispatchersById: new Map(), dispatchersByIndex: new Map(), mailboxesById: new Map() };
    this.#tree = tree;
    this.#budget = budget;
    this.#numbers = new BlockNumbers(tree);
    if (cache !== undefined) return;

    // Other blocks inherit from these, so a mistake in them is reported as theirs, and they cannot be aliases.
    this.#readDispatcher(tree.actor.child(DEFAULT_DISPATCHER_ID));
    readMailbox(tree.actor.child(DEFAULT_MAILBOX_ID), tree);
    this.cache.dispatchersByIndex.set(MAIN_INDEX, readMainDispatcher(tree));
    this.dispatcher(BLOCKING_IO_DISPATCHER_ID);
  }

  /** `reference` is the key that holds the id, if it comes from the config. */
  dispatcher(id: string, reference?: Entry): DispatcherSettings {
    return cached(this.cache.dispatchersById, id, () => {
      const block = this.#resolve('dispatcher', id, reference);
      return block ? this.#readDispatcher(block) : this.dispatcherAt(MAIN_INDEX);
    });
  }

  dispatcherAt(index: number): DispatcherSettings {
    return this.cache.dispatchersByIndex.get(index) ?? this.#readDispatcher(this.#numbers.blockAt(index));
  }

  mailbox(id: string, reference?: Entry): MailboxSettings {
    return cached(this.cache.mailboxesById, id, () => {
      const block = this.#resolve('mailbox', id, reference);
      if (!block) return plainMailbox(BLOCKLESS_ID.mailbox, this.#tree);
      return cached(this.cache.mailboxesById, this.#tree.idOf(block), () => readMailbox(block, this.#tree));
    });
  }

  #readDispatcher(block: Entry): DispatcherSettings {
    if (!block.isBlock) throw block.expected('a block in braces');
    const index = this.#numbers.numberOf(block);
    if (index >= INDEX_LIMIT) throw block.error(`a dispatcher must be among the first ${INDEX_LIMIT - 1} blocks`);
    return cached(this.cache.dispatchersByIndex, index, () => readDispatcher(block, index, this.#tree, this.#budget));
  }

  /** Follows aliases to a block. Returns undefined for the id that needs no block. */
  #resolve(
    kind: BlockKind,
    id: string,
    reference: Entry | undefined,
    aliasesFollowed: readonly string[] = [],
  ): Entry | undefined {
    if (id === MAIN_ID && kind === 'dispatcher') return undefined;
    const entry = this.#tree.find(id);
    if (!entry && id === BLOCKLESS_ID[kind]) return undefined;
    if (!entry)
      throw new ConfigError(`unknown ${kind} ${quote(id)}; ${this.#suggestion(kind, id)}`, reference?.location);
    if (entry.isBlock) return entry;

    const expectation = `a ${kind}'s block, or the id of one`;
    if (entry.type !== 'string') throw entry.expected(expectation);
    const steps = [...aliasesFollowed, entry.key];
    if (aliasesFollowed.includes(entry.key))
      throw entry.error(`the aliases form a circle: ${printable(steps.join(' -> '))}`);
    if (steps.length > MAX_ALIAS_CHAIN) throw entry.error(`more than ${MAX_ALIAS_CHAIN} aliases in a row`);
    return this.#resolve(kind, text(entry, expectation), entry, steps);
  }

  #suggestion(kind: BlockKind, id: string): string {
    const tree = this.#tree;
    const blocks = [...new BlockClassifier(tree).findWithin([...tree.root.children(), ...tree.outsideRoot()])]
      .filter((found) => found.kind === kind)
      .map((found) => found.entry);
    const ids = [...blocks.map((block) => tree.idOf(block)), BLOCKLESS_ID[kind]];
    // A forgotten prefix is many letters away from the id, so the last part of each path is tried first.
    const names = blocks.map((block) => block.name);
    const name = nearest(id.slice(id.lastIndexOf('.') + 1), names);
    const idsWithName = ids.filter((_, position) => name !== undefined && names[position] === name);
    const guess = nearest(id, idsWithName) ?? idsWithName[0] ?? nearest(id, ids);
    if (guess && !sharesOnlySuffix(id, guess, `-${kind}`)) return printable(`did you mean ${guess}?`);
    return printable(`expected one of ${ids.slice(0, MAX_IDS_IN_HINT).join(', ')}`);
  }
}

/** Most ids end alike, which does not make `isolated-dispatcher` a typo for `default-dispatcher`. */
function sharesOnlySuffix(id: string, guess: string, suffix: string): boolean {
  if (!id.endsWith(suffix) || !guess.endsWith(suffix)) return false;
  const stem = (path: string) => path.slice(path.lastIndexOf('.') + 1, -suffix.length);
  return nearest(stem(id), [stem(guess)]) === undefined;
}

function cached<K, V>(cache: Map<K, V>, key: K, create: () => V): V {
  let value = cache.get(key);
  if (value === undefined) {
    value = create();
    cache.set(key, value);
  }
  return value;
}

/**
 * Numbers a config's blocks from 1, in the order of a walk, so that all threads agree on a number without communicating.
 * The walk is lazy, so it seldom visits all of an application's own sections.
 */
class BlockNumbers {
  readonly #walk: Iterator<Entry, void>;
  readonly #blocks: Entry[] = [];
  readonly #numbers = new Map<string, number>();

  constructor(tree: ConfigTree) {
    this.#walk = blocksOf(tree);
  }

  numberOf(block: Entry): number {
    const path = formatPath(block.path);
    while (!this.#numbers.has(path)) this.#step();
    return this.#numbers.get(path)!;
  }

  blockAt(number: number): Entry {
    while (this.#blocks[number - 1] === undefined) this.#step();
    return blockAt(this.#blocks[number - 1]!, [])!;
  }

  #step(): void {
    const next = this.#walk.next();
    if (next.done) throw new RangeError('The config has no such block');
    const path = formatPath(next.value.path);
    if (this.#numbers.has(path)) return;
    this.#blocks.push(next.value);
    this.#numbers.set(path, this.#blocks.length);
  }
}

function* blocksOf(tree: ConfigTree): Generator<Entry, void> {
  for (const section of [tree.root, ...tree.outsideRoot()]) {
    if (section.isBlock) yield section;
    for (const entry of section.descendants()) if (entry.isBlock) yield entry;
  }
  yield* akkaBlocks();
}
