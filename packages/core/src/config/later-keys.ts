/**
 * Keys that came after the first release. A config may have used their names already, for a dispatcher or a mailbox of
 * its own, or under `akka` for a library's section. Such a namesake keeps its meaning.
 */
import { BlockKinds } from './block-kind.js';
import { type ConfigTree, ROOT_NAMES } from './config-tree.js';
import type { Entry } from './entry.js';
import { flag } from './values.js';

export const LATER_KEYS = [
  'context-propagation',
  'hop-limit',
  'log-messages',
  'tracing',
  'recording',
  'inspector',
  'cluster',
];

/** @param entry as written directly under one name of the root */
export function isNamesake(entry: Entry, tree: ConfigTree): boolean {
  if (!LATER_KEYS.includes(entry.name) || !entry.exists) return false;
  if (holdsOnlyBlocks(entry, new BlockKinds(tree))) return true;
  if (entry.keys[0] === 'corecast') return false;
  const own = tree.defaults.child(entry.name);
  if (!own.isBlock || !entry.isBlock) return own.isBlock !== entry.isBlock;
  // A library's section may hold nothing but `enabled`. Ours needs a switch that no older config has.
  if (entry.name === 'tracing' && !entry.child('setup').exists && !flag(laterKey(tree, 'context-propagation')))
    return true;
  return entry.childNames().some((name) => !own.child(name).exists);
}

export function laterKey(tree: ConfigTree, name: string): Entry {
  return ROOT_NAMES.map((root) => tree.top.child(root).child(name))
    .filter((entry) => !isNamesake(entry, tree))
    .reduceRight((weaker, entry) => entry.orElse(weaker), tree.defaults.child(name));
}

/** Whether it is a dispatcher, a mailbox or an alias, or a block of such. */
function holdsOnlyBlocks(entry: Entry, kinds: BlockKinds): boolean {
  if (kinds.of(entry) !== undefined) return true;
  const children = entry.isBlock ? entry.children() : [];
  return children.length > 0 && children.every((child) => holdsOnlyBlocks(child, kinds));
}
