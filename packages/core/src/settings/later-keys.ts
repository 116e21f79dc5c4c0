/**
 * Keys that came after the first release. A config may have used their names already, for a dispatcher or a mailbox of
 * its own, or under `akka` for a library's section. Such a namesake keeps its meaning.
 */
import { BlockKinds } from './block-kind.js';
import { type ConfigTree, ROOT_NAMES } from './config-tree.js';
import type { Entry } from './entry.js';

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
  if (new BlockKinds(tree).of(entry) !== undefined) return true;
  if (entry.keys[0] === 'corecast') return false;
  const own = tree.defaults.child(entry.name);
  if (!own.isBlock || !entry.isBlock) return own.isBlock !== entry.isBlock;
  return entry.childNames().some((name) => !own.child(name).exists);
}

export function laterKey(tree: ConfigTree, name: string): Entry {
  return ROOT_NAMES.map((root) => tree.top.child(root).child(name))
    .filter((entry) => !isNamesake(entry, tree))
    .reduceRight((weaker, entry) => entry.orElse(weaker), tree.defaults.child(name));
}
