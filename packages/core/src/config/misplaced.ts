// Settings that are plainly meant for corecast, and stand where it would take them for the application's own.

import { type ConfigTree, ROOT_NAMES } from './config-tree.js';
import type { Entry } from './entry.js';
import { printable } from './printable.js';
import { isMisspelling } from './spelling.js';

/** Where under the root people put deployments by mistake. */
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
  const isLost = (entry: Entry) => entry.name.startsWith('/') && entry.isBlock && !deployed.at([entry.name]);
  const lost = block?.isBlock ? block.children().find(isLost) : undefined;
  if (lost) throw lost.error(`a deployment has no effect here; move it to ${rootName}.actor.deployment`);
}

/** In quotes, as JSON has every key, `"corecast.ask-timeout"` is one key and no path. */
function checkNoQuotedPath(block: Entry, tree: ConfigTree): void {
  for (const name of block.childNames().filter((each) => each.includes('.'))) {
    const [root, ...keys] = [...block.path, ...name.split('.')];
    if (!ROOT_NAMES.includes(root!) || !tree.defaults.at(keys.slice(0, 2))) continue;
    const problem = `in quotes this is one key, which nothing reads; write ${name} without them, or as nested blocks`;
    throw block.child(name).error(printable(problem));
  }
}
