import { deepStrictEqual } from 'node:assert';
import { decodeValue, encodeExactly, encodeValue } from '@corecast/persistence/internal';
import fc from 'fast-check';
import { expect, test } from 'vitest';

const encode = (value) => encodeValue(value, 'event');
const nested = (depth, wrap) => Array.from({ length: depth }).reduce(wrap, 0);

const text = fc.oneof(
  fc.constantFrom('$', '"$"', 'value', 'Date', '__proto__', 'constructor', 'toJSON', '0', ''),
  fc.string({ unit: fc.nat(0xffff).map((unit) => String.fromCharCode(unit)) }),
  fc.string({ unit: fc.constantFrom('\0', '\ud800', '\udc00', '"', '\\', '$') }),
);
const { value: anyValue } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(null, undefined, true, false, -0, Number.NaN, Infinity, -Infinity),
    text,
    fc.oneof(fc.double(), fc.bigInt(), fc.date({ noInvalidDate: true })),
    fc.oneof(
      fc.uint8Array(),
      fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    ),
    fc.array(tie('value'), { maxLength: 4 }),
    fc.array(tie('value'), { maxLength: 4 }).map((members) => new Set(members)),
    fc.array(fc.tuple(tie('value'), tie('value')), { maxLength: 3 }).map((entries) => new Map(entries)),
    fc.array(fc.tuple(text, tie('value')), { maxLength: 4 }).map(Object.fromEntries),
  ),
}));

test('any storable value comes back equal and in order, from text that any database can hold', () => {
  const roundTrip = (value) => {
    const stored = encode(value);
    expect(stored.isWellFormed() && !stored.includes('\0')).toBe(true);
    deepStrictEqual(decodeValue(stored), value);
    expect(encode(decodeValue(stored))).toBe(stored);
  };
  fc.assert(fc.property(anyValue, roundTrip), { seed: 1, numRuns: 1000 });
});

test('what JSON can hold is stored as plain JSON', () => {
  const plain = (json) => {
    fc.pre(!json.includes('"$"'));
    expect(encode(JSON.parse(json))).toBe(json);
  };
  fc.assert(fc.property(fc.json(), plain), { seed: 2, numRuns: 300 });
});

// Databases hold these texts. They must never change.
test.each([
  [{ a: [1, 1.5, 1e21, null, true], b: 'é\0\ud800' }, '{"a":[1,1.5,1e+21,null,true],"b":"é\\u0000\\ud800"}'],
  [undefined, '{"$":"undefined"}'],
  [{ a: undefined }, '{"a":{"$":"undefined"}}'],
  [-0, '{"$":"number","value":"-0"}'],
  [Number.NaN, '{"$":"number","value":"NaN"}'],
  [Infinity, '{"$":"number","value":"Infinity"}'],
  [-Infinity, '{"$":"number","value":"-Infinity"}'],
  [-(2n ** 64n), '{"$":"bigint","value":"-18446744073709551616"}'],
  [new Date(1), '{"$":"Date","value":"1970-01-01T00:00:00.001Z"}'],
  [new Date(8.64e15), '{"$":"Date","value":"+275760-09-13T00:00:00.000Z"}'],
  [new Date(Number.NaN), '{"$":"Date","value":null}'],
  [Buffer.from([251, 255]), '{"$":"Buffer","value":"+/8="}'],
  [new Uint8Array([0, 1, 2]).subarray(1, 2), '{"$":"Uint8Array","value":"AQ=="}'],
  [new Map([[1n, 'a']]), '{"$":"Map","value":[[{"$":"bigint","value":"1"},"a"]]}'],
  [new Set(['b', 'a']), '{"$":"Set","value":["b","a"]}'],
  [{ $: 'Date', value: null }, '{"$":"Object","value":[["$","Date"],["value",null]]}'],
])('%o is stored as %s', (value, stored) => {
  expect(encode(value)).toBe(stored);
  expect(decodeValue(stored)).toStrictEqual(value);
});

test.each(['{"__proto__":{"a":1}}', '{"__proto__":{"a":1},"b":"$"}', '{"__proto__":{"a":1},"$":1}'])(
  'the key __proto__ is just a key in %s',
  (json) => {
    const copy = decodeValue(encode(JSON.parse(json)));
    expect(Object.getPrototypeOf(copy)).toBe(Object.prototype);
    expect(JSON.stringify(copy)).toBe(json);
  },
);

test('an object without a prototype comes back as a plain one, except from a snapshot', () => {
  const bare = Object.assign(Object.create(null), JSON.parse('{"a":1,"__proto__":2}'));
  deepStrictEqual(decodeValue(encode(bare)), { ...bare });
  expect(encodeExactly(bare, 'state')).toBe('{"$":"bare","value":[["a",1],["__proto__",2]]}');
  deepStrictEqual(decodeValue(encodeExactly(bare, 'state')), bare);
});

test.each([{ get: () => 1, enumerable: true }, { value: 1 }])('a snapshot refuses the property %o', (property) => {
  const state = { cart: Object.defineProperty({}, 'total', property) };
  expect(() => encodeExactly(state, 'state')).toThrow('Cannot store state.cart.total: a getter, or a property');
});

test('an object that is held twice is stored once, and a date twice', () => {
  const [item, at] = [{ n: 1 }, new Date(1)];
  const date = '{"$":"Date","value":"1970-01-01T00:00:00.001Z"';
  expect(encode({ list: [item], first: item })).toBe('{"list":[{"n":1}],"first":{"$":"ref","ref":["list",0]}}');
  expect(encode([at, at])).toBe(`[${date}},${date},"ref":[0]}]`);
});

test('the texts with which the tags ref and bare were introduced are still read', () => {
  const state = decodeValue(
    '{"index":{"$":"bare","value":[["tea",{"n":1}]]},"map":{"$":"Map","value":[[{"k":1},[2]]]},' +
      '"set":{"$":"Set","value":[{"$":"Date","value":"1970-01-01T00:00:00.001Z"}]},' +
      '"dollar":{"$":"Object","value":[["$",[3]]]},"again":[{"$":"ref","ref":["index","tea"]},' +
      '{"$":"ref","ref":["map",0,0]},{"$":"ref","ref":["map",0,1]},' +
      '{"$":"Date","value":"1970-01-01T00:00:00.001Z","ref":["set",0]},{"$":"ref","ref":["dollar","$"]}]}',
  );
  const laneHeads = [state.index.tea, ...state.map.keys(), ...state.map.values(), ...state.set, state.dollar.$];
  expect(Object.getPrototypeOf(state.index)).toBeNull();
  expect(laneHeads).toEqual([{ n: 1 }, { k: 1 }, [2], new Date(1), [3]]);
  expect(state.again.map((object) => laneHeads.indexOf(object))).toEqual([0, 1, 2, 3, 4]);
});

test("a program's object that looks like one of those tags is stored as it always was, and stays itself", () => {
  const value = [{}, { $: 'ref', ref: [0] }, { ref: [0] }, { $: 'bare', value: [] }];
  const stored =
    '[{},{"$":"Object","value":[["$","ref"],["ref",[0]]]},{"ref":[0]},{"$":"Object","value":[["$","bare"],["value",[]]]}]';
  expect(encode(value)).toBe(stored);
  deepStrictEqual(decodeValue(stored), value);
});

test('objects that were one come back as one, and no others', () => {
  /** Every object that is reached, as often as it is reached. */
  const walk = (value) => {
    if (typeof value !== 'object' || value === null) return [];
    const inside = value instanceof Map ? [...value].flat() : value instanceof Set ? [...value] : Object.values(value);
    return [value, ...inside.flatMap(walk)];
  };
  const sharing = (value) => walk(value).map((object, _, all) => all.indexOf(object));
  const containers = [
    (members) => members,
    (members) => new Set(members),
    (members) => new Map(members.map((member, index) => [member, members.at(index - 1)])),
    (members) => Object.fromEntries(members.map((member, index) => [['b', '2', '1'][index], member])),
    (members) => Object.fromEntries(members.map((member, index) => [['ref', '$', '__proto__'][index], member])),
    (members) => Object.assign(Object.create(null), members),
  ];
  const step = fc.tuple(fc.constantFrom(...containers), fc.array(fc.nat(), { maxLength: 3 }));
  const roundTrip = (steps) => {
    const objects = [{}, new Date(1), new Date(1), Buffer.from('a'), new Uint8Array(1)];
    for (const [make, picks] of steps) objects.push(make(picks.map((pick) => objects[pick % objects.length])));
    const value = objects.reverse();
    const copy = decodeValue(encodeExactly(value, 'state'));
    deepStrictEqual(copy, value);
    expect([sharing(copy), sharing(decodeValue(encode(value)))]).toEqual([sharing(value), sharing(value)]);
  };
  fc.assert(fc.property(fc.array(step, { maxLength: 6 }), roundTrip), { seed: 3, numRuns: 300 });
});

test.each([
  [() => {}, 'a function cannot be stored'],
  [Symbol('s'), 'a symbol cannot be stored'],
  [new Blob([]), 'a Blob cannot be stored'],
  [new ReadableStream(), 'a ReadableStream cannot be stored'],
  [{ [Symbol('s')]: 1 }, 'a key that is a symbol'],
  [new (class Money {})(), 'an instance of Money'],
  [new (class Basket extends Map {})(), 'an instance of Basket'],
  [new (class List extends Array {})(), 'an instance of List'],
  [new Error('e'), 'an instance of Error'],
  [/a/, 'an instance of RegExp'],
  [Object(1), 'an instance of Number'],
  [new Float64Array(1), 'an instance of Float64Array'],
  [new ArrayBuffer(1), 'an instance of ArrayBuffer'],
  [Promise.resolve(), 'an instance of Promise'],
  [new Array(2), 'an array with holes'],
  [Object.assign(new Array(1), { a: 1 }), 'an array with holes or named fields'],
  [Object.assign(new Set(), { a: 1 }), 'the fields added to this Set'],
])('refusal %#: %o', (value, why) => {
  const message = expect.stringContaining(`Cannot store event.items[1]: ${why}`);
  expect(() => encode({ items: [0, value] })).toThrow(expect.objectContaining({ name: 'SerializationError', message }));
});

test('a value may be 200 levels deep, and cannot hold itself', () => {
  for (const wrap of [(inner) => [inner], (inner) => ({ $: inner }), (inner) => new Set([inner])]) {
    deepStrictEqual(decodeValue(encode(nested(200, wrap))), nested(200, wrap));
    expect(() => encode(nested(201, wrap))).toThrow('deeper than 200 levels');
  }
  const map = new Map();
  expect(() => encode(map.set(map, map))).toThrow('it holds itself');
});

test('a text may have 16 Mi characters, and a value that would have far more is given up early', () => {
  const limit = 16 * 1024 * 1024;
  expect(encode('x'.repeat(limit - 2))).toHaveLength(limit);
  expect(() => encode('x'.repeat(limit - 1))).toThrow('longer than the limit');
  expect(() => encode(Array(100_000).fill('x'.repeat(100_000)))).toThrow('longer than');
  expect(decodeValue(encode(Buffer.alloc(limit / 2)))).toHaveLength(limit / 2);
});

test.each([
  '',
  '{"a":',
  '{"$":"RegExp","value":"a"}',
  '{"$":"constructor"}',
  '{"$":"undefined","value":1}',
  '{"$":"number","value":"many"}',
  '{"$":"bigint","value":""}',
  '{"$":"Date"}',
  '{"$":"Date","value":"yesterday"}',
  '{"$":"Buffer","value":"!!!!"}',
  '{"$":"Uint8Array","value":"AQ="}',
  '{"$":"Map"}',
  '{"$":"Map","value":[[1]]}',
  '{"$":"Set","value":"ab"}',
  '[{"$":"Object","value":[{}]}]',
  '[{},{"$":"ref"}]',
  '[{},{"$":"ref","ref":[]}]',
  '[{},{"$":"ref","ref":[2,0]}]',
  '[1,{"$":"ref","ref":[0]}]',
  '[{"$":"ref","ref":[1]},{}]',
  '[{},{"$":"ref","ref":[0,"__proto__"]}]',
])('the damaged text %j does not pass for a value', (stored) => {
  expect(() => decodeValue(stored)).toThrow(/JSON|no known tag|is damaged/);
});
