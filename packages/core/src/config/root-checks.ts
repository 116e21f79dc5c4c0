/** Refuses settings that nothing would read: unknown keys under the root, and known ones in the wrong place. */
import { isJvmSection, JVM_ROOT_KEYS } from './akka.js';
import { BlockClassifier } from './block-classifier.js';
import { type ConfigTree, ROOT_NAMES } from './config-tree.js';
import type { Entry } from './entry.js';
import { printable } from './printable.js';
import { checkKeys, keysIn, type Schema, unknownKey } from './schema.js';
import { isMisspelling } from './spelling.js';

/**
 * Checks the keys under each name of the root. The root and its `actor` are open: besides corecast's keys they may hold
 * the user's dispatchers and mailboxes, and what is left of a JVM config. Under `akka` and `pekko` any library may
 * have put that there, so only a plain misspelling is refused. Under `corecast` everything must be accounted for.
 */
export function checkRootKeys(tree: ConfigTree): void {
  const schema: Schema = { defaults: tree.defaults, jvmKeys: JVM_ROOT_KEYS };
  const classifier = new BlockClassifier(tree);

  for (const name of ROOT_NAMES) {
    const root = tree.top.child(name);
    checkOpenSection(root, []);
    checkOpenSection(root.child('actor'), ['actor']);
    for (const setting of tree.defaults.children()) {
      const entry = root.child(setting.name);
      if (setting.name === 'actor' || isJvmSection(entry, tree.defaults)) continue;
      checkNameNotTaken(entry);
      if (setting.isBlock) checkKeys(root, schema, [setting.name]);
    }
  }

  function checkNameNotTaken(entry: Entry): void {
    const kind = entry.isBlock ? classifier.kindOf(entry) : undefined;
    if (kind) throw entry.error(`this name is reserved for a setting of corecast; give the ${kind} another name`);
  }

  function checkOpenSection(block: Entry, section: readonly string[]): void {
    const { known, jvm } = keysIn(schema, section);
    for (const entry of block.children()) {
      if (known.includes(entry.name) || jvm.includes(entry.name)) continue;
      if (known.some((key) => isMisspelling(entry.name, key))) throw unknownKey(entry, schema, section);
      if (block.keys[0] !== 'corecast') continue;

      const belongsInActor = tree.defaults.child('actor').child(entry.name).exists;
      const unknown = belongsInActor ? entry : firstUnknown(entry);
      if (unknown === entry) throw unknownKey(entry, schema, section);
      if (unknown) throw unknown.error('unknown key; expected a dispatcher or a mailbox, like those beside it');
    }
  }

  /** The first thing in `entry` that is no dispatcher, mailbox or alias; or `entry` itself, if it holds none of those. */
  function firstUnknown(entry: Entry): Entry | undefined {
    if (classifier.kindOf(entry)) return undefined;
    const children = entry.isBlock ? entry.children() : [];
    const unknowns = children.map(firstUnknown);
    return unknowns.every((unknown, position) => unknown === children[position]) ? entry : unknowns.find(Boolean);
  }
}

/** The sections under the root in which people put deployments by mistake. */
const WRONG_SECTIONS = [[], ['actor'], ['deployment'], ...ROOT_NAMES.map((name) => [name, 'actor', 'deployment'])];

export function checkNothingMisplaced(tree: ConfigTree): void {
  checkNoDeployments(tree.top.at(['actor', 'deployment']), 'corecast', tree);
  for (const name of ROOT_NAMES) {
    const root = tree.top.child(name);
    for (const section of WRONG_SECTIONS) checkNoDeployments(root.at(section), name, tree);
    for (const section of [root, root.child('actor')]) checkNoQuotedPath(section, tree);
  }
  checkNoQuotedPath(tree.top, tree);
  for (const entry of tree.outsideRoot()) checkRootSpelling(entry, tree);
}

function checkRootSpelling(entry: Entry, tree: ConfigTree): void {
  const meant = ROOT_NAMES.find((name) => isMisspelling(entry.name, name));
  if (meant && entry.isBlock && entry.childNames().some((name) => tree.defaults.child(name).exists)) {
    throw entry.error(`unknown root; did you mean ${meant}?`);
  }
}

function checkNoDeployments(block: Entry | undefined, rootName: string, tree: ConfigTree): void {
  const deployed = tree.actor.child('deployment');
  // A substitution may have copied the entry to where it belongs.
  const isMisplaced = (entry: Entry) => entry.name.startsWith('/') && entry.isBlock && !deployed.at([entry.name]);
  const misplaced = block?.isBlock ? block.children().find(isMisplaced) : undefined;
  if (misplaced) throw misplaced.error(`a deployment has no effect here; move it to ${rootName}.actor.deployment`);
}

/** In quotes, as JSON has every key, `"corecast.ask-timeout"` is one key and not a path. */
function checkNoQuotedPath(block: Entry, tree: ConfigTree): void {
  for (const name of block.childNames().filter((each) => each.includes('.'))) {
    const [root, ...keys] = [...block.path, ...name.split('.')];
    if (!ROOT_NAMES.includes(root!) || !tree.defaults.at(keys.slice(0, 2))) continue;
    const problem = `in quotes this is one key, which nothing reads; write ${name} without them, or as nested blocks`;
    throw block.child(name).error(printable(problem));
  }
}
