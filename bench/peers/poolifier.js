import { fileURLToPath } from 'node:url';
import { isMainThread } from 'node:worker_threads';
import { FixedThreadPool, ThreadWorker } from 'poolifier';
import { burn, echo, occupy } from '../workloads/tasks.js';

if (!isMainThread) new ThreadWorker({ echo, burn, occupy });

/** With its task queue off, poolifier hands every call to a thread at once, so `depth` does not apply. */
export function open({ task, threads }) {
  const pool = new FixedThreadPool(threads, fileURLToPath(import.meta.url), {
    enableEvents: false,
    enableTasksQueue: false,
  });
  return { call: (value) => pool.execute(value, task), close: () => pool.destroy() };
}
