import { ConfigError } from '@corecast/hocon';
import { type BlockKind, BlockKinds } from './block-kind.js';
import { BlockNumbers } from './block-numbers.js';
import type { ConfigTree } from './config-tree.js';
import {
  BLOCKING_IO_DISPATCHER_ID,
  DEFAULT_DISPATCHER_ID,
  type DispatcherSettings,
  MAIN_ID,
  MAIN_INDEX,
  type Machine,
  readDispatcher,
  readMainDispatcher,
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
const LONGEST_ALIAS_CHAIN = 100;
const MOST_IDS_SHOWN = 20;

/** The blocks that have been read so far. It survives a structured clone. */
export interface Readings {
  readonly dispatchersById: Map<string, DispatcherSettings>;
  readonly dispatchersByIndex: Map<number, DispatcherSettings>;
  readonly mailboxesById: Map<string, MailboxSettings>;
}

/** Finds dispatchers and mailboxes by id. A block is read and checked when it is first asked for. */
export class Catalog {
  readonly readings: Readings;
  readonly #tree: ConfigTree;
  readonly #machine: Machine;
  /** A dispatcher's index is its block's number. */
  readonly #numbers: BlockNumbers;

  /** @param readings another thread's, of the same config */
  constructor(tree: ConfigTree, machine: Machine, readings?: Readings) {
    this.readings = readings ?? { dispatchersById: new Map(), dispatchersByIndex: new Map(), mailboxesById: new Map() };
    this.#tree = tree;
    this.#machine = machine;
    this.#numbers = new BlockNumbers(tree);
    if (readings !== undefined) return;

    // Other blocks inherit from these, so a mistake in them is reported as theirs, and they cannot be aliases.
    this.#dispatcherIn(tree.actor.child(DEFAULT_DISPATCHER_ID));
    readMailbox(tree.actor.child(DEFAULT_MAILBOX_ID), tree);
    this.readings.dispatchersByIndex.set(MAIN_INDEX, readMainDispatcher(tree));
    this.dispatcher(BLOCKING_IO_DISPATCHER_ID);
  }

  /** `reference` is the key that holds the id, if it comes from the config. */
  dispatcher(id: string, reference?: Entry): DispatcherSettings {
    return cached(this.readings.dispatchersById, id, () => {
      const block = this.#resolve('dispatcher', id, reference);
      return block ? this.#dispatcherIn(block) : this.dispatcherAt(MAIN_INDEX);
    });
  }

  dispatcherAt(index: number): DispatcherSettings {
    return this.readings.dispatchersByIndex.get(index) ?? this.#dispatcherIn(this.#numbers.blockAt(index));
  }

  mailbox(id: string, reference?: Entry): MailboxSettings {
    return cached(this.readings.mailboxesById, id, () => {
      const block = this.#resolve('mailbox', id, reference);
      if (!block) return plainMailbox(BLOCKLESS_ID.mailbox, this.#tree);
      return cached(this.readings.mailboxesById, this.#tree.idOf(block), () => readMailbox(block, this.#tree));
    });
  }

  #dispatcherIn(block: Entry): DispatcherSettings {
    if (!block.isBlock) throw block.expected('a block in braces');
    const index = this.#numbers.numberOf(block);
    if (index >= INDEX_LIMIT) throw block.error(`a dispatcher must be among the first ${INDEX_LIMIT - 1} blocks`);
    return cached(this.readings.dispatchersByIndex, index, () =>
      readDispatcher(block, index, this.#tree, this.#machine),
    );
  }

  /** Follows aliases to a block, or to the id that needs none. */
  #resolve(
    kind: BlockKind,
    id: string,
    reference: Entry | undefined,
    trail: readonly string[] = [],
  ): Entry | undefined {
    if (id === MAIN_ID && kind === 'dispatcher') return undefined;
    const entry = this.#tree.find(id);
    if (!entry && id === BLOCKLESS_ID[kind]) return undefined;
    if (!entry) throw new ConfigError(`unknown ${kind} ${quote(id)}; ${this.#hint(kind, id)}`, reference?.location);
    if (entry.isBlock) return entry;

    const expectation = `a ${kind}'s block, or the id of one`;
    if (entry.type !== 'string') throw entry.expected(expectation);
    const steps = [...trail, entry.key];
    if (trail.includes(entry.key)) throw entry.error(`the aliases form a circle: ${printable(steps.join(' -> '))}`);
    if (steps.length > LONGEST_ALIAS_CHAIN) throw entry.error(`more than ${LONGEST_ALIAS_CHAIN} aliases in a row`);
    return this.#resolve(kind, text(entry, expectation), entry, steps);
  }

  #hint(kind: BlockKind, id: string): string {
    const tree = this.#tree;
    const blocks = [...new BlockKinds(tree).within([...tree.root.children(), ...tree.outsideRoot()])]
      .filter((found) => found.kind === kind)
      .map((found) => found.entry);
    const ids = [...blocks.map((block) => tree.idOf(block)), BLOCKLESS_ID[kind]];
    // A forgotten prefix is many letters away from the id, so the last part of each path is tried first.
    const names = blocks.map((block) => block.name);
    const name = nearest(id.slice(id.lastIndexOf('.') + 1), names);
    const namesakes = ids.filter((_, position) => name !== undefined && names[position] === name);
    const guess = nearest(id, namesakes) ?? namesakes[0] ?? nearest(id, ids);
    return printable(guess ? `did you mean ${guess}?` : `expected one of ${ids.slice(0, MOST_IDS_SHOWN).join(', ')}`);
  }
}

function cached<K, V>(cache: Map<K, V>, key: K, create: () => V): V {
  let value = cache.get(key);
  if (value === undefined) {
    value = create();
    cache.set(key, value);
  }
  return value;
}
