import type { Backoff } from '@corecast/core';
import { type Backstage, backoffMs, type Clock } from '@corecast/core/seams';

export function sleep(clock: Clock, ms: number): Promise<void> {
  return new Promise((resolve) => clock.after(ms, resolve));
}

export function backoffOf({ settings }: Backstage): Backoff {
  const { minMs, maxMs } = settings.persistence.retryBackoff;
  return { min: minMs, max: maxMs };
}

/** The wait after a failure that so many others have gone before. */
export function retryDelayMs(backstage: Backstage, earlierFailures: number): number {
  return backoffMs(backoffOf(backstage), earlierFailures, backstage.random());
}
