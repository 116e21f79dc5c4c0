/** A histogram of times as a row of numbers, so that it can lie in shared memory and be added to another. */
import type { Histogram } from './stats.js';

const BOUNDS_MS = [
  0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000,
  10_000, 30_000, 60_000,
];

const SAMPLES = 0;
const SUM_MS = 1;
/** One for each bound, and one for what is longer. */
const BUCKETS = 2;
export const HISTOGRAM_CELLS = BUCKETS + BOUNDS_MS.length + 1;

export function addSample(row: Float64Array, at: number, ms: number, weight: number): void {
  let bucket = 0;
  while (bucket < BOUNDS_MS.length && ms > BOUNDS_MS[bucket]!) bucket++;
  row[at + SAMPLES]!++;
  row[at + SUM_MS]! += ms * weight;
  row[at + BUCKETS + bucket]! += weight;
}

export function readHistogram(row: Float64Array, at: number): Histogram {
  let count = 0;
  const buckets = BOUNDS_MS.map((upToMs, bucket) => {
    count += row[at + BUCKETS + bucket]!;
    return { upToMs, count };
  });
  count += row[at + BUCKETS + BOUNDS_MS.length]!;
  const [p50Ms, p99Ms] = [quantile(buckets, count * 0.5), quantile(buckets, count * 0.99)];
  return { samples: row[at + SAMPLES]!, count, sumMs: row[at + SUM_MS]!, p50Ms, p99Ms, buckets };
}

/** As Prometheus does it: by a straight line through the bucket, and never past the last bound. */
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
