export { type Deployment, LARGEST_POOL, ROUTER_NAMES, type RouterName } from './deployment.js';
export type { Maker } from './deployment-use.js';
export { type DispatcherSettings, PARENT_DISPATCHER_ID } from './dispatcher.js';
export type { GuardianStrategy } from './guardian-strategy.js';
export { type ConfigSource, type LoadOptions, loadSettings } from './load.js';
export type { MailboxSettings } from './mailbox.js';
export { printable } from './printable.js';
export { type ConfigReport, describeConfig } from './report.js';
export { Settings, type SettingsData, settingsFromData } from './settings.js';
