export { Cluster } from './cluster.js';
export { type JoinOptions, singleton } from './types.js';
