import { JVM_ROOT_KEYS } from './akka.js';
import { blocksIn, kindOf } from './block-kind.js';
import { type ConfigTree, ROOT_NAMES } from './config-tree.js';
import { MAIN_ID } from './dispatcher.js';
import type { Entry } from './entry.js';
import { checkKeys, keysIn, type Schema, unknownKey } from './known-keys.js';
import { isMisspelling } from './spelling.js';

/**
 * Checks the keys under each name of the root. The root and its `actor` are open: besides corecast's keys they may hold
 * the user's dispatchers and mailboxes, and what is left of a JVM config. Under `akka` and `pekko` any library may
 * have put that there, so only a plain misspelling is refused. Under `corecast` everything must be accounted for.
 */
export function checkRootKeys(tree: ConfigTree): void {
  const schema: Schema = { defaults: tree.defaults, jvmKeys: JVM_ROOT_KEYS };
  for (const name of ROOT_NAMES) {
    const root = tree.top.child(name);
    checkOpenSection(root, [], schema, tree);
    checkOpenSection(root.child('actor'), ['actor'], schema, tree);
    for (const section of tree.defaults.children()) {
      if (section.isBlock && section.name !== 'actor') checkKeys(root, schema, [section.name]);
    }
  }
}

function checkOpenSection(block: Entry, section: readonly string[], schema: Schema, tree: ConfigTree): void {
  const { real, jvm } = keysIn(schema, section);
  for (const entry of block.children()) {
    if (real.includes(entry.name) || jvm.includes(entry.name)) continue;
    if (real.some((key) => isMisspelling(entry.name, key))) throw unknownKey(entry, schema, section);
    if (block.keys[0] !== 'corecast') continue;

    const isMisplaced = tree.defaults.child('actor').child(entry.name).exists;
    const stray = isMisplaced ? entry : firstStray(entry, tree);
    if (stray === entry) throw unknownKey(entry, schema, section);
    if (stray) throw stray.error('unknown key; expected a dispatcher or a mailbox, as beside it');
  }
}

/** The first thing in `entry` that is not a dispatcher, a mailbox, an alias of one or a group of those. */
function firstStray(entry: Entry, tree: ConfigTree): Entry | undefined {
  if (kindOf(entry, tree) || isAlias(entry, tree)) return undefined;
  const children = entry.isBlock ? entry.children() : [];
  const isGroup = children.some((child) => isAlias(child, tree) || !blocksIn(child, tree).next().done);
  return isGroup ? children.map((child) => firstStray(child, tree)).find(Boolean) : entry;
}

function isAlias(entry: Entry, tree: ConfigTree): boolean {
  const id = entry.type === 'string' ? entry.peek() : undefined;
  return id !== undefined && (id === MAIN_ID || tree.find(id) !== undefined);
}
