import type { ActorSystem } from '@corecast/core';
import { checkOptions, engineOf } from '@corecast/core/seams';
import { exportTo } from './exporter.js';
import { checkRegistry, loadPromClient, type MetricsRegistry } from './registry.js';

export interface MetricsOptions {
  /** The default is prom-client's global `register`. */
  readonly registry?: MetricsRegistry | undefined;
}

/** Adds the system's metrics to a prom-client registry. Returns the function that removes them, as its end also does. */
export async function registerMetrics(system: ActorSystem, options: MetricsOptions = {}): Promise<() => void> {
  engineOf(system);
  checkOptions('registerMetrics', options, ['registry']);
  const { registry = (await loadPromClient()).register } = options;
  checkRegistry(registry);
  return exportTo(registry, system);
}
