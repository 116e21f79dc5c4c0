/**
 * A file may wrap the root, as in `shop.akka`, for a program that starts its system from `getConfig("shop")`. The file
 * does not say which block the program takes. So the only candidate is taken, and where a guess could lose settings,
 * the file is refused until `config-root` says.
 */
import { atKey, type Config, formatPath } from '@corecast/hocon';
import { SHARED_SECTIONS } from './akka.js';
import { BlockClassifier } from './block-classifier.js';
import { type ConfigTree, keysOf, ROOT_NAMES } from './config-tree.js';
import type { Entry } from './entry.js';
import { printable, quote } from './printable.js';
import { text } from './values.js';

export interface Unwrapped {
  /** The chosen block over the whole file. */
  readonly config: Config;
  /** The chosen block's path. It is empty for the top of the file. */
  readonly wrapper: readonly string[];
  /** The roots that hold settings and were not chosen. */
  readonly unused: readonly Entry[];
}

const AUTO = 'auto';
const LOGGING_KEYS = ['loglevel', 'log-dead-letters'];
/** Play and Lagom keep the settings of their development server's own system under this key. */
const DEV_MODE = 'dev-mode';

/** @param tree the config as written */
export function unwrap(tree: ConfigTree): Unwrapped {
  const roots = [...rootsWithin(tree.outsideRoot())].filter((root) => entriesRead(root, tree).length > 0);
  const wrapper = namedWrapper(tree) ?? onlyWrapper(roots, tree);
  const unused = roots.filter(
    (root) => formatPath(wrapperOf(root)) !== formatPath(wrapper) && !isCopiedToTop(root, tree),
  );
  if (wrapper.length === 0) return { config: tree.user, wrapper, unused };
  const block = tree.user.getConfig(wrapper);
  const isRootItself = !ROOT_NAMES.some((name) => block.has(name));
  return { config: (isRootItself ? atKey(block, 'akka') : block).withFallback(tree.user), wrapper, unused };
}

/** The wrapped roots, and blocks of any name that are plainly meant as one. */
function* rootsWithin(entries: readonly Entry[]): Generator<Entry> {
  for (const entry of entries) {
    if (!entry.isBlock || entry.name === DEV_MODE) continue;
    if (ROOT_NAMES.includes(entry.name) || hasDeployments(entry)) yield entry;
    else yield* rootsWithin(entry.children());
  }
}

function wrapperOf(root: Entry): readonly string[] {
  return ROOT_NAMES.includes(root.name) ? root.keys.slice(0, -1) : root.keys;
}

/** The block that `config-root` names, or else the one that `play.akka.config` names. */
function namedWrapper(tree: ConfigTree): readonly string[] | undefined {
  const what = `the path of a block that holds akka, pekko or corecast, "" or ${AUTO}`;
  const playKeys = ['akka', 'pekko'].map((name) => tree.top.at(['play', name, 'config']));
  const isChoice = (entry?: Entry) => entry !== undefined && text(entry, what) !== AUTO;
  const entry = [tree.root.child('config-root'), ...playKeys].find(isChoice);
  if (entry === undefined) return undefined;
  const path = entry.peek()!;
  if (path === '' || ROOT_NAMES.includes(path)) return [];
  const block = tree.top.at(keysOf(path));
  if (!block?.isBlock || block === tree.top) throw entry.error(`there is no block ${quote(path)}; expected ${what}`);
  const isWrapper = [...ROOT_NAMES, 'actor', 'loglevel'].some((name) => block.child(name).exists);
  const hasBlocks = !new BlockClassifier(tree).findWithin(block.children()).next().done;
  if (!isWrapper && !hasBlocks && !ROOT_NAMES.includes(block.name)) throw entry.expected(what);
  return wrapperOf(block);
}

function onlyWrapper(roots: readonly Entry[], tree: ConfigTree): readonly string[] {
  if (roots.length === 0 || roots.some((root) => isCopiedToTop(root, tree))) return [];
  const tops = ROOT_NAMES.map((name) => tree.top.child(name)).filter((root) => entriesRead(root, tree).length > 0);
  const wrappers = new Set(roots.map((root) => formatPath(wrapperOf(root))));
  // A `corecast` block beside a JVM file adds to that file. Any other two roots may be two systems.
  const competingRoots = (root: Entry) => tops.filter(({ name }) => name !== 'corecast' || root.name === name);
  const isAlone =
    wrappers.size === 1 && roots.every((root) => ROOT_NAMES.includes(root.name) && competingRoots(root).length === 0);
  if (isAlone && !overridesTop(wrapperOf(roots[0]!), tree)) return wrapperOf(roots[0]!);

  const setsMoreThanTop = (root: Entry) =>
    goesBeyondLogging(root, tree) && !competingRoots(root).some((top) => goesBeyondLogging(top, tree));
  const ambiguous = roots.find(hasDeployments) ?? roots.find(setsMoreThanTop);
  if (ambiguous === undefined) return [];
  const line = `corecast.config-root = ${JSON.stringify(formatPath(wrapperOf(ambiguous)))}`;
  throw ambiguous.error(
    printable(
      `cannot tell whether these settings are for this system; if they are, add ${line}, and if not, ` +
        'set that key to another block, or to "" for the top of the file',
    ),
  );
}

/** Whether the program or a substitution has already put the root's settings at the top. */
function isCopiedToTop(root: Entry, tree: ConfigTree): boolean {
  const leaves = entriesRead(root, tree).flatMap((entry) => [entry, ...entry.descendants()]);
  const pairs = leaves
    .filter((leaf) => !leaf.isBlock)
    .map((leaf) => [leaf, tree.root.written.at(leaf.path.slice(root.path.length))] as const);
  const identity = (entry?: Entry) => JSON.stringify([entry?.origin, entry?.peek()]);
  return pairs.every(([, top]) => top) && pairs.some(([leaf, top]) => identity(leaf) === identity(top));
}

/** Whether the block would change a value at the top of the file, as a profile such as `test` does. */
function overridesTop(wrapper: readonly string[], tree: ConfigTree): boolean {
  return [...tree.top.at(wrapper)!.descendants()].some((entry) => {
    const keys = entry.keys.slice(wrapper.length);
    const top = entry.isBlock || ROOT_NAMES.includes(keys[0]!) ? undefined : tree.top.at(keys);
    return top !== undefined && (top.peek() === undefined || top.peek() !== entry.peek());
  });
}

function goesBeyondLogging(root: Entry, tree: ConfigTree): boolean {
  return entriesRead(root, tree).some(({ name }) => !LOGGING_KEYS.includes(name));
}

function hasDeployments(root: Entry): boolean {
  const section = root.at(['actor', 'deployment']);
  return section?.isBlock === true && section.childNames().some((name) => name.startsWith('/'));
}

/**
 * The entries that corecast would read in a root. A wrapped `akka` counts only by the keys that Akka has too: `kamon.akka` is a
 * library's section, and `shop.akka.ask-timeout` is the application's own key.
 */
function entriesRead(root: Entry, tree: ConfigTree): Entry[] {
  const shared = root.name === 'corecast' ? [] : SHARED_SECTIONS;
  const isWrappedAkka = root.name !== 'corecast' && root.path.length > 1;
  const names = (isWrappedAkka ? LOGGING_KEYS : tree.defaults.childNames()).filter(
    (name) => name !== 'actor' && !shared.includes(name),
  );
  const inActor = tree.defaults.child('actor').childNames();
  const paths = [...names.map((name) => [name]), ...inActor.map((name) => ['actor', name])];
  return paths.flatMap((path) => root.at(path) ?? []);
}
