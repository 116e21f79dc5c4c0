import { expect, test } from 'vitest';
import { ChurnMap } from '../../src/base/churn-map.js';

/** Enough keys for the map to be renewed several times. */
const MANY = 20_000;

function churn(map: ChurnMap<number, string>) {
  for (let key = 1000; key < MANY; key++) {
    map.set(key, 'passing');
    map.delete(key - 1);
  }
  map.delete(MANY - 1);
}

test('entries keep their values and their order while others come and go', () => {
  const map = new ChurnMap<number, string>();
  for (const key of [3, 1, 2]) map.set(key, `v${key}`);
  churn(map);
  expect([...map].join(' ')).toBe('3,v3 1,v1 2,v2');
  expect([map.size, map.get(1), map.has(2), map.has(1000)]).toEqual([3, 'v1', true, false]);
});

test('an iteration sees what is deleted and added during it, however much that is', () => {
  const map = new ChurnMap<number, string>();
  for (const key of [1, 2, 3]) map.set(key, 'early');
  const seen = [];
  for (const [key] of map) {
    seen.push(key);
    if (key !== 1) continue;
    churn(map);
    map.delete(2);
    map.set(4, 'late');
  }
  expect(seen).toEqual([1, 3, 4]);
});
