import { deepStrictEqual } from 'node:assert';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Packet, Source, transfer } from '../../src/index.js';
import { MAX_DEPTH, nest, refusalOf, setUp, TestRef } from '../fixtures/codec.js';

const anything = fc.anything({
  withBigInt: true,
  withBoxedValues: true,
  withDate: true,
  withMap: true,
  withSet: true,
  withNullPrototype: true,
  withSparseArray: true,
  withTypedArray: true,
  withUnicodeString: true,
});

function foreign(limits?: Parameters<typeof setUp>[0]) {
  const { codec } = setUp(limits);
  const write = (values: unknown[]): Packet => {
    const packet = Object.assign(new Packet(), { leavesProcess: true });
    codec.encode(values, packet);
    return packet;
  };
  const read = ({ bytes }: Packet, length: number): unknown[] =>
    codec.decodeForeign(new Source(bytes.buffer), 0, length, (key) => new Error(key));
  return { codec, write, read };
}

test('all that the encoder writes for another process is read there, and no part of it', () => {
  const { codec, write, read } = foreign();
  const property = fc.property(anything, fc.nat(), (value, cut) => {
    const packet = write([
      value,
      value,
      new TestRef('a'),
      codec.thrown(new Error('Outer', { cause: [value, () => {}] })),
    ]);
    const arrived = read(packet, packet.length);
    // As bytes, since two invalid dates are not deeply equal.
    const [sent, echoed] = [write([value, value]), write(arrived.slice(0, 2))];
    deepStrictEqual(echoed.bytes.subarray(0, echoed.length), sent.bytes.subarray(0, sent.length));
    expect(() => read(packet, cut % packet.length)).toThrow(RangeError);
  });
  fc.assert(property, { numRuns: 300, seed: 1 });
});

test('the deepest value that can be sent can be read, also if it was thrown', () => {
  const { codec, write, read } = foreign();
  const deep = nest(MAX_DEPTH, (inner) => [inner === 0 ? new TestRef('a') : inner]);
  const packet = write([deep, codec.thrown(structuredClone(deep))]);
  expect(read(packet, packet.length)).toHaveLength(2);
});

test('a buffer that is to move goes in the frame, and counts towards its size', () => {
  const { write, read } = foreign({ maxBytes: 100 });
  const [small, large] = [new Uint8Array([1]), new Uint8Array(200)];
  const packet = write([transfer(small, [small.buffer])]);
  expect([packet.attachments, read(packet, packet.length)]).toEqual([[], [small]]);
  expect(refusalOf(() => write([transfer(large, [large.buffer])])).reason).toMatch(/100/);
});
