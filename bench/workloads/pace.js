/** A server's pace: one piece of work every 1 to 5 ms, so that threads go to sleep between two. */
import { setTimeout as sleep } from 'node:timers/promises';
import { percentile } from '../harness/statistics.js';
import { seeded } from './random.js';

/** Yields 0 to `count` − 1, each after a pause. Every contender gets the same pauses. */
export async function* atServerPace(count) {
  const random = seeded(11);
  for (let index = 0; index < count; index++) {
    await sleep(1 + random(5));
    yield index;
  }
}

/**
 * Measures `job.paced` operations, after a quarter as many that let the compiler and any polling settle.
 *
 * @param run from a number of operations to their latencies in milliseconds
 */
export async function measurePaced({ paced }, run) {
  if (!paced) return {};
  await run(Math.ceil(paced / 4));
  const before = process.cpuUsage();
  const latencies = await run(paced);
  const { user, system } = process.cpuUsage(before);
  return {
    p50Ms: percentile(latencies, 50),
    p99Ms: percentile(latencies, 99),
    pacedCpuMs: (user + system) / 1000 / paced,
  };
}
