import {
  BLOCKING_IO_DISPATCHER_ID,
  BlockClassifier,
  type ConfigSource,
  type ConfigTree,
  DEFAULT_DISPATCHER_ID,
  type Deployment,
  type DispatcherSettings,
  type Entry,
  JVM_ROOT_KEYS,
  type LoadOptions,
  loadTree,
  MAIN_ID,
  ROOT_NAMES,
  settingsFromTree,
  UnavailableError,
} from '@corecast/core/config';
import { type ConfigError, formatPath } from '@corecast/hocon';

/** What `corecast config` shows. */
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
 * A key counts as ignored if none of that has read it.
 */
export function describeConfig(source?: ConfigSource, options?: LoadOptions): ConfigReport {
  const read: string[] = [];
  const { tree, wrapper, unused } = loadTree(source, (key) => read.push(key));
  const settings = settingsFromTree(tree, options);
  const deployments = settings.deployments();

  const dispatchers = new Set([DEFAULT_DISPATCHER_ID, BLOCKING_IO_DISPATCHER_ID].map((id) => settings.dispatcher(id)));
  const unusable: ConfigError[] = [];
  const scope = [...ROOT_NAMES.map((name) => tree.top.child(name)), ...unused];
  for (const { entry, kind } of userBlocks(tree)) {
    // The wrapper's blocks also appear at the top, and the built-in blocks of an unused root belong to another system.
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
    .filter((entry) => !entry.isBlock && tree.isSetByUser(entry));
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
function userBlocks(tree: ConfigTree) {
  const classifier = new BlockClassifier(tree);
  const isUserBlock = (entry: Entry) =>
    entry.isBlock && entry.name !== 'internal-dispatcher' && classifier.kindOf(entry) !== undefined;
  const inSection = (block: Entry, section: string) =>
    block.children().filter((entry) => !JVM_ROOT_KEYS.get(section)?.includes(entry.name) || isUserBlock(entry));
  return classifier.findWithin([
    ...inSection(tree.actor, 'actor').filter(({ name }) => name !== 'deployment'),
    ...inSection(tree.root, '').filter(({ name }) => name !== 'actor'),
    ...tree.outsideRoot(),
  ]);
}
