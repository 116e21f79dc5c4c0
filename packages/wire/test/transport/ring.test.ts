import { deepStrictEqual, ok, strictEqual } from 'node:assert';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Overflow } from '../../src/transport/overflow.js';
import { createRing, maxFrameBytes, RingReader, RingWriter } from '../../src/transport/ring.js';
import { FRAME_HEAD_BYTES, HEAD_INDEX, strideBytes, TAIL_INDEX } from '../../src/transport/ring-layout.js';

const RUNS = { seed: 1, numRuns: 300 };

function frameOf(id: number, lengthBytes: number): Int32Array {
  return Int32Array.from({ length: strideBytes(lengthBytes) >> 2 }, (_, i) => (i === 0 ? lengthBytes : id * 4099 - i));
}

function frameAt(words: Int32Array, index: number): Int32Array {
  return words.slice(index, index + (strideBytes(words[index]!) >> 2));
}

function setUp(capacityBytes: number, position = 0) {
  const ring = createRing(capacityBytes);
  const words = new Int32Array(ring);
  words[TAIL_INDEX] = words[HEAD_INDEX] = position;
  const [writer, reader] = [new RingWriter(ring), new RingReader(ring)];

  function take(maxFrames = Infinity): Int32Array[] {
    const frames = [];
    reader.look();
    while (frames.length < maxFrames) {
      const offset = reader.next();
      if (offset < 0) break;
      frames.push(frameAt(words, offset >> 2));
    }
    return frames;
  }

  return { ring, writer, reader, take };
}

test.each([64, 128, 256])('an empty ring of %i bytes takes any frame at any offset, as positions wrap', (capacity) => {
  for (const lapStart of [0, 2 ** 31 - capacity, -capacity]) {
    for (let offset = 0; offset < capacity; offset += 8) {
      for (let length = FRAME_HEAD_BYTES; length <= maxFrameBytes(capacity); length++) {
        const { writer, reader, take } = setUp(capacity, lapStart + offset);
        for (const frame of [frameOf(1, length), frameOf(2, length)]) {
          ok(writer.write(frame, 0));
          deepStrictEqual(take(), [frame]);
          reader.release();
        }
        ok(!reader.look());
      }
    }
  }
});

test('under any schedule frames arrive whole and in order, and a refused writer is told of room', () => {
  const step = fc.oneof(
    { arbitrary: fc.record({ write: fc.nat() }), weight: 3 },
    fc.record({ read: fc.integer({ min: 0, max: 5 }) }),
  );
  const property = fc.property(
    fc.constantFrom(64, 128, 256, 2048, 4096),
    fc.constantFrom(0, 2 ** 31),
    fc.nat(255),
    fc.array(step, { maxLength: 200, size: 'max' }),
    (capacity, wrapPosition, stepsBefore, steps) => {
      const { writer, reader, take } = setUp(capacity, wrapPosition - stepsBefore * 8);
      const unread: Int32Array[] = [];
      let refused = false;
      for (const [id, step] of steps.entries()) {
        if ('write' in step) {
          const frame = frameOf(id, FRAME_HEAD_BYTES + (step.write % (maxFrameBytes(capacity) - FRAME_HEAD_BYTES + 1)));
          if (writer.write(frame, 0)) unread.push(frame);
          else refused = true;
          ok(unread.length > 0);
        } else {
          deepStrictEqual(take(step.read), unread.splice(0, step.read));
          strictEqual(reader.release(), refused);
          refused = false;
        }
        strictEqual(reader.hasUnread, unread.length > 0);
      }
      deepStrictEqual(take(), unread);
    },
  );
  fc.assert(property, RUNS);
});

test('a ring fills to its last byte, and a frame keeps its room until it is released', () => {
  const { writer, reader, take } = setUp(64);
  const write = () => writer.write(frameOf(1, 32), 0);
  expect([write(), write(), write()]).toEqual([true, true, false]);
  take();
  expect(write()).toBe(false);
  reader.release();
  expect(write()).toBe(true);
});

test('a writer that stops after any word of a frame has published nothing', () => {
  const property = fc.property(fc.nat(31), fc.nat(15), (offsetSteps, lastIndex) => {
    const { writer, reader, take } = setUp(256, offsetSteps * 8);
    const before = frameOf(1, 40);
    writer.write(before, 0);
    const dying = new Proxy(frameOf(2, 68), {
      get(frame, key) {
        if (Number(key) > lastIndex) throw new Error('terminated');
        return Reflect.get(frame, key);
      },
    });
    expect(() => writer.write(dying, 0)).toThrow('terminated');
    deepStrictEqual(take(), [before]);
    ok(!reader.look());
  });
  fc.assert(property, RUNS);
});

test.each([0, 32, 100, 64.5, Number.NaN])('a ring of %d bytes is refused', (capacity) => {
  expect(() => createRing(capacity)).toThrow(/power of two/);
});

test('the overflow keeps frames in order across its chunks, and counts their bytes', () => {
  const length = fc.oneof(
    { arbitrary: fc.integer({ min: 24, max: 9000 }), weight: 9 },
    fc.constantFrom(65_536, 70_001),
  );
  const step = fc.oneof({ arbitrary: fc.record({ push: length }), weight: 4 }, fc.record({ move: fc.nat(6) }));
  const property = fc.property(fc.array(step, { maxLength: 60, size: 'max' }), (steps) => {
    const overflow = new Overflow();
    const waiting: Int32Array[] = [];
    for (const [id, step] of [...steps, { move: Infinity }].entries()) {
      if ('push' in step) {
        waiting.push(frameOf(id, step.push));
        overflow.push(waiting.at(-1)!);
      } else {
        const moved: Int32Array[] = [];
        const any = overflow.moveTo({
          write: (words, index) => moved.length < step.move && moved.push(frameAt(words, index)) > 0,
        });
        deepStrictEqual(moved, waiting.splice(0, step.move));
        strictEqual(any, moved.length > 0);
      }
      strictEqual(
        overflow.bytes,
        waiting.reduce((sum, frame) => sum + frame.byteLength, 0),
      );
    }
  });
  fc.assert(property, { ...RUNS, numRuns: 40 });
});
