import { CorecastError } from '@corecast/core';
import { isMissingModule } from '@corecast/core/internal';

/**
 * The part of a prom-client `Registry` that corecast uses. Declaring it here lets programs compile without that
 * package.
 */
export interface MetricsRegistry {
  readonly contentType: string;
  metrics(): Promise<string>;
  registerMetric(metric: object): void;
  getSingleMetric(name: string): unknown;
  removeSingleMetric(name: string): void;
}

interface PromClient {
  readonly register: MetricsRegistry;
  readonly Registry: new () => MetricsRegistry;
}

export async function loadPromClient(): Promise<PromClient> {
  try {
    return (await import('prom-client')).default;
  } catch (cause) {
    if (!isMissingModule(cause)) throw cause;
    const message = 'Metrics need a package that is missing. Run `npm install prom-client`';
    throw new CorecastError('MISSING_PACKAGE', message, { cause });
  }
}

export function checkRegistry(registry: MetricsRegistry): void {
  if (typeof registry?.registerMetric !== 'function') throw new TypeError('registry must be a prom-client Registry');
}
