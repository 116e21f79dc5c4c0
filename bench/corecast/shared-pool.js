/** The pool of pool.js, with another actor on each of its threads. */
import { spawnOnEachThread } from './each-thread.js';
import { open as openPool } from './pool.js';

export async function open(job) {
  const pool = await openPool(job);
  await spawnOnEachThread(pool.system);
  return pool;
}
