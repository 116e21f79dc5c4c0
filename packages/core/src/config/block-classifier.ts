import type { ConfigTree } from './config-tree.js';
import { dispatcherSchema, MAIN_ID } from './dispatcher.js';
import type { Entry } from './entry.js';
import { mailboxSchema } from './mailbox.js';
import { keysIn, type Schema } from './schema.js';
import { isMisspelling } from './spelling.js';

export type BlockKind = 'dispatcher' | 'mailbox';

const DISPATCHER_TYPE = /^((Pinned|CallingThread|Balancing)?Dispatcher|[\w.]+Dispatcher\w*Configurator)$/;
const EXECUTOR = /^(fork-join|thread-pool|affinity-pool|virtual-thread|default)-executor$/;
/** Dispatcher keys that are also common in an application's own blocks. */
const GENERIC_KEYS = ['type', 'executor', 'shutdown-timeout', 'resource-limits'];

/**
 * Nothing marks a block as a dispatcher or a mailbox until something uses it. To list them, and to tell them from
 * mistakes under the root, they are recognised by what they hold. A block that is not recognised can still be used.
 */
export class BlockClassifier {
  readonly #tree: ConfigTree;
  readonly #dispatcherKeys: readonly string[];
  readonly #mailboxKeys: readonly string[];

  constructor(tree: ConfigTree) {
    this.#tree = tree;
    this.#dispatcherKeys = allKeys(dispatcherSchema(tree));
    this.#mailboxKeys = allKeys(mailboxSchema(tree));
  }

  kindOf(entry: Entry): BlockKind | 'alias' | undefined {
    if (!entry.isBlock) return this.#isAlias(entry) ? 'alias' : undefined;
    const names = entry.childNames();
    const valueMatches = (name: string, pattern: RegExp) => pattern.test(entry.child(name).peek() ?? '');
    if (valueMatches('type', DISPATCHER_TYPE) || valueMatches('executor', EXECUTOR)) return 'dispatcher';
    if (names.some((name) => EXECUTOR.test(name)) || valueMatches('isolation', /^process$/)) return 'dispatcher';

    // Without any of those, two of these three weaker signs are needed.
    const dispatcherKeys = names.filter((name) => resembles(name, this.#dispatcherKeys));
    const isNamedDispatcher = /dispatcher$/i.test(entry.name);
    const hasOnlyDispatcherKeys = dispatcherKeys.length === names.length;
    const hasDistinctiveKey = dispatcherKeys.some(
      (name) => !GENERIC_KEYS.includes(name) && !resembles(name, this.#mailboxKeys),
    );
    if ([isNamedDispatcher, hasOnlyDispatcherKeys, hasDistinctiveKey].filter(Boolean).length >= 2) return 'dispatcher';

    const hasOnlyMailboxKeys = names.length > 0 && names.every((name) => resembles(name, this.#mailboxKeys));
    return hasOnlyMailboxKeys || names.includes('mailbox-type') ? 'mailbox' : undefined;
  }

  /** The dispatchers, mailboxes and aliases among `entries` and inside them. */
  *findWithin(entries: readonly Entry[]): Generator<{ entry: Entry; kind: BlockKind | 'alias' }> {
    for (const entry of entries) {
      const kind = this.kindOf(entry);
      if (kind) yield { entry, kind };
      else if (entry.isBlock) yield* this.findWithin(entry.children());
    }
  }

  #isAlias(entry: Entry): boolean {
    if (entry.type !== 'string') return false;
    const id = entry.peek()!;
    const target = this.#tree.find(id);
    return (
      id === MAIN_ID || target?.type === 'string' || (target?.isBlock === true && this.kindOf(target) !== undefined)
    );
  }
}

function allKeys(schema: Schema): string[] {
  const { known, jvm } = keysIn(schema, []);
  return [...known, ...jvm];
}

function resembles(name: string, keys: readonly string[]): boolean {
  return keys.some((key) => name === key || isMisspelling(name, key));
}
