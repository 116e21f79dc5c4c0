import assert, { deepStrictEqual } from 'node:assert';
import { runInNewContext } from 'node:vm';
import { describe, expect, test } from 'vitest';
import { formatFieldPath, Packet, Source } from '../../src/index.js';
import { MAX_DEPTH, nest, ROUTES, refusalOf, setUp, TestRef, THREAD_ROUTES } from '../fixtures/codec.js';

const bare = (fields: object) => Object.assign(Object.create(null), fields);
const keyed = (count: number) => Object.fromEntries(Array.from({ length: count }, (_, i) => [`key${i}`, i]));
const VIEW_TYPES = [Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint16Array, Int32Array, Uint32Array];

const EQUAL: Record<string, unknown> = {
  'small primitives': [undefined, null, true, false, '', 0],
  numbers: [-0, Number.NaN, -Infinity, 2 ** 31 - 1, 2 ** 31, -(2 ** 31), -(2 ** 31) - 1, 0.1, Number.MIN_VALUE],
  bigints: [0n, 2n ** 63n - 1n, 2n ** 63n, -(2n ** 63n), -(2n ** 63n) - 1n, -(7n ** 900n)],
  'strings of every short length': Array.from({ length: 300 }, (_, n) => 'aÿ\0é'.repeat(75).slice(0, n)),
  'wide strings': ['\ud800', 'a\udc00b', '😀', '\ufeffmark', '\ufeff'.repeat(99), `${'x'.repeat(5000)}\ud800`],
  'odd keys': { '': 1, '\ud800': 2, 7: 3, '"}\\\n\u2028': 4, constructor: 5, toString: 6, ключ: 7 },
  'a __proto__ key': JSON.parse('{ "__proto__": { "admin": true } }'),
  'a __proto__ key in a dictionary': { ...keyed(300), ...JSON.parse('{ "__proto__": [1] }') },
  'a very long key': { ['k'.repeat(5000)]: 1 },
  'a toJSON field': { toJSON: 'data' },
  'null prototypes': bare({ a: bare({}) }),
  'sparse arrays': [new Array(3), Object.assign([], { 5: 1 }), Object.assign([], { 4000000000: 1 })],
  'arrays with fields': ['abc'.match(/(?<middle>b)/), Object.assign(new Array(1), { name: 'x' })],
  'a date': new Date(1e12),
  'a regular expression': Object.assign(/a\/b/dgimsuy, { lastIndex: 3 }),
  'a URL': new URL('https://user@example.com/a?b=c#d'),
  'boxed primitives': [Object(-0), Object('text'), Object(false), Object(5n)],
  collections: new Map<unknown, unknown>([[{ a: 1 }, new Set([Number.NaN, [1]])]]),
  buffers: [Buffer.alloc(0), Buffer.from('pooled'), Buffer.alloc(70_000, 'abc')],
  'typed arrays': VIEW_TYPES.map((View) => new View([1, 2, 3, 4]).subarray(1, 3)),
  'wide typed arrays': [new Float32Array([0.5]), new Float64Array(99).fill(-0), new BigInt64Array([-1n])],
  'a DataView': new DataView(new Uint8Array([1, 2, 3, 4]).buffer, 1, 2),
  ArrayBuffers: [new ArrayBuffer(0), new Uint8Array(500).fill(7).buffer],
  refs: { to: new TestRef(1, 2 ** 40, '/user/a'), pool: new TestRef(...Array(400).keys()) },
};

const detached = new Uint8Array(4);
structuredClone(detached.buffer, { transfer: [detached.buffer] });
const revoked = Proxy.revocable({}, {});
revoked.revoke();

const REFUSED: [name: string, value: unknown, path: string, reason: RegExp][] = [
  ['a function', { user: { tags: [1, 2, () => {}] } }, '.user.tags[2]', /function/],
  ['a toJSON method', { toJSON() {} }, '.toJSON', /function/],
  ['a symbol', { 'odd key': Symbol('s') }, '["odd key"]', /symbol/],
  ['a symbol key', [{ [Symbol('tag')]: 1 }], '[0]', /Symbol\(tag\)/],
  ['a symbol key on an array', Object.assign([], { [Symbol('tag')]: 1 }), '', /Symbol\(tag\)/],
  ['a boxed symbol', Object(Symbol('s')), '', /Symbol/],
  ['a promise', new Map([['job', Promise.resolve()]]), '.job', /await/],
  ['a WeakMap', new Set([1, new WeakMap()]), '[1]', /WeakMap/],
  ['a generator', (function* () {})(), '', /Generator/],
  ['an instance', Object.assign([], { 3: new (class Cart {})() }), '[3]', /Cart.*static module/],
  ['a subclass of Array', new (class List extends Array {})(), '', /List/],
  ['a subclass of Uint8Array', new (class Bytes extends Uint8Array {})(), '', /Bytes/],
  ['inherited data', Object.create({ a: 1 }), '', /inherits/],
  ['a field on a Map', Object.assign(new Map(), { extra: 1 }), '', /extra/],
  ['a field on a Date', Object.assign(new Date(), { zone: 'UTC' }), '', /zone/],
  ['a field on a boxed string', Object.assign(Object('ab'), { extra: 1 }), '', /extra/],
  ['a field on a short view', Object.assign(Buffer.alloc(2), { mime: 'a' }), '', /"mime".*Buffer/],
  ['a field on a long view', Object.assign(new Float32Array(9000), { shape: [90, 100] }), '', /"shape"/],
  ['a symbol key on a long view', Object.assign(Buffer.alloc(9000), { [Symbol('tag')]: 1 }), '', /Symbol\(tag\)/],
  ['a field on a DataView', Object.assign(new DataView(new ArrayBuffer(2)), { at: 1 }), '', /"at"/],
  ['an imitation of a Date', Object.create(Date.prototype), '', /Date/],
  ['an imitation of an array', Object.create(Array.prototype), '', /Array/],
  ['a detached view', detached, '', /detached/],
  ['a detached buffer', detached.buffer, '', /detached/],
  ['a resizable buffer', new ArrayBuffer(1, { maxByteLength: 2 }), '', /resizable/],
  ['a revoked proxy', { proxy: revoked.proxy }, '.proxy', /revoked/],
  ['a ref of another system', { to: new TestRef('foreign') }, '.to', /another system/],
];

describe.each(ROUTES)('the route %s', (route) => {
  const send = setUp()[route];
  const one = <T>(value: T) => send([value])[0] as T;

  test.each(Object.entries(EQUAL))('%s: equal', (_, value) => {
    const copy = one(value);
    deepStrictEqual(copy, value);
    expect(copy === value).toBe(false);
  });

  test.each(REFUSED)('%s: refused, and the next message is sound', (_, value, path, reason) => {
    const refusal = refusalOf(() => send([{ a: 1 }, value]));
    expect(formatFieldPath(refusal.path)).toBe(`[1]${path}`);
    expect(refusal.reason).toMatch(reason);
    expect(send([{ a: 2 }])).toEqual([{ a: 2 }]);
  });

  test('an invalid date stays invalid', () => {
    expect(one(new Date(Number.NaN)).getTime()).toBeNaN();
  });

  test('a record is the same once its shape is hot', () => {
    const record = JSON.parse('{ "__proto__": { "a": 1 }, "2": 0, "\\"+1+\\"": 1, "\\ud800\\u2028": 2 }');
    for (let i = 0; i < 500; i++) deepStrictEqual(one(record), record);
  });

  test('more shapes than are remembered', () => {
    const records = Array.from({ length: 5000 }, (_, i) => ({ [`a${i % 200}`]: 1, [`b${i % 2500}`]: i }));
    deepStrictEqual(one(records), records);
  });

  test('an empty prototype is passed over', () => {
    const query = Object.assign(Object.create(Object.create(null)), { page: '2' });
    deepStrictEqual(one(query), bare({ page: '2' }));
    deepStrictEqual(one(Object.assign(Object.create({}), { a: 1 })), { a: 1 });
  });

  test('built-ins from another context become those of this one', () => {
    const source = '({ list: [new Date(5), /a/g], map: new Map([[1, new Set([2])]]), bytes: new Uint8Array(2) })';
    deepStrictEqual(one(runInNewContext(source)), new Function(`return ${source}`)());
  });

  test('identity holds within a message and across its values', () => {
    const shared = [{}, [], new Date(), Buffer.from('a'), new TestRef(1), new Map(), new Set(), bare({})];
    const many = [...shared, ...Array.from({ length: 100 }, () => ({}))];
    const [first, second] = send([many, [...many]]) as unknown[][];
    expect(first!.filter((item, i) => item === second![i] && item !== many[i])).toHaveLength(many.length);
  });

  test('cycles hold through every container', () => {
    const root = { list: [] as unknown[], map: new Map(), set: new Set(), self: {} };
    root.self = root;
    root.list.push(root.list);
    root.map.set(root.map, root);
    root.set.add(root.set);
    const copy = one(root);
    expect(copy.self).toBe(copy);
    expect(copy.list[0]).toBe(copy.list);
    expect(copy.map.get(copy.map)).toBe(copy);
    expect(copy.set.has(copy.set)).toBe(true);
  });

  test('a throwing getter is refused with its cause', () => {
    const cause = new Error('no');
    const value = {
      get total() {
        throw cause;
      },
    };
    expect(refusalOf(() => send([value]))).toMatchObject({ path: [0, 'total'], cause });
  });

  test('a getter may send, and change what is being sent', () => {
    const value: Record<string, unknown> = {
      get first() {
        delete value.second;
        return send([{ first: 1, second: 2, third: 3 }])[0];
      },
      second: 2,
      third: 3,
    };
    expect(one(value)).toEqual({ first: { first: 1, second: 2, third: 3 }, third: 3 });
  });

  test.each<[string, unknown]>([
    ['a deep path', nest(MAX_DEPTH + 1, (inner) => ({ inner }))],
    ['long keys', nest(100, (inner) => ({ ['k'.repeat(9000)]: inner || Symbol() }))],
    ['a long symbol key', { [Symbol('s'.repeat(9000))]: 1 }],
    ['a long added field', Object.assign(new Map(), { ['f'.repeat(9000)]: 1 })],
    ['a long throw', Object.defineProperty({}, 'x', { enumerable: true, get: () => assert.fail('m'.repeat(9000)) })],
  ])('the refusal stays short with %s', (_, value) => {
    expect(refusalOf(() => send([value])).message.length).toBeLessThan(700);
  });

  test('the size limit does not count refs', () => {
    const small = setUp({ maxBytes: 1000 })[route];
    expect(small(['x'.repeat(900), new TestRef('y'.repeat(5000))])).toHaveLength(2);
    for (const large of ['x'.repeat(1000), Buffer.alloc(1000), 2n ** 8000n]) {
      expect(refusalOf(() => small([large]))).toMatchObject({ path: [0], reason: expect.stringMatching(/1000 bytes/) });
    }
  });
});

describe.each(THREAD_ROUTES)('%s threads', (route) => {
  const one = <T>(value: T) => setUp()[route]([value])[0] as T;

  test('shared memory stays shared, and other memory does not', () => {
    const shared = new SharedArrayBuffer(16);
    const own = new Uint8Array(1);
    const copy = one({ shared, ints: new Int32Array(shared, 4, 2), bytes: Buffer.from(shared, 8), own });
    new Uint8Array(shared).fill(1);
    own[0] = 1;
    expect([copy.ints[1], copy.ints.byteOffset, copy.bytes[0], copy.own[0]]).toEqual([0x01010101, 4, 1, 0]);
    expect(copy.ints.buffer).toBe(copy.shared);
    expect(Buffer.isBuffer(copy.bytes)).toBe(true);
  });

  test('shared memory does not count towards the size limit', () => {
    expect(setUp({ maxBytes: 1000 })[route](['x'.repeat(900), new SharedArrayBuffer(5000)])).toHaveLength(2);
  });
});

test('a long path is shown by its ends, and kept whole', () => {
  const { path, message } = refusalOf(() =>
    setUp().across([{ list: nest(20, (next) => ({ next: next || Symbol() })) }]),
  );
  expect(path).toHaveLength(22);
  expect(message).toBe(`values[0].list${'.next'.repeat(4)}[…10 more…]${'.next'.repeat(6)}: a symbol cannot be sent`);
});

test('copying primitives gives the very array', () => {
  const values = [1, 'a', null, undefined, true, 2n ** 99n];
  expect(setUp().within(values)).toBe(values);
});

test('a packet keeps its header as it grows, is untouched by a refusal, and shrinks again', () => {
  const { codec } = setUp();
  const packet = new Packet();
  packet.reset(8);
  packet.words[1] = 77;
  refusalOf(() => codec.encode([new SharedArrayBuffer(1), 'x'.repeat(9000), Symbol()], packet));
  expect([packet.length, packet.attachments]).toEqual([8, []]);

  const values = ['a', Buffer.alloc(5_000_001, 1)];
  codec.encode(values, packet);
  expect([packet.words[1], packet.bytes.length % 8]).toEqual([77, 0]);
  deepStrictEqual(codec.decode(new Source(packet.bytes.buffer), 8, undefined), values);
  packet.reset(8);
  expect(packet.bytes.length).toBeLessThan(100_000);
});
