/** For more seeds: SEEDS=5000 npx vitest run test/persistence/random-failures */
import { expect, test } from 'vitest';
import { seeds } from '../fixtures/simulation.js';
import { range } from './fixtures/harness.js';
import { ACCOUNTS, OPENING_BALANCE, runTransfers } from './fixtures/random-transfers.js';

const BATCH = 25;
const all = seeds(50);
const batches = range(Math.ceil(all.length / BATCH)).map((index) => {
  const batch = all.slice(index * BATCH, (index + 1) * BATCH);
  return [batch[0], batch.at(-1), batch];
});

/** Each batch must reach all of these, or it would pass without testing anything. */
const REQUIRED_EVENTS = [
  'commit before',
  'commit after',
  'commitOffsets after',
  'kill',
  'journal kill',
  'restart',
  'acknowledged',
];

function audit({ states, commands, projected, dueMessages, seen }, where) {
  const events = states.flatMap(({ history }) => history);
  const ids = (kind, matches) => events.filter((each) => each.kind === kind && matches(each)).map(({ id }) => id);
  expect(dueMessages, where).toEqual([]);
  expect(
    states.reduce((sum, { balance }) => sum + balance, 0),
    where,
  ).toBe(ACCOUNTS.length * OPENING_BALANCE);

  for (const { id, outcome } of commands) {
    const times = ids('sent', (event) => event.id === id).length;
    if (outcome.done) seen.add('acknowledged');
    const allowed = outcome.done ? [1] : outcome.error.name === 'Rejection' ? [0] : [0, 1];
    expect(allowed, `${where}, transfer ${id}`).toContain(times);
  }

  for (const from of ACCOUNTS) {
    for (const to of ACCOUNTS) {
      const between = (event) => event.from === from && event.to === to;
      expect(ids('received', between), `${where}, ${from} to ${to}`).toEqual(ids('sent', between));
    }
  }

  // Outside the database an event may be handled again, but none is skipped, and none comes early.
  const firsts = [...new Map(projected.map((each) => [each.position, each])).values()];
  expect(
    firsts.map(({ position }) => position),
    where,
  ).toEqual(range(events.length).map((n) => n + 1));
  const histories = ACCOUNTS.map((id) => firsts.filter((each) => each.id === id).map(({ event }) => event));
  expect(histories, where).toEqual(states.map(({ history }) => history));
}

test.each(batches)('money is conserved amid random failures, seeds %i to %i', async (_first, _last, batch) => {
  const seen = new Set();
  for (const seed of batch) {
    const run = await runTransfers(seed);
    audit(run, `seed ${seed}`);
    for (const event of run.seen) seen.add(event);
  }
  if (batch.length === BATCH) expect([...seen]).toEqual(expect.arrayContaining(REQUIRED_EVENTS));
});
