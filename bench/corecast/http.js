/** The pool of the HTTP example, with its limit and its signal. */
import { serveUnderLoad } from '../workloads/http.js';
import { Tasks } from './pool.js';
import { withSystem } from './system.js';

export function onPool(job) {
  return withSystem(async (system) => {
    const pool = system.pool(Tasks, { size: job.threads, maxQueue: job.clients });
    await system.ready(pool);
    return serveUnderLoad(job, (steps, signal) => pool.with({ signal }).ask.burn(steps));
  });
}
