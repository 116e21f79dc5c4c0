import { fileURLToPath } from 'node:url';
import { isMainThread, parentPort } from 'node:worker_threads';
import { FixedThreadPool, ThreadWorker } from 'poolifier';
import { burn, echo, occupy } from '../workloads/tasks.js';

if (!isMainThread) {
  new ThreadWorker({ echo, burn, occupy });
  // A worker that `destroy` tells to stop closes its port, and would exit by itself. If it does so before the pool has
  // read its answer, the pool waits for ever for an `exit` event that is past. A listener keeps the worker alive.
  parentPort.on('message', () => {});
}

/** With its task queue off, poolifier hands every call to a thread at once, so `depth` does not apply. */
export function open({ task, threads }) {
  const pool = new FixedThreadPool(threads, fileURLToPath(import.meta.url), {
    enableEvents: false,
    enableTasksQueue: false,
  });
  return { call: (value) => pool.execute(value, task), close: () => pool.destroy() };
}
