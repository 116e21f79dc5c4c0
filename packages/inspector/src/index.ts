export { type Inspector, inspect } from './inspect.js';
export { type MetricsOptions, registerMetrics } from './metrics/exporter.js';
export type { MetricsRegistry } from './metrics/registry.js';
export type { InspectOptions } from './options.js';
