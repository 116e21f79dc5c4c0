/** A histogram of durations, stored as a row of numbers so that it fits in shared memory and can be added to another. */
import type { Histogram } from './stats.js';

const BOUNDS_MS = [
  0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000,
  10_000, 30_000, 60_000,
];

const SAMPLES = 0;
const SUM_MS = 1;
/** There is one bucket for each bound, and a last one for longer durations. */
const BUCKETS = 2;
export const HISTOGRAM_FIELDS = BUCKETS + BOUNDS_MS.length + 1;

export function addSample(row: Float64Array, offset: number, ms: number, weight: number): void {
  let bucket = 0;
  while (bucket < BOUNDS_MS.length && ms > BOUNDS_MS[bucket]!) bucket++;
  row[offset + SAMPLES]!++;
  row[offset + SUM_MS]! += ms * weight;
  row[offset + BUCKETS + bucket]! += weight;
}

export function readHistogram(row: Float64Array, offset: number): Histogram {
  let count = 0;
  const buckets = BOUNDS_MS.map((upToMs, bucket) => {
    count += row[offset + BUCKETS + bucket]!;
    return { upToMs, count };
  });
  count += row[offset + BUCKETS + BOUNDS_MS.length]!;
  const [p50Ms, p99Ms] = [quantile(buckets, count * 0.5), quantile(buckets, count * 0.99)];
  return { samples: row[offset + SAMPLES]!, count, sumMs: row[offset + SUM_MS]!, p50Ms, p99Ms, buckets };
}

/** Interpolates linearly within the bucket and never exceeds the last bound, as Prometheus does. */
function quantile(buckets: Histogram['buckets'], rank: number): number {
  if (rank === 0) return 0;
  let below = { upToMs: 0, count: 0 };
  for (const bucket of buckets) {
    const share = (rank - below.count) / (bucket.count - below.count);
    if (bucket.count >= rank) return below.upToMs + (bucket.upToMs - below.upToMs) * share;
    below = bucket;
  }
  return below.upToMs;
}
