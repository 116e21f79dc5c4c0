import { deepStrictEqual } from 'node:assert';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Packet } from '../../src/index.js';
import { ROUTES, refusalOf, setUp, sizeOf, TestRef } from '../fixtures/codec.js';

const RUNS = { seed: 7, numRuns: 100 };

/** Ahead of other values, this makes the message large enough for their strings to be sliced from a window. */
const PADDING = 'p'.repeat(3000);

const text = fc
  .tuple(
    fc.constantFrom('ab', 'é\0', 'x東', '\ud800y', '🙂'),
    fc.oneof(fc.nat(20), fc.nat(300), fc.constantFrom(32, 33, 48, 49, 254, 255, 1025)),
    fc.nat(),
  )
  .map(([unit, length, id]) => String(id).padEnd(length, unit).slice(0, length));
const texts = fc.array(text, { maxLength: 150, size: 'max' });

describe('the strings of a large message', () => {
  test('arrive equal wherever they stand, message after message', () => {
    const { across } = setUp();
    const property = fc.property(texts, (list) => {
      const entries = list.map((each, i) => [each, list[i >> 1]] as const);
      const records = list.map((each) => ({ [each]: each, ref: new TestRef(each) }));
      const values = [PADDING, list, Object.fromEntries(entries), new Map(entries), records, /a東/u];
      deepStrictEqual(across(values), values);
    });
    fc.assert(property, RUNS);
  });

  test('survive a described part of a thrown value, and a refused message', () => {
    const { codec, across } = setUp();
    const property = fc.property(texts, texts, (kept, dropped) => {
      refusalOf(() => across([PADDING, dropped, Symbol()]));
      const unreadable = Object.defineProperty([...dropped, 0], dropped.length, { get: () => expect.unreachable() });
      const [, before, thrown, after] = across([PADDING, kept, codec.thrown([kept.slice(), unreadable]), kept.slice()]);
      expect([before, thrown, after]).toEqual([kept, [kept, expect.any(String)], kept]);
    });
    fc.assert(property, RUNS);
  });
});

describe('a long list of strings', () => {
  const lines = (count: number): unknown[] => Array.from({ length: count }, (_, i) => 'é'.repeat((i * 7) % 255));

  test('arrives equal with any other value at any place', () => {
    const { across } = setUp();
    const other = fc.oneof(text, fc.constantFrom(undefined, 1, {}));
    const property = fc.property(fc.integer({ min: 120, max: 400 }), fc.nat(), other, (count, place, value) => {
      const values = [lines(count).with(place % count, value), 'after'];
      deepStrictEqual(across(values), values);
    });
    fc.assert(property, RUNS);
  });

  test('is refused at the string that passes the limit', () => {
    const list = lines(300);
    const maxBytes = sizeOf([list.slice(0, 100)], 'across') + 10;
    expect(refusalOf(() => setUp({ maxBytes }).across([list])).path).toEqual([0, 100]);
  });
});

describe.each<[string, unknown]>([
  ['Latin-1 text', 'é'.repeat(40_000)],
  ['two-byte text', '\ud800東'.repeat(10_000)],
  ['Buffer', Buffer.alloc(40_000, 'abc')],
  ['part of a Float64Array', new Float64Array(9000).fill(0.5).subarray(4000)],
  ['ArrayBuffer', new Uint8Array(40_000).fill(3).buffer],
])('40 kB of %s', (_, value) => {
  test('is attached only if the packet cannot hold it', () => {
    const counts = [39_000, 41_000].map((maxInlineBytes) => {
      const packet = Object.assign(new Packet(), { maxInlineBytes });
      setUp().codec.encode([value], packet);
      expect(packet.totalBytes).toBeGreaterThan(20_000);
      return packet.attachments.length;
    });
    expect(counts).toEqual([1, 0]);
  });

  test('arrives equal, and counts the same attached or not', () => {
    const values = [value, { again: value }];
    deepStrictEqual(setUp().across(values), values);
    expect(sizeOf(values, 'across')).toBe(sizeOf(values, 'within'));
  });
});

describe.each(ROUTES)('%s', (route) => {
  const one = <T>(value: T) => setUp()[route]([value])[0] as T;
  const long = () => Array.from({ length: 500 }, (_, i): unknown => i);

  test('a long array keeps its holes and named fields', () => {
    const holey = long();
    delete holey[250];
    for (const array of [long(), holey, long().with(9, undefined), Object.assign(long(), { total: 1 })]) {
      deepStrictEqual(one(array), array);
    }
    expect(refusalOf(() => one(Object.assign(long(), { [Symbol('s')]: 1 }))).reason).toMatch(/symbol/);
  });

  test('a dictionary keeps its prototype, its order and awkward keys', () => {
    const dictionary = Object.fromEntries([['__proto__', 1], ['toString', 2], ...long().map((i) => [`k${i}`, {}])]);
    dictionary.self = dictionary;
    const copy = one(dictionary);
    deepStrictEqual(copy, dictionary);
    expect(Object.keys(copy)).toEqual(Object.keys(dictionary));
  });
});

test('records arrive equal while their shapes are new, cached and compiled, in a huge message too', () => {
  const huge = Array.from({ length: 40 }, () => 'x'.repeat(30_000));
  const { across } = setUp();
  const key = fc.oneof(fc.constantFrom('', '\0'.repeat(16), 'ÿ'.repeat(16), '__proto__', '1', '"', 'a', 'b'), text);
  const property = fc.property(fc.array(fc.array(key, { maxLength: 5 }), { maxLength: 4 }), (shapes) => {
    for (const count of [1, 1, 1, 250, 1]) {
      const row = (id: number) => shapes.map((keys) => Object.fromEntries(keys.map((each, i) => [each, id + i])));
      const rows = Array.from({ length: count }, (_, id) => row(id));
      deepStrictEqual(across([rows]), [rows]);
      if (count > 1) deepStrictEqual(across([huge, rows])[1], rows);
    }
  });
  fc.assert(property, RUNS);
});
