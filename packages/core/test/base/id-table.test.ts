import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { IdTable } from '../../src/base/id-table.js';

test('it holds what a Map would, in the order of the ids, also across gaps', () => {
  const step = fc.oneof(
    { weight: 3, arbitrary: fc.record({ gap: fc.constantFrom(1, 1, 1, 2, 16, 4096) }) },
    { weight: 2, arbitrary: fc.record({ remove: fc.nat() }) },
  );
  const property = fc.property(fc.constantFrom(0, 2 ** 32 - 50), fc.array(step, { size: 'large' }), (first, steps) => {
    const [table, model] = [new IdTable<string>(), new Map<number, string>()];
    const used: number[] = [];
    let id = first;
    for (const each of steps) {
      if ('gap' in each) {
        id += each.gap;
        used.push(id);
        table.set(id, `value ${id}`);
        model.set(id, `value ${id}`);
      } else {
        const removed = used[each.remove % used.length] ?? 0;
        table.delete(removed);
        model.delete(removed);
      }
    }
    expect(table.size).toBe(model.size);
    expect([...table]).toEqual([...model]);
    expect([0, ...used].map((each) => table.get(each))).toEqual([0, ...used].map((each) => model.get(each)));
  });
  fc.assert(property, { seed: 1 });
});

test('an id that is set again has one entry', () => {
  const table = new IdTable<string>();
  for (const [id, value] of [
    [1, 'old'],
    [17, 'other'],
    [1, 'new'],
  ] as const)
    table.set(id, value);
  expect([table.size, table.get(1), table.get(17)]).toEqual([2, 'new', 'other']);
});

test('iteration passes over what is deleted meanwhile, and the table works on after a large burst', () => {
  const table = new IdTable<number>();
  for (let id = 1; id <= 10_000; id++) table.set(id, id);
  const seen = [];
  for (const [id] of table) {
    seen.push(id);
    table.delete(id);
    table.delete(id + 1);
  }
  expect(seen).toEqual(Array.from({ length: 5000 }, (_, index) => 2 * index + 1));
  table.set(10_001, 7);
  expect([...table]).toEqual([[10_001, 7]]);
});

test('the memory of a burst is given back while a few entries stay', () => {
  setFlagsFromString('--expose-gc');
  const heapBytes = (): number => {
    runInNewContext('gc')();
    return process.memoryUsage().heapUsed;
  };
  const [table, count, stays] = [new IdTable<number>(), 2 ** 20, (id: number) => id % 2 ** 16 === 0];
  const before = heapBytes();
  for (let id = 1; id <= count; id++) table.set(id, id);
  for (let id = 1; id <= count; id++) if (!stays(id)) table.delete(id);
  expect(heapBytes() - before).toBeLessThan(2 ** 21);
  expect([...table]).toEqual(Array.from({ length: 16 }, (_, index) => Array(2).fill((index + 1) * 2 ** 16)));
});
