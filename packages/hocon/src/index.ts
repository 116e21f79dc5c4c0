export { atKey, Config, type ConfigData, fromData, toData } from './config.js';
export { ConfigError, type Origin } from './config-error.js';
export { fromObject, parseFile, parseFileOver, parseString } from './parse.js';
export { formatPath, type Path, parsePath } from './path.js';
export type { Json } from './value.js';
