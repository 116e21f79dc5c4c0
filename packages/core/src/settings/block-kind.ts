// Nothing marks a block as a dispatcher or a mailbox until something uses it. To list them, and to tell them from
// mistakes under the root, they are recognised by what they hold.

import type { ConfigTree } from './config-tree.js';
import { dispatcherSchema } from './dispatcher.js';
import type { Entry } from './entry.js';
import { keysIn } from './known-keys.js';
import { mailboxSchema } from './mailbox.js';
import { isMisspelling } from './spelling.js';

export type BlockKind = 'dispatcher' | 'mailbox';

const DISPATCHER_TYPE = /^((Pinned|CallingThread|Balancing)?Dispatcher|[\w.]+Dispatcher\w*Configurator)$/;
const EXECUTOR = /^(fork-join|thread-pool|affinity-pool|virtual-thread|default)-executor$/;
/** Keys that many an application's own block has too. */
const COMMONPLACE = ['type', 'executor', 'shutdown-timeout', 'resource-limits'];

export function kindOf(entry: Entry, tree: ConfigTree): BlockKind | undefined {
  if (!entry.isBlock) return undefined;
  const names = entry.childNames();
  const says = (name: string, pattern: RegExp) => pattern.test(entry.child(name).peek() ?? '');
  if (says('type', DISPATCHER_TYPE) || says('executor', EXECUTOR)) return 'dispatcher';
  if (names.some((name) => EXECUTOR.test(name))) return 'dispatcher';

  const { mailboxKeys, dispatcherKeys } = vocabulary(tree);
  const telling = names.filter((name) => !COMMONPLACE.includes(name));
  const isNamedSo = /dispatcher$/i.test(entry.name);
  if (telling.some((name) => resembles(name, dispatcherKeys) && !resembles(name, mailboxKeys))) {
    if (isNamedSo || names.every((name) => resembles(name, dispatcherKeys))) return 'dispatcher';
  }
  if (isNamedSo && names.every((name) => resembles(name, dispatcherKeys))) return 'dispatcher';
  return names.some((name) => resembles(name, mailboxKeys)) ? 'mailbox' : undefined;
}

/** The dispatcher and mailbox blocks in `entry`, itself included. */
export function* blocksIn(entry: Entry, tree: ConfigTree): Generator<{ block: Entry; kind: BlockKind }> {
  const kind = kindOf(entry, tree);
  if (kind) yield { block: entry, kind };
  else if (entry.isBlock) for (const child of entry.children()) yield* blocksIn(child, tree);
}

function vocabulary(tree: ConfigTree): { mailboxKeys: string[]; dispatcherKeys: string[] } {
  const mailbox = keysIn(mailboxSchema(tree), []);
  const dispatcher = keysIn(dispatcherSchema(tree), []);
  return { mailboxKeys: [...mailbox.real, ...mailbox.jvm], dispatcherKeys: [...dispatcher.real, ...dispatcher.jvm] };
}

function resembles(name: string, keys: readonly string[]): boolean {
  return keys.some((key) => name === key || isMisspelling(name, key));
}
