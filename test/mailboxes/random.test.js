/** For more seeds: SEEDS=5000 npx vitest run test/mailboxes/random */
import { expect, test } from 'vitest';
import { seedBatches } from '../fixtures/random.js';
import { runTraffic } from './fixtures/random-traffic.js';

const BATCH = 25;
const batches = seedBatches(200, BATCH);

/** Each batch must reach all of these, or it would pass without testing them. */
const REQUIRED_EVENTS = ['kill', 'THREAD_LOST', 'MAILBOX_FULL', 'ASK_TIMEOUT', 'stopped', 'expired', 'asker-gave-up'];

test.each(batches)('random traffic is accounted for, seeds %i to %i', async (_first, _last, batch) => {
  const seen = new Set();
  for (const seed of batch) {
    const checker = await runTraffic(seed);
    const { sent, handled, deadLetters, lost } = checker.totals;
    expect(checker.violations, `seed ${seed}`).toEqual([]);
    expect(handled + deadLetters + lost, `seed ${seed}`).toBe(sent);
    for (const event of Object.keys(checker.seen)) seen.add(event);
  }
  if (batch.length === BATCH) expect([...seen]).toEqual(expect.arrayContaining(REQUIRED_EVENTS));
});

test('a seed replays a whole run', async () => {
  const [first, second] = [await runTraffic(7), await runTraffic(7)];
  expect([second.seen, second.totals]).toEqual([first.seen, first.totals]);
});
