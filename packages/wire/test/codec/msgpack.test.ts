import { deepStrictEqual } from 'node:assert';
import { execFileSync } from 'node:child_process';
import { MessageChannel } from 'node:worker_threads';
import fc from 'fast-check';
import { Packr, unpack } from 'msgpackr';
import { describe, expect, onTestFinished, test } from 'vitest';
import { transfer } from '../../src/index.js';
import { Tag } from '../../src/msgpack/format.js';
import { MalformedMessage } from '../../src/msgpack/index.js';
import { nest, refusalOf, setUp, TestRef } from '../fixtures/codec.js';

class Point {
  static module = 'shapes';
  x: unknown = Buffer.from('kept');
}

const { msgpack, unpackValues } = setUp();
const decode = (bytes: Uint8Array) => msgpack.decode(bytes, [new TestRef()], [Point]);

const packr = new Packr({ useRecords: false, variableMapSize: true });
const messageOf = (...nodes: unknown[]) => packr.pack(nodes);
/** A message whose one value has these bytes. */
const raw = (hex: string) => Buffer.from(`91${hex}`, 'hex');

test('any MessagePack library can read a message, whose refs and classes are in tables beside it', () => {
  const rows = [
    { id: 1, name: 'a' },
    { id: 2, name: undefined },
  ];
  const ref = new TestRef('/user/a');
  const { bytes, ...tables } = msgpack.encode([rows, rows, new Point(), ref, 1.5, 2n]);
  expect(tables).toEqual({ refs: [ref], classKeys: ['shapes#Point'] });
  expect(unpack(bytes)).toEqual([
    [Tag.Array, { id: 1, name: 'a' }, [Tag.LikeRecord, 0, 2, undefined]],
    [Tag.BackReference, 0],
    [Tag.Instance, 0, 'x', Buffer.from('kept')],
    [Tag.Ref, 0],
    1.5,
    2n,
  ]);
});

test('a message is independent of those before and after it, and decoding leaves it as it was', () => {
  const first = msgpack.encode([{ a: 1 }]).bytes;
  const copy = Buffer.from(first);
  refusalOf(() => msgpack.encode([{ a: 2 }, [[Symbol()]]]));
  msgpack.encode([{ a: 3 }, Buffer.alloc(1_000_000)]);
  expect(decode(first)).toEqual([{ a: 1 }]);
  deepStrictEqual(first, copy);
  deepStrictEqual(msgpack.encode([{ a: 1 }]).bytes, copy);
});

test('a message can be read from shared memory', () => {
  const values = ['é'.repeat(200), new Float64Array([1]), new ArrayBuffer(2)];
  const { bytes } = msgpack.encode(values);
  const shared = new Uint8Array(new SharedArrayBuffer(bytes.length + 3), 3);
  shared.set(bytes);
  deepStrictEqual(decode(shared), values);
});

test('a class that is missing fails an instance with its own error, but not an error', () => {
  class Refusal extends RangeError {
    static module = 'broken';
  }
  const { host, packed } = setUp();
  host.unloaded.add(Point);
  expect(() => packed([new Point()])).toThrow(new Error('no shapes#Point'));
  expect(Object.getPrototypeOf(packed([new Refusal()])[0])).toBe(RangeError.prototype);
});

test('the size estimate is close to that between threads', () => {
  const { codec, msgpack, across, packed } = setUp();
  const rows = Array.from({ length: 1000 }, (_, id) => ({ id, tags: new Set(['a']) }));
  for (const value of [rows, 'x'.repeat(9000), Buffer.alloc(9000)]) {
    across([value]);
    packed([value]);
    expect(msgpack.lastBytes / codec.lastBytes).toBeCloseTo(1, 1);
  }
});

describe('transfer', () => {
  test('encode detaches a buffer, and only if the message is sent', () => {
    const bytes = new Uint8Array([1, 2]);
    refusalOf(() => msgpack.encode([transfer(bytes, [bytes.buffer]), Symbol()]));
    transfer(bytes, [bytes.buffer]);
    msgpack.check([bytes]);
    expect(unpackValues(msgpack.encodeCopy([bytes]))).toEqual([Uint8Array.of(1, 2)]);
    expect(bytes).toHaveLength(2);
    expect(unpackValues(msgpack.encode([bytes]))).toEqual([Uint8Array.of(1, 2)]);
    expect(bytes).toHaveLength(0);
  });

  test('a moved buffer counts towards the size', () => {
    const large = new Uint8Array(200);
    const { msgpack } = setUp({ maxBytes: 100 });
    expect(refusalOf(() => msgpack.encode([transfer(large, [large.buffer])])).reason).toMatch(/100/);
  });

  test('shared memory and ports are refused', () => {
    const { port1 } = new MessageChannel();
    onTestFinished(() => port1.close());
    const shared = new SharedArrayBuffer(4);
    const refusals = [shared, new Int32Array(shared), transfer(port1, [port1])].map(
      (value) => refusalOf(() => msgpack.check([{ value }])).message,
    );
    expect(refusals).toEqual(
      ['shared memory', 'shared memory', 'a MessagePort'].map((it) =>
        expect.stringContaining(`values[0].value: ${it} cannot be sent to another member`),
      ),
    );
  });
});

describe('bad bytes', () => {
  test.each<[string, Uint8Array]>([
    ['no bytes', Buffer.alloc(0)],
    ['no list', packr.pack('text')],
    ['more values than a call takes', packr.pack(new Array(65_536).fill(0))],
    ['an array of 4 billion elements', raw('ddffffffff')],
    ['a string of 4 GiB', raw('dbffffffff')],
    ['a bin of 4 GiB', raw('c6ffffffff')],
    ['nested arrays that each claim the rest', raw('dcffff'.repeat(100_000))],
    ['nesting beyond the stack', raw(`${'9200'.repeat(200_000)}00`)],
    ['nesting beyond the limit', messageOf(nest(513, (inner) => [Tag.Array, inner]))],
    ['the unused byte', raw('c1')],
    ["msgpackr's records", raw('d4724091a16101')],
    ["msgpackr's regular expressions", raw('d4780092a161a0')],
    ['a timestamp', messageOf(new Date())],
    ['an unknown tag', messageOf([99])],
    ['a reference to nothing', messageOf([Tag.BackReference, 0])],
    ['a reference by name', messageOf([Tag.Array], [Tag.BackReference, 'length'])],
    ['a reference to an unfinished instance', messageOf([Tag.EncodedInstance, 0, [Tag.BackReference, 0]])],
    ['a ref that is not listed', messageOf([Tag.Ref, 1])],
    ['a record like none', messageOf([Tag.LikeRecord, 0])],
    ['a record with too few values', messageOf({ a: 1 }, [Tag.LikeRecord, 0])],
    ['a key that is no string', messageOf(new Map([[1, 2]]))],
    ['a key without a value', messageOf([Tag.Bare, 'a'])],
    ['a class that is not listed', messageOf([Tag.Instance, 1])],
    ["a field for an array's length", messageOf([Tag.SparseArray, 1, 'length', -1])],
    ['a global for a view', messageOf([Tag.View, 'Function', Buffer.alloc(1)])],
    ['half an element', messageOf([Tag.View, 'Int16Array', Buffer.alloc(3)])],
    ['a global for an error', messageOf([Tag.Error, 'Function', 0, null, null])],
    ['a bad URL', messageOf([Tag.Wrapper, 'URL', '?'])],
    ['a bad BigInt', messageOf([Tag.BigInt, 'xyz'])],
  ])('%s: malformed, and the next message is sound', (_, bytes) => {
    expect(() => decode(bytes)).toThrow(MalformedMessage);
    expect(unpackValues(msgpack.encode([64, { a: 65 }]))).toEqual([64, { a: 65 }]);
  });

  test('__proto__ is a field like any other', () => {
    const admin = { admin: true };
    const bytes = messageOf(
      new Map([['__proto__', admin]]),
      [Tag.LikeRecord, 0, admin],
      [Tag.SparseArray, 0, '__proto__', admin],
      [Tag.Instance, 0, '__proto__', admin],
      [Tag.Error, 'Error', 0, null, null, '__proto__', true, admin],
    );
    const values = decode(bytes) as object[];
    expect(values.map((value) => [Object.keys(value), 'admin' in value])).toEqual(
      Array(5).fill([['__proto__'], false]),
    );
  });

  test('any tree of nodes either decodes or is malformed', () => {
    const names = fc.constantFrom(
      'Error',
      'DOMException',
      'Date',
      'RegExp',
      'Int16Array',
      'name',
      'length',
      '__proto__',
    );
    const leaf = fc.oneof(fc.nat(3), names, fc.constantFrom(null, true, -1, 0.5, 2n, Buffer.alloc(2)));
    const { node } = fc.letrec((tie) => ({
      node: fc.oneof(
        { maxDepth: 4 },
        { arbitrary: leaf, weight: 2 },
        {
          arbitrary: fc.tuple(fc.nat(18), fc.array(tie('node'), { maxLength: 7 })).map(([tag, rest]) => [tag, ...rest]),
          weight: 3,
        },
        fc.array(fc.tuple(leaf, tie('node')), { maxLength: 2 }).map((entries) => new Map(entries)),
      ),
    }));
    const property = fc.property(node, (node) => {
      try {
        decode(messageOf({ a: 1 }, [Tag.Thrown, node]));
      } catch (error) {
        expect(error).toBeInstanceOf(MalformedMessage);
      }
    });
    fc.assert(property, { seed: 2, numRuns: 3000 });
  });
});

describe("the program's own msgpackr", () => {
  const run = (...args: string[]) =>
    JSON.parse(
      execFileSync(
        process.execPath,
        ['--import', 'tsx', `${import.meta.dirname}/../fixtures/own-msgpackr.ts`, ...args],
        {
          encoding: 'utf8',
        },
      ),
    );

  test.each([
    ['msgpackr', 'before'],
    ['msgpackr/index-no-eval', 'before'],
    ['msgpackr/index-no-eval', 'after'],
  ])("%s, loaded %s corecast's, neither affects it nor is affected", (name, order) => {
    expect(run(name, order)).toEqual({
      loadedByImport: false,
      ourValues: true,
      theirExtensionInOurs: 'MalformedMessage',
      theirExtensionCalls: 0,
      theirBufferUntouched: true,
      theirValues: true,
    });
  });
});
