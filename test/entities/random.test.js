/** For more seeds: SEEDS=5000 npx vitest run test/entities/random */
import { expect, test } from 'vitest';
import { seeds } from '../fixtures/simulation.js';
import { runCrowd } from './fixtures/random-entities.js';

const BATCH = 50;
const all = seeds(100);
const batches = Array.from({ length: Math.ceil(all.length / BATCH) }, (_, index) => {
  const batch = all.slice(index * BATCH, (index + 1) * BATCH);
  return [batch[0], batch.at(-1), batch];
});

/** A run that reached none of these would pass and show nothing. */
const TROUBLES = ['kill', 'failed start', 'FAILED', 'THREAD_LOST', 'asker-gave-up', 'mailbox-full', 'stopped'];

test.each(batches)('a random crowd keeps every invariant, seeds %i to %i', async (_first, _last, batch) => {
  const troubles = new Set();
  for (const seed of batch) {
    const { faults, seen } = await runCrowd(seed);
    expect(faults, `seed ${seed}`).toEqual([]);
    for (const trouble of seen) troubles.add(trouble);
  }
  if (batch.length === BATCH) expect([...troubles]).toEqual(expect.arrayContaining(TROUBLES));
});
