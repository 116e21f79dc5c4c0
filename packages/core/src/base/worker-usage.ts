import { type EventLoopUtilization, performance } from 'node:perf_hooks';
import type { Worker } from 'node:worker_threads';

const UNMEASURED: EventLoopUtilization = { idle: 0, active: 0, utilization: 0 };

/** Bun and Deno measure no event loop, not even this thread's, and Bun prints a stack if it is asked about a worker's. */
export function eventLoopUsageOf(worker: Worker | undefined): EventLoopUtilization {
  const isMeasured = worker !== undefined && performance.eventLoopUtilization().active > 0;
  return isMeasured ? worker.performance.eventLoopUtilization() : UNMEASURED;
}
