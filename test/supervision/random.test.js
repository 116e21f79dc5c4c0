/** For more seeds: SEEDS=10000 npx vitest run test/supervision/random */
import { describe, expect, test } from 'vitest';
import { seedBatches } from '../fixtures/random.js';
import { runRandomTree } from './fixtures/random-tree.js';

const BATCH = 50;
const batches = seedBatches(200, BATCH);

/** Each batch must reach all of these, or it would pass without testing them. */
const REQUIRED_EVENTS = [
  'kill',
  'restart',
  'notice',
  'drop',
  'pool',
  'pinned',
  'THREAD_LOST',
  'ACTOR_INIT',
  'ASK_TIMEOUT',
];

test.each(batches)('random trees keep every invariant, seeds %i to %i', async (_first, _last, batch) => {
  const seen = new Set();
  for (const seed of batch) {
    const checker = await runRandomTree(seed);
    const { sent, handled, deadLetters, lost } = checker.messages.totals;
    expect(checker.violations, `seed ${seed}`).toEqual([]);
    expect(handled + deadLetters + lost, `seed ${seed}`).toBe(sent);
    for (const event of Object.keys(checker.seen)) seen.add(event);
  }
  if (batch.length === BATCH) expect([...seen]).toEqual(expect.arrayContaining(REQUIRED_EVENTS));
});

test('a seed replays a whole run', async () => {
  const [first, second] = [await runRandomTree(7), await runRandomTree(7)];
  expect([second.seen, second.messages.totals]).toEqual([first.seen, first.messages.totals]);
});

describe('the checks notice a main thread that', () => {
  const without = (part, method) => (runtime) => Object.assign(runtime[part], { [method]() {} });
  const ignoring = (kind) => (runtime) => {
    const receive = runtime.receiveControl.bind(runtime);
    runtime.receiveControl = (message, ...rest) => message.kind === kind || receive(message, ...rest);
  };

  test.each([
    ['leaves asks to a dead thread open', without('peers', 'rejectAsks'), /has not settled/],
    ['does not watch again after a death', without('watches', 'renew'), /was not told/],
    ['keeps its orphans', (runtime) => Object.assign(runtime.directory, { createdBy: () => [] }), /outlives|orphan/],
    ['swallows dead letters', ignoring('event'), /unaccounted for/],
    ['does not hear that a child is stopping', ignoring('stopping'), /built anew after its stop/],
    ['leaks stopped actors', without('placement', 'vacate'), /tables have grown/],
  ])('%s', async (_, injectBug, violation) => {
    let violations = [];
    for (let seed = 1; seed <= 500 && !violations.some((each) => violation.test(each)); seed++) {
      ({ violations } = await runRandomTree(seed, (checker) => injectBug(checker.main)));
    }
    expect(violations).toContainEqual(expect.stringMatching(violation));
  });
});
