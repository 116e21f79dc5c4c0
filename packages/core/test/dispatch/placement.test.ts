import { createDoorbells, Doorbell } from '@corecast/wire';
import { expect, test } from 'vitest';
import { ClassProfiles, workMs } from '../../src/dispatch/class-profiles.js';
import { SharedThreads } from '../../src/dispatch/shared-threads.js';
import { ThreadLoad } from '../../src/dispatch/thread-load.js';
import { ThreadTable } from '../../src/dispatch/thread-table.js';

const SLOTS = [1, 3, 5];

function setUp() {
  const table = new ThreadTable(8);
  const doorbells = createDoorbells(table.slots);
  const load = new ThreadLoad(table, new Doorbell(doorbells, 0), 0);
  const threads = new SharedThreads(SLOTS.length, 0, load, (ordinal) => SLOTS[ordinal]!);
  let serial = 0;
  return {
    table,
    threads,
    take: (now: number) => threads.take('Worker', ++serial, now),
    enterHandler(slot: number, now: number) {
      new Doorbell(doorbells, slot).unpark();
      table.setActiveAt(slot, now);
    },
  };
}

test('threads that have worked hard lately, or are in a long handler, come last in a round', () => {
  const { table, take, enterHandler } = setUp();
  table.setUtilization(1, 0.9, 990);
  enterHandler(3, 990);
  expect([take(1000), take(1000), take(1000)]).toEqual([5, 1, 3]);
});

test('an old utilization does not count', () => {
  const { table, take } = setUp();
  table.setUtilization(1, 0.9, 500);
  expect(take(1000)).toBe(1);
});

test('actors that come far apart keep away from a busy thread', () => {
  const { take, enterHandler } = setUp();
  enterHandler(3, 500);
  expect([1000, 2000, 3000, 4000].map(take)).toEqual([1, 5, 1, 5]);
});

test('when every thread is stuck, they take turns', () => {
  const { take, enterHandler } = setUp();
  for (const slot of SLOTS) enterHandler(slot, 500);
  for (const _ of SLOTS) take(1000);
  expect([2000, 2000, 2000].map(take).sort()).toEqual(SLOTS);
});

test("a pool's routees get a thread each, even one that is stuck", () => {
  const { threads, take, enterHandler } = setUp();
  enterHandler(3, 500);
  for (const _ of SLOTS) take(1000);
  expect(threads.takeApart('Worker', 10, 6, 2000).sort()).toEqual([1, 1, 3, 3, 5, 5]);
});

test.each([
  ['short handlers that each send one', () => [0.001, 1], true],
  ['the same, with one pause of the collector', (step: number) => [step === 990 ? 20 : 0.0005, 1], true],
  ['handlers of 4 µs', () => [0.004, 1], false],
  ['one long handler in fifty', (step: number) => [step % 50 === 0 ? 10 : 0.001, 1], false],
  ['short handlers that seldom send', (step: number) => [0.0001, Number(step % 10 === 0)], false],
])('whether a class only passes messages, with %s', (_, sample, expected) => {
  const profiles = new ClassProfiles();
  for (let step = 0; step < 1000; step++) profiles.record('Relay', ...(sample(step) as [number, number]));
  expect([profiles.onlyPassesMessages('Relay'), profiles.onlyPassesMessages('Other')]).toEqual([expected, false]);
});

test.each([
  ['a relay that has been spread, and must wake the next thread', 0.03, 1, true],
  ['a relay that has been spread, while the next thread polls', 0.002, 0, true],
  ['an actor that computes, and then wakes a thread', 0.1, 1, false],
  ['an actor that computes a little, and wakes none', 0.01, 0, false],
])('the cost of a crossing does not count as work: %s', (_, ms, wakeUps, expected) => {
  const profiles = new ClassProfiles();
  for (let step = 0; step < 100; step++) profiles.record('Relay', workMs(ms, 1, wakeUps), 1);
  expect(profiles.onlyPassesMessages('Relay')).toBe(expected);
});
