/** For more seeds: SEEDS=5000 npx vitest run test/flow/random */
import { expect, test } from 'vitest';
import { seeds } from '../fixtures/simulation.js';
import { runTraffic } from './fixtures/random-traffic.js';

const BATCH = 25;
const all = seeds(200);
const batches = Array.from({ length: Math.ceil(all.length / BATCH) }, (_, index) => {
  const batch = all.slice(index * BATCH, (index + 1) * BATCH);
  return [batch[0], batch.at(-1), batch];
});

/** A run that reached none of these would pass and show nothing. */
const TROUBLES = ['kill', 'THREAD_LOST', 'MAILBOX_FULL', 'ASK_TIMEOUT', 'stopped', 'expired', 'asker-gave-up'];

test.each(batches)('random traffic is accounted for, seeds %i to %i', async (_first, _last, batch) => {
  const seen = new Set();
  for (const seed of batch) {
    const accounts = await runTraffic(seed);
    const { sent, handled, deadLetters, lost } = accounts.totals;
    expect(accounts.faults, `seed ${seed}`).toEqual([]);
    expect(handled + deadLetters + lost, `seed ${seed}`).toBe(sent);
    for (const trouble of Object.keys(accounts.seen)) seen.add(trouble);
  }
  if (batch.length === BATCH) expect([...seen]).toEqual(expect.arrayContaining(TROUBLES));
});

test('a seed replays a whole run', async () => {
  const [first, second] = [await runTraffic(7), await runTraffic(7)];
  expect([second.seen, second.totals]).toEqual([first.seen, first.totals]);
});
