import { expect, test } from 'vitest';
import { StartQueue } from '../../src/dispatch/start-queue.js';

test('new actors start deepest first, and siblings in the order of spawning', () => {
  const queue = new StartQueue<string>();
  for (const name of ['b2', 'a1', 'c3', 'd2', 'e1', 'f3']) queue.add(name, Number(name[1]));
  expect(Array.from({ length: 6 }, () => queue.take())).toEqual(['c3', 'f3', 'b2', 'd2', 'a1', 'e1']);
  expect(queue.empty).toBe(true);
});

test('no depth is starved while shallower and deeper actors keep coming', () => {
  const queue = new StartQueue<number>();
  const started = new Set<number>();
  for (const depth of [1, 1, 2, 3, 4, 4]) queue.add(depth, depth);
  for (let starts = 0; starts < 10_000; starts++) {
    const depth = queue.take();
    started.add(depth);
    queue.add(depth, depth);
  }
  expect([...started].sort()).toEqual([1, 2, 3, 4]);
});
