/**
 * The values that are sent. `make(random)` builds one, and `probe(value)` cheaply reads a whole number from it, for a
 * checksum. Senders cycle through `variants` different values, so that nothing gains from seeing one value again.
 */
import { deepStrictEqual } from 'node:assert';
import { times } from '../harness/measure.js';
import { seeded } from './random.js';
import * as data from './sample-data.js';

const small = (words, make, probe) => ({ words, make, probe, variants: 256 });
const large = (words, make, probe) => ({ words, make, probe, variants: 2 });

const idOf = (value) => value.id;
const lastId = (rows) => rows[rows.length - 1].id;
const lastNumber = (list) => Math.floor(list[list.length - 1]);
const lastCharacter = (text) => text.length + text.charCodeAt(text.length - 1);

function dictionary(random) {
  return JSON.parse(JSON.stringify({ ...Object.fromEntries(data.entries(random, 49_999)), id: random(1e6) }));
}

const map = (random) => new Map(data.entries(random, 9999)).set('id', random(1e6));

export const PAYLOADS = {
  number: small(
    'a number',
    (random) => random(1e6),
    (value) => value,
  ),
  record: small('a flat record', data.record, idOf),
  nested: small('a nested 1 KB object', data.order, idOf),
  'rows-1k': large('1,000 rows', (random) => data.rows(random, 1000), lastId),
  'rows-50k': large('50,000 rows', (random) => data.rows(random, 50_000), lastId),
  dictionary: large('a dictionary of 50,000 keys', dictionary, idOf),
  latin1: large('5 MB of Latin-1 text', (random) => data.latin1Text(random, 5e6), lastCharacter),
  unicode: large('5 MB of two-byte text', (random) => data.unicodeText(random, 2.5e6), lastCharacter),
  'buffer-1k': small('a 1 KB Buffer', (random) => data.bytes(random, 1024), lastNumber),
  'buffer-64k': large('a 64 KB Buffer', (random) => data.bytes(random, 65_536), lastNumber),
  'buffer-4m': large('a 4 MB Buffer', (random) => data.bytes(random, 4e6), lastNumber),
  strings: large(
    '50,000 strings',
    (random) => data.strings(random, 50_000),
    (list) => lastCharacter(list.at(-1)),
  ),
  numbers: large('100,000 numbers', (random) => data.numbers(random, 100_000), lastNumber),
  floats: large('a Float64Array of 100,000', (random) => Float64Array.from(data.numbers(random, 100_000)), lastNumber),
  map: large('a Map of 10,000 entries', map, (value) => value.get('id')),
  tree: large(
    'a JSON tree 11 levels deep',
    (random) => data.tree(random, 11),
    (root) => root.start,
  ),
};

/** `valueAt(index)` is the value of a batch's message, and `checksum(count)` the sum of the first `count` probes. */
export function valuesOf(payload) {
  const { make, probe, variants } = PAYLOADS[payload];
  const random = seeded(2026);
  const values = times(variants, () => make(random));
  const valueAt = (index) => values[index % variants];
  const checksum = (count) => {
    let total = 0;
    for (let index = 0; index < count; index++) total += probe(valueAt(index));
    return total;
  };
  return { valueAt, probe, checksum };
}

/** Compares every part. Structured cloning turns a Buffer into a Uint8Array, which is forgiven. */
export function checkCopy(copy, original) {
  const restored = Buffer.isBuffer(original) ? Buffer.from(copy) : copy;
  deepStrictEqual(restored, original, 'Wrong result: the copy differs from the value that was sent');
}
