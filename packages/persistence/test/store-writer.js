/** A thread with a connection of its own. In each place in turn, it opens a store along with the others, and counts. */
import { workerData } from 'node:worker_threads';
import { openStore } from '@corecast/persistence/seams';

const { places, own, writers, commits, arrivals } = workerData;

for (const [round, place] of places.entries()) {
  const store = await openStore({ store: place, timeoutMs: 30_000 }, console.warn);
  Atomics.add(arrivals, round, 1);
  Atomics.notify(arrivals, round);
  for (let n = Atomics.load(arrivals, round); n < writers; n = Atomics.load(arrivals, round)) {
    Atomics.wait(arrivals, round, n);
  }
  const common = { type: 'order', id: 'common', time: 0, version: 1, events: [own] };
  for (let n = 0; n < commits; n++) {
    const { revision, sequence } = await store.head(common);
    const [, won] = await store.commit([
      { ...common, id: own, revision: n, sequence: n },
      { ...common, revision, sequence },
    ]);
    // So that the test can tell what each writer was told.
    if (won) Atomics.add(workerData.wins, 0, 1);
  }
  await store.close();
}
