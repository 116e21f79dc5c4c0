export const IDS = ['', `it's "a/../b\\"`, '😀', 'a\0b', '\ud800', '#1', 'y'.repeat(200), 'x'.repeat(201)];

export const VALUES = {
  json: [null, true, 1.5, 1e21, 'é\0\udc00"\\', { a: [] }],
  missing: undefined,
  numbers: [-0, Number.NaN, Infinity, -Infinity],
  bigint: -(2n ** 70n),
  dates: [new Date('2001-02-03T04:05:06.007Z'), new Date(Number.NaN)],
  buffer: Buffer.from([0, 251, 255]),
  bytes: new Uint8Array([1, 2]),
  map: new Map([[{ key: 1n }, new Set(['b', 'a'])]]),
  dollar: { $: 'Date', value: 'no date' },
};
