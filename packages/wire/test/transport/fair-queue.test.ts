import { deepStrictEqual, strictEqual } from 'node:assert';
import fc from 'fast-check';
import { test } from 'vitest';
import { type FairEntry, FairQueue, MAX_OVERTAKES } from '../../src/transport/fair-queue.js';

type Entry = FairEntry<true>;

test('a fair queue serves what a search of an array would, through removals and restores', () => {
  const step = fc.oneof(
    { weight: 8, arbitrary: fc.record({ push: fc.integer({ min: -3, max: 3 }) }) },
    { weight: 5, arbitrary: fc.constant({ shift: true }) },
    { weight: 2, arbitrary: fc.record({ remove: fc.nat() }) },
    fc.record({ restore: fc.nat(4) }),
  );
  const property = fc.property(fc.array(step, { size: 'max', maxLength: 300 }), (steps) => {
    const queue = new FairQueue<Entry>();
    const [waiting, served]: [Entry[], Entry[]] = [[], []];
    let overtakes = 0;
    const expected = () =>
      (overtakes < MAX_OVERTAKES ? waiting.toSorted((a, b) => a.priority - b.priority) : waiting)[0];
    for (const [arrival, each] of steps.entries()) {
      if ('push' in each) {
        waiting.push({ value: true, priority: each.push, arrival });
        queue.push(waiting.at(-1));
      } else if ('restore' in each) {
        const entries = served.splice(0, each.restore).map((entry): Entry => ({ ...entry, value: true }));
        queue.restore(entries);
        waiting.push(...entries);
        waiting.sort((a, b) => a.arrival - b.arrival);
        if (entries.length > 0) overtakes = MAX_OVERTAKES;
      } else if (waiting.length === 0) {
        continue;
      } else if ('remove' in each) {
        queue.remove(waiting.splice(each.remove % waiting.length, 1)[0]);
      } else {
        const index = waiting.indexOf(expected());
        overtakes = index === 0 ? 0 : overtakes + 1;
        served.push(...waiting.splice(index, 1));
        queue.shift();
      }
      if (waiting.length === 0) overtakes = 0;
      strictEqual(queue.first, expected());
      deepStrictEqual([queue.length, [...queue]], [waiting.length, waiting]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
