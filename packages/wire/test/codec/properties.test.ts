import { deepStrictEqual } from 'node:assert';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Unsendable } from '../../src/index.js';
import { MalformedMessage } from '../../src/msgpack/index.js';
import { setUp, sizeOf, TestRef } from '../fixtures/codec.js';

const RUNS = { seed: 20_19, numRuns: 400 };

class Box {
  static module = 'box';
  content: unknown;

  constructor(content: unknown) {
    this.content = content;
  }
}

const codeUnits = fc.string({ unit: fc.nat(0xffff).map((unit) => String.fromCharCode(unit)) });
const key = fc.oneof(fc.constantFrom('a', 'b', '0', '__proto__', 'constructor'), fc.string(), codeUnits);

const sendableLeaf = fc.oneof(
  fc.constantFrom(undefined, null, true, false),
  fc.integer(),
  fc.double(),
  fc.bigInt(),
  fc.string({ maxLength: 300, size: 'medium' }),
  codeUnits,
  fc.date({ noInvalidDate: true }),
  fc.uint8Array({ maxLength: 300, size: 'medium' }).map((bytes) => Buffer.from(bytes)),
  fc.float64Array(),
  fc.array(fc.oneof(fc.integer(), fc.string())).map((form) => new TestRef(...form)),
);
const refusedLeaf = fc.constantFrom(() => {}, Symbol('s'), new WeakSet(), new TestRef('foreign'), { [Symbol()]: 1 });

function messages(leaf: fc.Arbitrary<unknown>) {
  const { value } = fc.letrec((tie) => {
    const inner = tie('value');
    const few = { maxLength: 4 };
    return {
      value: fc.oneof(
        { maxDepth: 4 },
        { arbitrary: leaf, weight: 4 },
        { arbitrary: fc.dictionary(key, inner, { maxKeys: 4 }), weight: 3 },
        { arbitrary: fc.array(inner, few), weight: 2 },
        fc.sparseArray(inner, few),
        fc.array(fc.tuple(inner, inner), few).map((entries) => new Map(entries)),
        fc.array(inner, few).map((members) => new Set(members)),
        inner.map((content) => new Box(content)),
        inner.map((cause) => new RangeError('failed', { cause })),
        inner.map((twice) => [twice, twice]),
      ),
    };
  });
  return fc.array(value, { maxLength: 3 });
}

function outcome(send: () => unknown[]) {
  try {
    return { values: send() };
  } catch (error) {
    if (!(error instanceof Unsendable)) throw error;
    return { path: error.path, reason: error.reason };
  }
}

const encodedLength = (values: unknown[]) => setUp().msgpack.encode(values).bytes.length;

const limits = fc.record({ maxBytes: fc.integer({ min: 16, max: 1500 }), maxDepth: fc.integer({ min: 1, max: 6 }) });
const anyMessage = messages(fc.oneof({ arbitrary: sendableLeaf, weight: 15 }, refusedLeaf));

test('a sendable message arrives equal by every route', () => {
  const { across, within, packed } = setUp();
  const property = fc.property(messages(sendableLeaf), (values) => {
    deepStrictEqual(across(values), values);
    deepStrictEqual(within(values), values);
    deepStrictEqual(packed(values), values);
  });
  fc.assert(property, RUNS);
});

test('both thread routes give the same values or the same refusal, under any limits', () => {
  const property = fc.property(anyMessage, limits, (values, limit) => {
    const { across, within } = setUp(limit);
    deepStrictEqual(
      outcome(() => within(values)),
      outcome(() => across(values)),
    );
  });
  fc.assert(property, RUNS);
});

test('MessagePack gives the same values or the same refusal as threads do', () => {
  const property = fc.property(anyMessage, limits, (values, { maxDepth }) => {
    const { codec, across, packed } = setUp({ maxDepth });
    const message = [codec.thrown(values), ...values];
    deepStrictEqual(
      outcome(() => packed(message)),
      outcome(() => across(message)),
    );
  });
  fc.assert(property, RUNS);
});

test('MessagePack keeps within the size limit, apart from the byte that opens it', () => {
  const values = messages(sendableLeaf.filter((leaf) => !(leaf instanceof TestRef)));
  const property = fc.property(values, (values) => {
    const maxBytes = encodedLength(values) - 2;
    if (maxBytes > 0) expect(() => setUp({ maxBytes }).packed(values)).toThrow(/larger than the limit/);
  });
  fc.assert(property, RUNS);
});

test('damaged MessagePack either decodes or is reported as malformed', () => {
  const { msgpack, unpackValues } = setUp();
  const edits = fc.array(fc.tuple(fc.nat(), fc.oneof(fc.nat(20), fc.nat(255))), { minLength: 1, maxLength: 4 });
  const property = fc.property(messages(sendableLeaf), edits, (values, edits) => {
    const message = msgpack.encode(values);
    for (const [place, byte] of edits) message.bytes[place % message.bytes.length] = byte;
    try {
      unpackValues(message);
    } catch (error) {
      expect(error).toBeInstanceOf(MalformedMessage);
    }
  });
  fc.assert(property, { ...RUNS, numRuns: 5000 });
});

test('MessagePack that is cut short or runs on is malformed', () => {
  const { msgpack, unpackValues } = setUp();
  const property = fc.property(messages(sendableLeaf), fc.nat(), (values, cut) => {
    const { bytes, ...tables } = msgpack.encode(values);
    for (const damaged of [bytes.subarray(0, cut % bytes.length), Buffer.concat([bytes, Buffer.of(cut)])]) {
      expect(() => unpackValues({ bytes: damaged, ...tables })).toThrow(MalformedMessage);
    }
  });
  fc.assert(property, RUNS);
});

test('both thread routes draw the size limit at the same byte', () => {
  const property = fc.property(messages(sendableLeaf), (values) => {
    expect(sizeOf(values, 'within')).toBe(sizeOf(values, 'across'));
  });
  fc.assert(property, { ...RUNS, numRuns: 150 });
});

test('a thrown value is never refused, and leaves its neighbour whole', () => {
  const property = fc.property(anyMessage, limits, (parts, limit) => {
    const { codec, across, within } = setUp({ ...limit, maxBytes: limit.maxBytes + 32 });
    const values = [codec.thrown(parts), { a: 1 }];
    const arrived = across(values);
    deepStrictEqual(arrived[1], { a: 1 });
    deepStrictEqual(within(values), arrived);
  });
  fc.assert(property, RUNS);
});

test('any graph keeps its edges', () => {
  const { across, within, packed } = setUp();
  const property = fc.property(fc.array(fc.array(fc.nat()), { minLength: 1, maxLength: 60, size: 'max' }), (links) => {
    const edges = links.map((targets) => targets.map((target) => target % links.length));
    const nodes = edges.map(() => ({ to: [] as object[] }));
    for (const [i, node] of nodes.entries()) node.to = edges[i]!.map((target) => nodes[target]!);
    for (const copies of [across(nodes), within(nodes), packed(nodes)] as (typeof nodes)[]) {
      expect(copies.map(({ to }) => to.map((target) => copies.indexOf(target as never)))).toEqual(edges);
    }
  });
  fc.assert(property, { ...RUNS, numRuns: 100 });
});
