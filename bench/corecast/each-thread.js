/** For cases whose definition names the threads. They must not depend on where a plain `spawn` puts an actor. */
import { threadId } from 'node:worker_threads';
import { Actor } from 'corecast';
import { CORES } from '../harness/machine.js';
import { check, times } from '../harness/measure.js';

/** Marks a thread, for `near`. */
export class Anchor extends Actor {
  static module = import.meta.url;

  locate() {
    return { ref: this.ctx.self, threadId };
  }
}

/**
 * Spawns one actor on each thread of a dispatcher, and resolves when they have started. A pool finds the threads, since
 * it spreads its routees over them.
 *
 * @param parent the system, or an actor's `ctx`
 */
export async function spawnOnEachThread(parent, type = Anchor, { args, dispatcher, threads = CORES } = {}) {
  const pool = parent.pool(Anchor, { size: threads, router: 'round-robin', dispatcher });
  const routees = await Promise.all(times(threads, () => pool.ask.locate()));
  check(new Set(routees.map((each) => each.threadId)).size, threads);
  const refs = routees.map(({ ref }) => parent.spawn(type, { args, near: ref }));
  await Promise.all(refs.map((ref) => parent.ready(ref)));
  await parent.stop(pool);
  return refs;
}
