import type { ConfigError } from '@corecast/hocon';
import { JVM_ROOT_KEYS } from './akka.js';
import { blocksIn, kindOf } from './block-kind.js';
import { type ConfigTree, ROOT_NAMES } from './config-tree.js';
import type { Deployment } from './deployments.js';
import { BLOCKING_IO_DISPATCHER_ID, DEFAULT_DISPATCHER_ID, type DispatcherSettings, MAIN_ID } from './dispatcher.js';
import type { Entry } from './entry.js';
import { type ConfigSource, checkedSettings, type LoadOptions, loadTree } from './load.js';
import { UnavailableError } from './values.js';

/** What a config means, for people. */
export interface ConfigReport {
  readonly cores: number;
  readonly maxThreads: number;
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
  const tree = loadTree(source, (key) => read.push(key));
  const settings = checkedSettings(tree, options);
  const deployments = settings.deployments();

  const dispatchers = new Set([DEFAULT_DISPATCHER_ID, BLOCKING_IO_DISPATCHER_ID].map((id) => settings.dispatcher(id)));
  const unusable: ConfigError[] = [];
  const scope = ROOT_NAMES.map((name) => tree.top.child(name));
  for (const { block, kind } of searchable(tree).flatMap((entry) => [...blocksIn(entry, tree)])) {
    const readBefore = read.length;
    try {
      if (kind === 'dispatcher') dispatchers.add(settings.dispatcher(block.key));
      else settings.mailbox(block.key);
    } catch (error) {
      if (!(error instanceof UnavailableError)) throw error;
      unusable.push(error);
      read.length = readBefore;
    }
    scope.push(block.written);
  }
  for (const { dispatcher } of deployments.values()) if (dispatcher) dispatchers.add(settings.dispatcher(dispatcher));
  dispatchers.add(settings.dispatcher(MAIN_ID));

  const used = new Set(read);
  const keys = scope.flatMap((block) => [...block.descendants()]).filter((e) => !e.isBlock && tree.isChosen(e));
  return {
    cores: settings.cores,
    maxThreads: settings.maxThreads,
    dispatchers: [...dispatchers],
    deployments,
    ignored: [...new Set(keys.map(({ key }) => key))].filter((key) => !used.has(key)),
    unusable,
  };
}

/** Where the user's own blocks may be. The JVM's sections have dispatchers too, which nothing here would run on. */
function searchable(tree: ConfigTree): Entry[] {
  const isUsers = (entry: Entry) => entry.name !== 'internal-dispatcher' && kindOf(entry, tree) !== undefined;
  const inSection = (block: Entry, section: string) =>
    block.children().filter((entry) => !JVM_ROOT_KEYS.get(section)?.includes(entry.name) || isUsers(entry));
  return [
    ...inSection(tree.actor, 'actor').filter(({ name }) => name !== 'deployment'),
    ...inSection(tree.root, '').filter(({ name }) => name !== 'actor'),
    ...tree.sections().slice(1),
  ];
}
