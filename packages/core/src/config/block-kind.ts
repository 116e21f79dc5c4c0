import type { ConfigTree } from './config-tree.js';
import { dispatcherSchema, MAIN_ID } from './dispatcher.js';
import type { Entry } from './entry.js';
import { keysIn, type Schema } from './known-keys.js';
import { mailboxSchema } from './mailbox.js';
import { isMisspelling } from './spelling.js';

export type BlockKind = 'dispatcher' | 'mailbox';

const DISPATCHER_TYPE = /^((Pinned|CallingThread|Balancing)?Dispatcher|[\w.]+Dispatcher\w*Configurator)$/;
const EXECUTOR = /^(fork-join|thread-pool|affinity-pool|virtual-thread|default)-executor$/;
/** Keys of a dispatcher that many an application's own block has too. */
const COMMONPLACE = ['type', 'executor', 'shutdown-timeout', 'resource-limits'];

/**
 * Nothing marks a block as a dispatcher or a mailbox until something uses it. To list them, and to tell them from
 * mistakes under the root, they are recognised by what they hold. A block that is not recognised can still be used.
 */
export class BlockKinds {
  readonly #tree: ConfigTree;
  readonly #dispatcherKeys: readonly string[];
  readonly #mailboxKeys: readonly string[];

  constructor(tree: ConfigTree) {
    this.#tree = tree;
    this.#dispatcherKeys = allKeys(dispatcherSchema(tree));
    this.#mailboxKeys = allKeys(mailboxSchema(tree));
  }

  of(entry: Entry): BlockKind | 'alias' | undefined {
    if (!entry.isBlock) return this.#isAlias(entry) ? 'alias' : undefined;
    // A block under the root may have the name of a later section, whose defaults are no part of it.
    const names = (entry.path.length === 2 && entry.written.exists ? entry.written : entry).childNames();
    const says = (name: string, pattern: RegExp) => pattern.test(entry.child(name).peek() ?? '');
    if (says('type', DISPATCHER_TYPE) || says('executor', EXECUTOR)) return 'dispatcher';
    if (names.some((name) => EXECUTOR.test(name))) return 'dispatcher';

    // Short of such a sure sign, it takes two of three weaker ones.
    const own = names.filter((name) => resembles(name, this.#dispatcherKeys));
    const isNamedSo = /dispatcher$/i.test(entry.name);
    const hasNoOtherKey = own.length === names.length;
    const hasTellingKey = own.some((name) => !COMMONPLACE.includes(name) && !resembles(name, this.#mailboxKeys));
    if ([isNamedSo, hasNoOtherKey, hasTellingKey].filter(Boolean).length >= 2) return 'dispatcher';

    const hasOnlyMailboxKeys = names.length > 0 && names.every((name) => resembles(name, this.#mailboxKeys));
    return hasOnlyMailboxKeys || names.includes('mailbox-type') ? 'mailbox' : undefined;
  }

  /** The dispatchers, mailboxes and aliases among `entries` and inside them. */
  *within(entries: readonly Entry[]): Generator<{ entry: Entry; kind: BlockKind | 'alias' }> {
    for (const entry of entries) {
      const kind = this.of(entry);
      if (kind) yield { entry, kind };
      else if (entry.isBlock) yield* this.within(entry.children());
    }
  }

  #isAlias(entry: Entry): boolean {
    if (entry.type !== 'string') return false;
    const id = entry.peek()!;
    const target = this.#tree.find(id);
    return id === MAIN_ID || target?.type === 'string' || (target?.isBlock === true && this.of(target) !== undefined);
  }
}

function allKeys(schema: Schema): string[] {
  const { real, jvm } = keysIn(schema, []);
  return [...real, ...jvm];
}

function resembles(name: string, keys: readonly string[]): boolean {
  return keys.some((key) => name === key || isMisspelling(name, key));
}
