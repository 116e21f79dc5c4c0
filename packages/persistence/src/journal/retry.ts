import type { Backoff } from '@corecast/core';
import { type Backstage, backoffMs, type Clock } from '@corecast/core/seams';

export function sleep(clock: Clock, ms: number): Promise<void> {
  return new Promise((resolve) => clock.after(ms, resolve));
}

export function retryBackoffOf({ settings }: Backstage): Backoff {
  const { minMs, maxMs } = settings.persistence.retryBackoff;
  return { min: minMs, max: maxMs };
}

/** The delay before the next attempt, given the number of failures before the latest one. */
export function retryDelayMs(runtime: Backstage, earlierFailures: number): number {
  return backoffMs(retryBackoffOf(runtime), earlierFailures, runtime.random());
}
