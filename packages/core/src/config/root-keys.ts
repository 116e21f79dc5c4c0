import { JVM_ROOT_KEYS } from './akka.js';
import { BlockKinds } from './block-kind.js';
import { type ConfigTree, ROOT_NAMES } from './config-tree.js';
import type { Entry } from './entry.js';
import { checkKeys, keysIn, type Schema, unknownKey } from './known-keys.js';
import { isNamesake, LATER_KEYS } from './later-keys.js';
import { isJvmPersistence } from './persistence.js';
import { isMisspelling } from './spelling.js';

/**
 * Checks the keys under each name of the root. The root and its `actor` are open: besides corecast's keys they may hold
 * the user's dispatchers and mailboxes, and what is left of a JVM config. Under `akka` and `pekko` any library may
 * have put that there, so only a plain misspelling is refused. Under `corecast` everything must be accounted for.
 */
export function checkRootKeys(tree: ConfigTree): void {
  const schema: Schema = { defaults: tree.defaults, jvmKeys: JVM_ROOT_KEYS };
  const kinds = new BlockKinds(tree);

  for (const name of ROOT_NAMES) {
    const root = tree.top.child(name);
    checkOpenSection(root, []);
    checkOpenSection(root.child('actor'), ['actor']);
    for (const section of tree.defaults.children()) {
      if (section.name === 'persistence' && isJvmPersistence(root.child(section.name), tree)) continue;
      if (isNamesake(root.child(section.name), tree)) continue;
      if (section.isBlock && section.name !== 'actor') checkKeys(root, schema, [section.name]);
    }
  }

  function checkOpenSection(block: Entry, section: readonly string[]): void {
    const { real, jvm } = keysIn(schema, section);
    for (const entry of block.children()) {
      if (real.includes(entry.name) || jvm.includes(entry.name)) continue;
      if (real.some((key) => !LATER_KEYS.includes(key) && isMisspelling(entry.name, key)))
        throw unknownKey(entry, schema, section);
      if (block.keys[0] !== 'corecast') continue;

      const belongsInActor = tree.defaults.child('actor').child(entry.name).exists;
      const stray = belongsInActor ? entry : firstStray(entry);
      if (stray === entry) throw unknownKey(entry, schema, section);
      if (stray) throw stray.error('unknown key; expected a dispatcher or a mailbox, like those beside it');
    }
  }

  /** What in `entry` is neither a dispatcher, a mailbox nor an alias. That is `entry` itself if it holds none. */
  function firstStray(entry: Entry): Entry | undefined {
    if (kinds.of(entry)) return undefined;
    const children = entry.isBlock ? entry.children() : [];
    const strays = children.map(firstStray);
    return strays.every((stray, position) => stray === children[position]) ? entry : strays.find(Boolean);
  }
}
