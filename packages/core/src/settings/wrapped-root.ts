/**
 * A file may wrap the root, as in `shop.akka`, for a program that starts its system from `getConfig("shop")`. The file
 * does not say which block the program takes. So the only candidate is taken, and where a guess could lose settings,
 * the file is refused until `config-root` says.
 */
import { atKey, type Config, formatPath } from '@corecast/hocon';
import { BlockKinds } from './block-kind.js';
import { type ConfigTree, keysOf, ROOT_NAMES } from './config-tree.js';
import type { Entry } from './entry.js';
import { LATER_KEYS } from './later-keys.js';
import { printable, quote } from './printable.js';
import { text } from './values.js';

export interface Unwrapped {
  /** The chosen block over the whole file. */
  readonly config: Config;
  /** The chosen block's keys; none for the top of the file. */
  readonly wrapper: readonly string[];
  /** The roots that hold settings and were not chosen. */
  readonly unused: readonly Entry[];
}

const AUTO = 'auto';
const LOGGING = ['loglevel', 'log-dead-letters'];

/** @param tree of the config as written */
export function unwrap(tree: ConfigTree): Unwrapped {
  const roots = [...rootsWithin(tree.outsideRoot())].filter((root) => settingsIn(root, tree).length > 0);
  const wrapper = namedWrapper(tree) ?? onlyWrapper(roots, tree);
  const unused = roots.filter((root) => formatPath(wrapperOf(root)) !== formatPath(wrapper) && !isLifted(root, tree));
  if (wrapper.length === 0) return { config: tree.user, wrapper, unused };
  const block = tree.user.getConfig(wrapper);
  const isRootItself = !ROOT_NAMES.some((name) => block.has(name));
  return { config: (isRootItself ? atKey(block, 'akka') : block).withFallback(tree.user), wrapper, unused };
}

/** The wrapped roots, and blocks of any name that are plainly meant as one. */
function* rootsWithin(entries: readonly Entry[]): Generator<Entry> {
  for (const entry of entries) {
    if (!entry.isBlock) continue;
    if (ROOT_NAMES.includes(entry.name) || hasDeployments(entry)) yield entry;
    else yield* rootsWithin(entry.children());
  }
}

function wrapperOf(root: Entry): readonly string[] {
  return ROOT_NAMES.includes(root.name) ? root.keys.slice(0, -1) : root.keys;
}

/** What `config-root` names, or else Play's key for the same. */
function namedWrapper(tree: ConfigTree): readonly string[] | undefined {
  const what = `the path of a block that holds akka, pekko or corecast, "" or ${AUTO}`;
  const plays = ['akka', 'pekko'].map((name) => tree.top.at(['play', name, 'config']));
  const isChoice = (entry?: Entry) => entry !== undefined && text(entry, what) !== AUTO;
  const entry = [tree.root.child('config-root'), ...plays].find(isChoice);
  if (entry === undefined) return undefined;
  const path = entry.peek()!;
  if (path === '' || ROOT_NAMES.includes(path)) return [];
  const block = tree.top.at(keysOf(path));
  if (!block?.isBlock || block === tree.top) throw entry.error(`there is no block ${quote(path)}; expected ${what}`);
  const isWrapper = [...ROOT_NAMES, 'actor', 'loglevel'].some((name) => block.child(name).exists);
  const hasBlocks = !new BlockKinds(tree).within(block.children()).next().done;
  if (!isWrapper && !hasBlocks && !ROOT_NAMES.includes(block.name)) throw entry.expected(what);
  return wrapperOf(block);
}

function onlyWrapper(roots: readonly Entry[], tree: ConfigTree): readonly string[] {
  if (roots.length === 0 || roots.some((root) => isLifted(root, tree))) return [];
  const tops = ROOT_NAMES.map((name) => tree.top.child(name)).filter((root) => settingsIn(root, tree).length > 0);
  const wrappers = new Set(roots.map((root) => formatPath(wrapperOf(root))));
  // A `corecast` block beside a JVM file adds to that file. Any other two roots may be two systems.
  const hasNoRival = (root: Entry) => tops.every(({ name }) => name === 'corecast' && root.name !== name);
  if (wrappers.size === 1 && roots.every((root) => ROOT_NAMES.includes(root.name) && hasNoRival(root))) {
    return wrapperOf(roots[0]!);
  }

  const topWeight = Math.max(0, ...tops.map((root) => weightOf(root, tree)));
  const lost = roots.find((root) => weightOf(root, tree) > topWeight);
  if (lost === undefined) return [];
  const line = `corecast.config-root = ${JSON.stringify(formatPath(wrapperOf(lost)))}`;
  throw lost.error(
    printable(
      `cannot tell whether these settings are for this system; if they are, add ${line}, and if not, ` +
        'set that key to another block, or to "" for the top of the file',
    ),
  );
}

/** Whether the program or a substitution has already put the root's settings at the top. */
function isLifted(root: Entry, tree: ConfigTree): boolean {
  const leaves = settingsIn(root, tree).flatMap((entry) => [entry, ...entry.descendants()]);
  const pairs = leaves
    .filter((leaf) => !leaf.isBlock)
    .map((leaf) => [leaf, tree.root.written.at(leaf.path.slice(root.path.length))] as const);
  const identity = (entry?: Entry) => JSON.stringify([entry?.origin, entry?.peek()]);
  return pairs.every(([, top]) => top) && pairs.some(([leaf, top]) => identity(leaf) === identity(top));
}

/** How surely a root describes a whole system: 2 with deployments, 1 with more than logging, or else 0. */
function weightOf(root: Entry, tree: ConfigTree): number {
  if (hasDeployments(root)) return 2;
  return settingsIn(root, tree).every(({ name }) => LOGGING.includes(name)) ? 0 : 1;
}

function hasDeployments(root: Entry): boolean {
  const section = root.at(['actor', 'deployment']);
  return section?.isBlock === true && section.childNames().some((name) => name.startsWith('/'));
}

/** What corecast would read in a root. A library's section, such as `kamon.akka`, has none of it. */
function settingsIn(root: Entry, tree: ConfigTree): Entry[] {
  const namesakes = root.name === 'corecast' ? [] : [...LATER_KEYS, 'persistence'];
  const names = tree.defaults.childNames().filter((name) => name !== 'actor' && !namesakes.includes(name));
  const inActor = tree.defaults.child('actor').childNames();
  const paths = [...names.map((name) => [name]), ...inActor.map((name) => ['actor', name])];
  return paths.flatMap((path) => root.at(path) ?? []);
}
