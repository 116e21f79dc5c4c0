import { expect, test } from 'vitest';
import { Nursery } from '../src/dispatch/nursery.js';

test('new actors start deepest first, and siblings in the order of spawning', () => {
  const nursery = new Nursery<string>();
  for (const name of ['b2', 'a1', 'c3', 'd2', 'e1', 'f3']) nursery.add(name, Number(name[1]));
  expect(Array.from({ length: 6 }, () => nursery.take())).toEqual(['c3', 'f3', 'b2', 'd2', 'a1', 'e1']);
  expect(nursery.empty).toBe(true);
});

test('no depth is starved while shallower and deeper actors keep coming', () => {
  const nursery = new Nursery<number>();
  const started = new Set<number>();
  for (const depth of [1, 1, 2, 3, 4, 4]) nursery.add(depth, depth);
  for (let starts = 0; starts < 10_000; starts++) {
    const depth = nursery.take();
    started.add(depth);
    nursery.add(depth, depth);
  }
  expect([...started].sort()).toEqual([1, 2, 3, 4]);
});
