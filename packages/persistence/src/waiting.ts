import type { Backoff } from '@corecast/core';
import type { Backstage, Clock } from '@corecast/core/seams';

export function sleep(clock: Clock, ms: number): Promise<void> {
  return new Promise((resolve) => clock.after(ms, resolve));
}

export function backoffOf({ settings }: Backstage): Backoff {
  const { minMs, maxMs } = settings.persistence.retryBackoff;
  return { min: minMs, max: maxMs };
}

/** The wait after a failure that so many others have gone before. The jitter is that of a supervisor's backoff. */
export function retryDelayMs(backstage: Backstage, earlierFailures: number): number {
  const { min, max } = backoffOf(backstage);
  return Math.min(max, min * 2 ** earlierFailures * (1 + 0.2 * backstage.random()));
}
