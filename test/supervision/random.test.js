/** For more seeds: SEEDS=10000 npx vitest run test/supervision/random */
import { describe, expect, test } from 'vitest';
import { seeds } from '../fixtures/simulation.js';
import { runRandomTree } from './fixtures/random-tree.js';

const BATCH = 50;
const all = seeds(200);
const batches = Array.from({ length: Math.ceil(all.length / BATCH) }, (_, index) => {
  const batch = all.slice(index * BATCH, (index + 1) * BATCH);
  return [batch[0], batch.at(-1), batch];
});

/** A run that reached none of these would pass and show nothing. */
const TROUBLES = ['kill', 'restart', 'notice', 'drop', 'pool', 'pinned', 'THREAD_LOST', 'ACTOR_INIT', 'ASK_TIMEOUT'];

test.each(batches)('random trees keep every invariant, seeds %i to %i', async (_first, _last, batch) => {
  const seen = new Set();
  for (const seed of batch) {
    const world = await runRandomTree(seed);
    const { sent, handled, deadLetters, lost } = world.ledger.totals;
    expect(world.faults, `seed ${seed}`).toEqual([]);
    expect(handled + deadLetters + lost, `seed ${seed}`).toBe(sent);
    for (const trouble of Object.keys(world.seen)) seen.add(trouble);
  }
  if (batch.length === BATCH) expect([...seen]).toEqual(expect.arrayContaining(TROUBLES));
});

test('a seed replays a whole run', async () => {
  const [first, second] = [await runRandomTree(7), await runRandomTree(7)];
  expect([second.seen, second.ledger.totals]).toEqual([first.seen, first.ledger.totals]);
});

describe('the checks notice a main thread that', () => {
  const without = (part, method) => (stage) => Object.assign(stage[part], { [method]() {} });
  const deafTo = (kind) => (stage) => {
    const note = stage.note.bind(stage);
    stage.note = (news, ...rest) => news.kind === kind || note(news, ...rest);
  };

  test.each([
    ['leaves asks to a dead thread open', without('asks', 'rejectWhere'), /has not settled/],
    ['does not watch again after a death', without('watches', 'renew'), /was not told/],
    ['keeps its orphans', (stage) => Object.assign(stage.directory, { outlive: () => [] }), /outlives|orphan/],
    ['swallows dead letters', deafTo('event'), /unaccounted for/],
    ['does not hear that a child is stopping', deafTo('stopping'), /built anew after its stop/],
    ['leaks stopped actors', without('placement', 'vacate'), /tables have grown/],
  ])('%s', async (_, sabotage, fault) => {
    let faults = [];
    for (let seed = 1; seed <= 500 && !faults.some((each) => fault.test(each)); seed++) {
      ({ faults } = await runRandomTree(seed, (world) => sabotage(world.main)));
    }
    expect(faults).toContainEqual(expect.stringMatching(fault));
  });
});
