/** For more seeds: SEEDS=5000 npx vitest run test/entities/random */
import { expect, test } from 'vitest';
import { seedBatches } from '../fixtures/random.js';
import { runRandomEntities } from './fixtures/random-entities.js';

const BATCH = 50;
const batches = seedBatches(100, BATCH);

/** Each batch must reach all of these, or it would pass without testing them. */
const REQUIRED_EVENTS = ['kill', 'failed start', 'FAILED', 'THREAD_LOST', 'asker-gave-up', 'mailbox-full', 'stopped'];

test.each(batches)('random traffic to entities keeps every invariant, seeds %i to %i', async (_first, _last, batch) => {
  const reached = new Set();
  for (const seed of batch) {
    const { violations, seen } = await runRandomEntities(seed);
    expect(violations, `seed ${seed}`).toEqual([]);
    for (const event of seen) reached.add(event);
  }
  if (batch.length === BATCH) expect([...reached]).toEqual(expect.arrayContaining(REQUIRED_EVENTS));
});
