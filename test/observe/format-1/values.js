import { Point } from '../actors/recorded.js';

const cycle = { name: 'loop' };
cycle.self = cycle;
const twice = { n: 1 };

/** What `values.recording` holds, besides a ref, errors and an instance with private state. */
export const VALUES = {
  nothing: [undefined, null, true, false],
  small: 7,
  numbers: [0, -0, -(2 ** 31), 2 ** 31, 0.1, Number.MAX_VALUE, Number.NaN, -Infinity],
  bigints: [0n, -(2n ** 63n), 2n ** 64n, -(10n ** 40n)],
  strings: ['', 'plain', 'é', '日本語', '😀', '\ud800', '\0\n\u2028', 'x'.repeat(300)],
  records: [{ a: 1, b: 2 }, { a: 3, b: 4 }, {}, { '': 1, 0: 2, 'a"b': 3, ключ: 4 }],
  proto: JSON.parse('{"__proto__":1}'),
  wide: Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`key${index}`, index])),
  bare: Object.assign(Object.create(null), { query: 'q' }),
  sparse: Object.assign(new Array(5), { 1: 'one', named: true }),
  map: new Map([
    ['k', 1],
    [{ id: 1 }, new Set([1, 'two'])],
  ]),
  wrappers: [new Date(981173106007), /a.b/giu, new URL('https://example.com/a?b#c')],
  boxed: [Object(1), Object('s'), Object(true), Object(1n)],
  buffers: [Buffer.from([0, 255]), Uint8Array.of(1, 2).buffer, new DataView(Uint8Array.of(3, 4).buffer)],
  views: [Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint16Array, Int32Array, Uint32Array].map((type) =>
    type.of(1, 127),
  ),
  wideViews: [Float32Array.of(0.5), Float64Array.of(0.1), BigInt64Array.of(-1n), BigUint64Array.of(1n)],
  cycle,
  shared: [twice, twice],
  instance: new Point(1, 2),
};
