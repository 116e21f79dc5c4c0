import { expect, test } from 'vitest';
import { BatchTime } from '../../src/extensions/routing/batch-time.js';

/** Runs batches of 10 ms from `from` to `to`, and returns the time that the last was given. */
function runBatches(time: BatchTime, from: number, to: number): number {
  let given = 0;
  for (let now = from; now <= to; now += 10) {
    given = time.begin(now);
    time.end(now + 10);
  }
  return given;
}

test('batches take a hundredth of the time for which there has been nothing else, within bounds', () => {
  expect([0, 20, 300, 5000].map((ms) => runBatches(new BatchTime(), 1000, 1000 + ms))).toEqual([0.25, 0.25, 3, 8]);
});

test('they are short again after another call, or after a pause', () => {
  const time = new BatchTime();
  runBatches(time, 0, 1000);
  time.interrupt();
  expect(runBatches(time, 1010, 1010)).toBe(0.25);
  expect(runBatches(time, 1020, 2020)).toBe(8);
  expect(runBatches(time, 2100, 2100)).toBe(0.25);
});
