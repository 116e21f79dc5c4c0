import { expect, test } from 'vitest';
import {
  addMember,
  advance,
  emptyTable,
  MAX_MEMBERS,
  parseTable,
  removeMember,
} from '../src/membership/membership-table.js';
import { entry, finishStep, idOf, settle, stableTable } from './fixtures/membership-tables.js';

const ids = (list: readonly { id: string }[]): string[] => list.map(({ id }) => id);

test('a join goes through the three phases, each of which waits for every member', () => {
  const table = stableTable(['a']);
  addMember(table, entry('b'));
  advance(table);
  for (const phase of ['hand-over', 'switch', 'flush']) {
    const { view } = table;
    table.members[0]!.done = table.step;
    advance(table);
    expect(table).toMatchObject({ phase, view });
    expect([ids(table.from), ids(table.to)]).toEqual([[idOf('a')], [idOf('a'), idOf('b')]]);
    finishStep(table);
    expect(table.view).toBeGreaterThan(view);
  }
  expect(table).toMatchObject({ phase: 'stable', from: table.to });
});

test('a stable table stays as it is', () => {
  const table = stableTable(['a', 'b']);
  const before = structuredClone(table);
  advance(table);
  expect(table).toEqual(before);
});

test('one that joins during a move takes part in it, and becomes a host in the next', () => {
  const table = stableTable(['a']);
  addMember(table, entry('b'));
  advance(table);
  for (const member of table.members) member.done = table.step;
  addMember(table, entry('c'));
  advance(table);
  expect([table.phase, ids(table.to)]).toEqual(['hand-over', ['a', 'b'].map(idOf)]);
  for (let step = 0; step < 3; step++) finishStep(table);
  expect([table.phase, ids(table.from), ids(table.to)]).toEqual([
    'hand-over',
    ['a', 'b'].map(idOf),
    ['a', 'b', 'c'].map(idOf),
  ]);
});

test('a loss starts no move, and ends the wait for that member', () => {
  const table = stableTable(['a', 'b', 'c']);
  removeMember(table, idOf('c'), 'lost');
  advance(table);
  expect(table).toMatchObject({ phase: 'stable', left: [] });

  table.members[1]!.leaving = true;
  advance(table);
  table.members[0]!.done = table.step;
  removeMember(table, idOf('b'), 'lost');
  advance(table);
  expect([table.phase, ids(table.from), ids(table.to)]).toEqual(['switch', [idOf('a')], [idOf('a')]]);
});

test('a member that is leaving needs one move, however long it stays', () => {
  const table = stableTable(['a', 'b']);
  const { step } = table;
  table.members[0]!.leaving = true;
  expect(settle(table).step).toBe(step + 4);
});

test('only the last to have left are remembered', () => {
  const table = emptyTable();
  for (let number = 0; number <= MAX_MEMBERS; number++) removeMember(table, idOf(`m${number}`), 'left');
  expect([table.left.length, table.left[0]]).toEqual([MAX_MEMBERS, idOf('m1')]);
});

test('a table is read as it was written', () => {
  const table = stableTable(['a', 'b']);
  table.members[0]!.leaving = true;
  expect(parseTable(JSON.stringify(settle(table)))).toEqual(table);
});

test.each([
  [{ format: 3 }, 'needs a newer corecast'],
  [{ wireVersion: '2' }, 'damaged'],
  [{ view: 1.5 }, 'damaged'],
  [{ phase: 'resting' }, 'damaged'],
  [{ members: [null] }, 'damaged'],
  [{ members: [{ ...entry('a'), name: 'a b' }] }, 'damaged'],
  [{ from: [{ id: idOf('b'), leaving: false }] }, 'damaged'],
  [{ to: [{ id: idOf('a'), leaving: true, since: 'now' }] }, 'damaged'],
  [{ left: 'a' }, 'damaged'],
])('one with %j is refused', (change, why) => {
  expect(() => parseTable(JSON.stringify({ ...stableTable(['a']), ...change }))).toThrow(why);
});
