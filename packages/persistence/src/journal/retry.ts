import { backoffMs, type Clock, type ThreadRuntime } from '@corecast/core/internal';

export function sleep(clock: Clock, ms: number): Promise<void> {
  return new Promise((resolve) => clock.after(ms, resolve));
}

/** The delay before the next attempt, given the number of failures before the latest one. */
export function retryDelayMs(runtime: ThreadRuntime, earlierFailures: number): number {
  return backoffMs(runtime.settings.persistence.retryBackoff, earlierFailures, runtime.random());
}
