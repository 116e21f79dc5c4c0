import { expect, test } from 'vitest';
import { admit, advance, emptyRoster, MAX_MEMBERS, parseRoster, strike } from '../src/membership/roster.js';
import { entry, finishStep, idOf, settle, stableRoster } from './roster-fixture.js';

const ids = (list: readonly { id: string }[]): string[] => list.map(({ id }) => id);

test('a join goes through the three phases, each of which waits for every member', () => {
  const roster = stableRoster(['a']);
  admit(roster, entry('b'));
  advance(roster);
  for (const phase of ['hand-over', 'switch', 'flush']) {
    const { view } = roster;
    roster.members[0]!.done = roster.step;
    advance(roster);
    expect(roster).toMatchObject({ phase, view });
    expect([ids(roster.from), ids(roster.to)]).toEqual([[idOf('a')], [idOf('a'), idOf('b')]]);
    finishStep(roster);
    expect(roster.view).toBeGreaterThan(view);
  }
  expect(roster).toMatchObject({ phase: 'stable', from: roster.to });
});

test('a stable roster stays as it is', () => {
  const roster = stableRoster(['a', 'b']);
  const before = structuredClone(roster);
  advance(roster);
  expect(roster).toEqual(before);
});

test('one that joins during a move takes part in it, and gets its seat in the next', () => {
  const roster = stableRoster(['a']);
  admit(roster, entry('b'));
  advance(roster);
  for (const member of roster.members) member.done = roster.step;
  admit(roster, entry('c'));
  advance(roster);
  expect([roster.phase, ids(roster.to)]).toEqual(['hand-over', ['a', 'b'].map(idOf)]);
  for (let step = 0; step < 3; step++) finishStep(roster);
  expect([roster.phase, ids(roster.from), ids(roster.to)]).toEqual([
    'hand-over',
    ['a', 'b'].map(idOf),
    ['a', 'b', 'c'].map(idOf),
  ]);
});

test('a loss starts no move, and ends the wait for that member', () => {
  const roster = stableRoster(['a', 'b', 'c']);
  strike(roster, idOf('c'), 'lost');
  advance(roster);
  expect(roster).toMatchObject({ phase: 'stable', left: [] });

  roster.members[1]!.leaving = true;
  advance(roster);
  roster.members[0]!.done = roster.step;
  strike(roster, idOf('b'), 'lost');
  advance(roster);
  expect([roster.phase, ids(roster.from), ids(roster.to)]).toEqual(['switch', [idOf('a')], [idOf('a')]]);
});

test('a member that is leaving needs one move, however long it stays', () => {
  const roster = stableRoster(['a', 'b']);
  const { step } = roster;
  roster.members[0]!.leaving = true;
  expect(settle(roster).step).toBe(step + 4);
});

test('only the last to have left are remembered', () => {
  const roster = emptyRoster();
  for (let number = 0; number <= MAX_MEMBERS; number++) strike(roster, idOf(`m${number}`), 'left');
  expect([roster.left.length, roster.left[0]]).toEqual([MAX_MEMBERS, idOf('m1')]);
});

test('a roster is read as it was written', () => {
  const roster = stableRoster(['a', 'b']);
  roster.members[0]!.leaving = true;
  expect(parseRoster(JSON.stringify(settle(roster)))).toEqual(roster);
});

test.each([
  [{ format: 2 }, 'needs a newer corecast'],
  [{ view: 1.5 }, 'damaged'],
  [{ phase: 'resting' }, 'damaged'],
  [{ members: [null] }, 'damaged'],
  [{ members: [{ ...entry('a'), name: 'a b' }] }, 'damaged'],
  [{ from: [{ id: idOf('b'), leaving: false }] }, 'damaged'],
  [{ to: [{ id: idOf('a'), leaving: true, since: 'now' }] }, 'damaged'],
  [{ left: 'a' }, 'damaged'],
])('one with %j is refused', (change, why) => {
  expect(() => parseRoster(JSON.stringify({ ...stableRoster(['a']), ...change }))).toThrow(why);
});
