import fc from 'fast-check';
import { expect, test } from 'vitest';
import { NOT_QUEUED, type QueuedTimer, TimerQueue } from '../../src/base/timer-queue.js';

test('the first timer is the earliest, after any series of additions and deletions', () => {
  const steps = fc.array(fc.tuple(fc.nat(50), fc.option(fc.nat(), { freq: 2 })), { maxLength: 200, size: 'max' });
  fc.assert(
    fc.property(steps, (additions) => {
      const queue = new TimerQueue<QueuedTimer>();
      const added: QueuedTimer[] = [];
      const queued = new Set<QueuedTimer>();
      for (const [dueAt, toDelete] of additions) {
        const timer = { dueAt, index: NOT_QUEUED };
        added.push(timer);
        queued.add(timer);
        queue.add(timer);
        if (toDelete === null) continue;
        // It may have been deleted before.
        queued.delete(added[toDelete % added.length]!);
        queue.delete(added[toDelete % added.length]!);
      }
      const order: number[] = [];
      for (let timer = queue.first; timer !== undefined; timer = queue.first) {
        order.push(timer.dueAt);
        queue.delete(timer);
      }
      expect(order).toEqual([...queued].map(({ dueAt }) => dueAt).sort((a, b) => a - b));
    }),
  );
});
