import { type ConfigError, formatPath } from '@corecast/hocon';
import { JVM_ROOT_KEYS } from './akka.js';
import { BlockKinds } from './block-kind.js';
import { type ConfigTree, ROOT_NAMES } from './config-tree.js';
import type { Deployment } from './deployment.js';
import { BLOCKING_IO_DISPATCHER_ID, DEFAULT_DISPATCHER_ID, type DispatcherSettings, MAIN_ID } from './dispatcher.js';
import type { Entry } from './entry.js';
import { type ConfigSource, checkedSettings, type LoadOptions, loadTree } from './load.js';
import { UnavailableError } from './values.js';

/** What a config means, for people. */
export interface ConfigReport {
  readonly cores: number;
  readonly maxThreads: number;
  /** The block that the settings were taken from, if not from the top of the file. */
  readonly wrapper: string | undefined;
  /** Other blocks that hold a system's settings. Their keys are among the ignored. */
  readonly unusedRoots: readonly string[];
  readonly dispatchers: readonly DispatcherSettings[];
  readonly deployments: ReadonlyMap<string, Deployment>;
  /** Keys that have no effect, as the user spelt them. */
  readonly ignored: readonly string[];
  /** Why each block that needs what corecast lacks would fail if it were used. Its keys are among the ignored. */
  readonly unusable: readonly ConfigError[];
}

/**
 * Loads a config as a system would, and then also every dispatcher and mailbox in it that only code could ask for.
 * The ignored keys are not taken from a list: they are the ones that all this did not read.
 */
export function describeConfig(source?: ConfigSource, options?: LoadOptions): ConfigReport {
  const read: string[] = [];
  const { tree, wrapper, unused } = loadTree(source, (key) => read.push(key));
  const settings = checkedSettings(tree, options);
  const deployments = settings.deployments();

  const dispatchers = new Set([DEFAULT_DISPATCHER_ID, BLOCKING_IO_DISPATCHER_ID].map((id) => settings.dispatcher(id)));
  const unusable: ConfigError[] = [];
  const scope = [...ROOT_NAMES.map((name) => tree.top.child(name)), ...unused];
  for (const { entry, kind } of usersBlocks(tree)) {
    // The wrapper's blocks come up at the top too. Another system's built-in blocks are not this one's.
    if (wrapper.length > 0 && isWithin(entry, wrapper)) continue;
    if (unused.some((root) => isWithin(entry, root.path) && isBuiltIn(entry, root, tree))) continue;
    // An alias is there for code to use. It may also be any string that happens to spell an id, so it is not followed.
    if (kind === 'alias') {
      read.push(entry.key);
      continue;
    }
    const readBefore = read.length;
    try {
      if (kind === 'dispatcher') dispatchers.add(settings.dispatcher(entry.key));
      else settings.mailbox(entry.key);
    } catch (error) {
      if (!(error instanceof UnavailableError)) throw error;
      unusable.push(error);
      // What was read before the block failed had no effect either.
      read.length = readBefore;
    }
    scope.push(entry.written);
  }
  for (const { dispatcher } of deployments.values()) if (dispatcher) dispatchers.add(settings.dispatcher(dispatcher));
  dispatchers.add(settings.dispatcher(MAIN_ID));

  const used = new Set(read);
  const leaves = scope
    .flatMap((block) => [...block.descendants()])
    .filter((entry) => !entry.isBlock && tree.isChosen(entry));
  const asWritten = ({ keys }: Entry) => tree.top.at([...wrapper, ...keys])?.key ?? formatPath(keys);
  return {
    cores: settings.cores,
    maxThreads: settings.maxThreads,
    wrapper: wrapper.length > 0 ? formatPath(wrapper) : undefined,
    unusedRoots: unused.map(({ key }) => key),
    dispatchers: [...dispatchers],
    deployments,
    ignored: [...new Set(leaves.filter(({ key }) => !used.has(key)).map(asWritten))],
    unusable,
  };
}

function isWithin({ keys }: Entry, outer: readonly string[]): boolean {
  return outer.every((key, position) => keys[position] === key);
}

function isBuiltIn({ path }: Entry, root: Entry, tree: ConfigTree): boolean {
  return tree.defaults.at(path.slice(root.path.length, root.path.length + 2)) !== undefined;
}

/** The user's dispatchers, mailboxes and aliases. The JVM's sections have some too, which nothing here uses. */
function usersBlocks(tree: ConfigTree) {
  const kinds = new BlockKinds(tree);
  const isUsers = (entry: Entry) =>
    entry.isBlock && entry.name !== 'internal-dispatcher' && kinds.of(entry) !== undefined;
  const inSection = (block: Entry, section: string) =>
    block.children().filter((entry) => !JVM_ROOT_KEYS.get(section)?.includes(entry.name) || isUsers(entry));
  return kinds.within([
    ...inSection(tree.actor, 'actor').filter(({ name }) => name !== 'deployment'),
    ...inSection(tree.root, '').filter(({ name }) => name !== 'actor'),
    ...tree.outsideRoot(),
  ]);
}
