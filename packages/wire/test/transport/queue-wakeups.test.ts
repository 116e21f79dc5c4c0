import { expect, test } from 'vitest';
import { createSharedQueue, type Readiness, SharedQueue } from '../../src/index.js';

/** A queue with 40 hosts, in slots 1 to 40, that all want work. */
function setUp(readiness: (slot: number) => Readiness) {
  const slots = Array.from({ length: 40 }, (_, host) => host + 1);
  const alarmed: number[] = [];
  const alarm = (slot: number) => void alarmed.push(slot);
  const { wakeups } = new SharedQueue(createSharedQueue(slots, 1024), { ownSlot: 0, alarm, readiness, after() {} });
  for (const host of slots.keys()) wakeups.wantWork(host, true);
  const offer = () => {
    wakeups.offerWork();
    return alarmed.splice(0);
  };
  return { wakeups, offer };
}

test.each([
  ['one host that is certain to look', () => 'certain', [1]],
  ['two hosts that are likely to look', () => 'likely', [1, 2]],
  [
    'hosts that may be in a long handler, until one is certain',
    (slot) => (slot < 3 ? 'doubtful' : 'certain'),
    [1, 2, 3],
  ],
] as [string, (slot: number) => Readiness, number[]][])('a producer wakes %s', (_, readiness, slots) => {
  expect(setUp(readiness).offer()).toEqual(slots);
});

test('nobody is woken while a host searches, and only one host searches at a time', () => {
  const { wakeups, offer } = setUp(() => 'certain');
  expect([wakeups.search(35), wakeups.search(2)]).toEqual([true, false]);
  wakeups.pause(2);
  wakeups.endSearch(2);
  expect(offer()).toEqual([]);
  wakeups.pause(35);
  expect([wakeups.search(2), wakeups.search(35)]).toEqual([false, true]);
  expect(offer()).toEqual([]);
  wakeups.endSearch(35);
  expect(offer()).toEqual([1]);
});

test('a searcher that stays paused loses its place, and another host is woken', () => {
  const { wakeups, offer } = setUp(() => 'certain');
  wakeups.search(35);
  wakeups.pause(35);
  expect(offer()).toEqual([1]);
  expect([wakeups.search(0), wakeups.search(35)]).toEqual([true, false]);
});
