/**
 * Turns a HOCON config into `Settings`. Start at load.ts. The readers work on `Entry`, which remembers where the user
 * wrote each value, so that every error names a file, a line and a key.
 *
 * The tree and its entries are exported for `corecast config`, which walks them to find the keys that nothing reads.
 */

export { JVM_ROOT_KEYS } from './akka.js';
export { BlockClassifier } from './block-classifier.js';
export type { ClusterSettings } from './cluster.js';
export { markConfigClass } from './config-class.js';
export { type ConfigTree, ROOT_NAMES } from './config-tree.js';
export { type Deployment, LARGEST_POOL, type Maker, ROUTER_NAMES, type RouterName } from './deployment.js';
export {
  BLOCKING_IO_DISPATCHER_ID,
  DEFAULT_DISPATCHER_ID,
  type DispatcherSettings,
  MAIN_ID,
  PARENT_DISPATCHER_ID,
  type RecycleSettings,
} from './dispatcher.js';
export type { Entry } from './entry.js';
export { type ConfigSource, type LoadOptions, loadSettings, loadTree, settingsFromTree } from './load.js';
export type { MailboxSettings } from './mailbox.js';
export type { InspectorSettings, RecordingSettings } from './observation.js';
export { SYSTEM_ENTITIES, USER_ENTITIES } from './path-pattern.js';
export type { PersistenceSettings, SqliteSettings } from './persistence.js';
export { printable } from './printable.js';
export { type Settings, type SettingsData, settingsFromData } from './settings.js';
export type { GuardianStrategy } from './system-settings.js';
export { formatBytes, UnavailableError } from './values.js';
