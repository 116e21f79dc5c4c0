import { createSharedQueue, SharedQueue } from '@corecast/wire';
import { expect, test } from 'vitest';
import { Standby } from '../../src/extensions/routing/standby.js';

const NOW = 1000;

function setUp({ host = 1, messageMs = 0.0005, isOversubscribed = true, firstHostStartedAt = NOW - 0.1 }) {
  const timers: (() => void)[] = [];
  const queue = { open: 0, beginAsync: () => queue.open++, endAsync: () => queue.open-- };
  const clock = { now: () => NOW, after: (_: number, callback: () => void) => timers.push(callback) };
  const shared = new SharedQueue(createSharedQueue([1, 2], 1024), {
    alarm() {},
    ownSlot: 2,
    readiness: () => 'certain',
    after() {},
  });
  shared.recordStart(0, firstHostStartedAt);
  shared.recordStart(1, NOW);
  const standby = new Standby({ clock, queue, isOversubscribed }, shared, host);
  for (let sample = 0; sample < 100; sample++) standby.record(messageMs);
  return { standby, timers, queue };
}

test.each([
  ['short messages that the first host serves, and too few cores', {}, true],
  ['a core for each thread', { isOversubscribed: false }, false],
  ['messages of 20 µs', { messageMs: 0.02 }, false],
  ['handlers that await', { messageMs: Infinity }, false],
  ['a first host that is blocked', { firstHostStartedAt: NOW - 5 }, false],
  ['the first host itself', { host: 0 }, false],
])('whether a host stands by, with %s', (_, options, expected) => {
  expect(setUp(options).standby.wouldHelp).toBe(expected);
});

test('a thread does not count as idle until its standby has ended and it has looked for work', () => {
  const { standby, timers, queue } = setUp({});
  const states = [];
  const note = () => states.push([standby.isOn, queue.open]);
  standby.begin(note);
  note();
  timers[0]();
  note();
  expect(states).toEqual([
    [true, 1],
    [false, 1],
    [false, 0],
  ]);
});
