import type { SystemStats } from '@corecast/core';

/** How many readings are kept. They are about a second apart. */
export const TREND_LENGTH = 10;

/** The last readings, the oldest first. There are at least two. */
export type Trend = readonly SystemStats[];

/** How fast a counter has risen. One that is new, or has fallen because its thread was replaced, began at zero. */
export function perSecond(before: number | undefined, now: number, elapsedMs: number): number {
  const rise = before === undefined || before > now ? now : now - before;
  return elapsedMs > 0 ? (1000 * rise) / elapsedMs : 0;
}

/** Whether there are `count` values at the end, each above the one before. */
export function rises(values: readonly number[], count: number): boolean {
  const last = values.slice(-count);
  return last.length === count && last.every((value, index) => index === 0 || value > last[index - 1]!);
}
