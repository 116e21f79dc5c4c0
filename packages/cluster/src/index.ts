export { Cluster } from './cluster.js';
export type { JoinOptions } from './remoting/type-registry.js';
export { singleton } from './sharding/singleton.js';
