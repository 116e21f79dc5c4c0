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
/** Play and Lagom keep the settings of their development server's own system under this key. */
const DEV_MODE = 'dev-mode';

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
    if (!entry.isBlock || entry.name === DEV_MODE) continue;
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
  const rivalsOf = (root: Entry) => tops.filter(({ name }) => name !== 'corecast' || root.name === name);
  const isAlone =
    wrappers.size === 1 && roots.every((root) => ROOT_NAMES.includes(root.name) && rivalsOf(root).length === 0);
  if (isAlone && !overridesTop(wrapperOf(roots[0]!), tree)) return wrapperOf(roots[0]!);

  const outweighsTop = (root: Entry) =>
    goesBeyondLogging(root, tree) && !rivalsOf(root).some((top) => goesBeyondLogging(top, tree));
  const lost = roots.find(hasDeployments) ?? roots.find(outweighsTop);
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

/** Whether the block would change a value at the top of the file, as a profile such as `test` does. */
function overridesTop(wrapper: readonly string[], tree: ConfigTree): boolean {
  return [...tree.top.at(wrapper)!.descendants()].some((entry) => {
    const keys = entry.keys.slice(wrapper.length);
    const top = entry.isBlock || ROOT_NAMES.includes(keys[0]!) ? undefined : tree.top.at(keys);
    return top !== undefined && (top.peek() === undefined || top.peek() !== entry.peek());
  });
}

function goesBeyondLogging(root: Entry, tree: ConfigTree): boolean {
  return settingsIn(root, tree).some(({ name }) => !LOGGING.includes(name));
}

function hasDeployments(root: Entry): boolean {
  const section = root.at(['actor', 'deployment']);
  return section?.isBlock === true && section.childNames().some((name) => name.startsWith('/'));
}

/**
 * What corecast would read in a root. A wrapped `akka` counts only by the keys that Akka has too: `kamon.akka` is a
 * library's section, and `shop.akka.ask-timeout` is the application's own key.
 */
function settingsIn(root: Entry, tree: ConfigTree): Entry[] {
  const namesakes = root.name === 'corecast' ? [] : [...LATER_KEYS, 'persistence'];
  const isWrappedAkka = root.name !== 'corecast' && root.path.length > 1;
  const names = (isWrappedAkka ? LOGGING : tree.defaults.childNames()).filter(
    (name) => name !== 'actor' && !namesakes.includes(name),
  );
  const inActor = tree.defaults.child('actor').childNames();
  const paths = [...names.map((name) => [name]), ...inActor.map((name) => ['actor', name])];
  return paths.flatMap((path) => root.at(path) ?? []);
}
