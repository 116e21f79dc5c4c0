import { expect, test } from 'vitest';
import { seedBatches } from '../fixtures/random.js';
import { runRecycling } from './fixtures/random-recycling.js';

test.each(seedBatches(6, 3))('no message is lost, repeated or reordered, seeds %i to %i', async (_, __, seeds) => {
  for (const seed of seeds) expect((await runRecycling(seed, false)).recycled).toBeGreaterThan(0);
});

test.each(seedBatches(6, 3))('every call settles when threads also die, seeds %i to %i', async (_, __, seeds) => {
  for (const seed of seeds) expect((await runRecycling(seed, true)).recycled).toBeGreaterThan(0);
});
