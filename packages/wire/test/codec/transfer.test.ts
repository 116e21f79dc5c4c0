import { MessageChannel, type MessagePort, markAsUntransferable, receiveMessageOnPort } from 'node:worker_threads';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Packet, transfer } from '../../src/index.js';
import { refusalOf, setUp, THREAD_ROUTES } from '../fixtures/codec.js';

function channel() {
  const ports = new MessageChannel();
  onTestFinished(() => ports.port2.close());
  return ports;
}

describe.each(THREAD_ROUTES)('%s threads', (route) => {
  const send = setUp({ maxBytes: 1000 })[route];

  test('moves a buffer with all its views, outside the size limit', () => {
    const buffer = new Uint8Array(Buffer.poolSize).fill(1).buffer;
    const image = { buffer, head: Buffer.from(buffer, 0, 2), tail: new Uint16Array(buffer, 4, 1) };
    const [[copy]] = send([[transfer(image, [buffer])]]) as [[typeof image]];
    expect(buffer.byteLength).toBe(0);
    expect(copy.head).toEqual(Buffer.from([1, 1]));
    expect(copy.tail).toEqual(new Uint16Array([0x0101]));
    expect(copy.head.buffer).toBe(copy.buffer);
    expect(copy.tail.buffer).toBe(copy.buffer);
    expect(refusalOf(() => send([image])).reason).toMatch(/detached/);
  });

  test('a mark is for one value and one send', () => {
    const state = { bytes: new Uint8Array(4) };
    transfer(state, [state.bytes.buffer]);
    send([state.bytes]);
    expect(state.bytes).toHaveLength(4);
    send([state]);
    expect(state.bytes).toHaveLength(0);
    state.bytes = new Uint8Array(2);
    send([state]);
    expect(state.bytes).toHaveLength(2);
  });

  test('two values may move the same buffer', () => {
    const { buffer } = new Uint8Array([1, 2]);
    const halves = [0, 1].map((i) => transfer(new Uint8Array(buffer, i, 1), [buffer]));
    expect(send(halves)).toEqual([new Uint8Array([1]), new Uint8Array([2])]);
  });

  test('a refused message detaches nothing', () => {
    const bytes = new Uint8Array(4);
    refusalOf(() => send([transfer(bytes, [bytes.buffer]), Symbol()]));
    expect(bytes).toHaveLength(4);
  });

  test('moves a port, but only when told to', () => {
    const { port1, port2 } = channel();
    expect(refusalOf(() => send([{ port1 }]))).toMatchObject({
      path: [0, 'port1'],
      reason: expect.stringMatching(/transfer/),
    });
    const [moved] = send([transfer(port1, [port1])]) as [MessagePort];
    moved.postMessage('hello');
    expect(receiveMessageOnPort(port2)).toEqual({ message: 'hello' });
    expect(refusalOf(() => send([transfer({}, [port1])])).reason).toMatch(/closed or has been moved/);
  });

  const own = new ArrayBuffer(8);
  const gone = new ArrayBuffer(8);
  structuredClone(gone, { transfer: [gone] });
  const pinned = new ArrayBuffer(8);
  markAsUntransferable(pinned);

  test.each<[string, unknown[], RegExp]>([
    ['the pool of a small Buffer', [Buffer.from('small').buffer], /Buffer\.alloc/],
    ['a buffer marked untransferable', [pinned], /another owner/],
    ['WebAssembly memory', [new WebAssembly.Memory({ initial: 1 }).buffer], /another owner/],
    ['a detached buffer', [gone], /detached/],
    ['shared memory', [new SharedArrayBuffer(8)], /shared/],
    ['a duplicate', [own], /twice/],
    ['a view', [new Uint8Array(8)], /\.buffer/],
    ['a plain object', [{}], /only ArrayBuffers, MessagePorts/],
  ])('refuses to move %s', (_, items, reason) => {
    const refusal = refusalOf(() => send([{ job: transfer({}, [own, ...(items as ArrayBuffer[])]) }]));
    expect(refusal).toMatchObject({ path: [0, 'job'], reason: expect.stringMatching(reason) });
    expect(own.byteLength).toBe(8);
  });

  test('refuses a buffer that a getter moves meanwhile', () => {
    const buffer = new ArrayBuffer(8);
    const withGetter = {
      get field() {
        return send([transfer({}, [buffer])]);
      },
    };
    expect(refusalOf(() => send([transfer([buffer], [buffer]), withGetter])).reason).toMatch(/detached/);
  });

  test.each<[string, (port: MessagePort) => unknown]>([
    ['closes', (port) => port.close()],
    ['moves', (port) => send([transfer(port, [port])])],
  ])('refuses a port that a getter %s meanwhile', (_, invalidate) => {
    const { port1 } = channel();
    const withGetter = {
      get field() {
        return void invalidate(port1);
      },
    };
    expect(refusalOf(() => send([transfer([port1], [port1]), withGetter])).reason).toMatch(/closed or has been moved/);
  });
});

test('encoding lists what moves and detaches nothing', () => {
  const packet = new Packet();
  const [moved, shared] = [new ArrayBuffer(8), new SharedArrayBuffer(8)];
  setUp().codec.encode([transfer(moved, [moved]), shared], packet);
  expect([packet.attachments, packet.transfers, moved.byteLength]).toEqual([[moved, shared], [moved], 8]);
});

test('keep moves a buffer into values that can be copied again, and refuses a port', () => {
  const { codec } = setUp();
  const bytes = new Uint8Array([1]);
  const kept = codec.keep([transfer(bytes, [bytes.buffer])]);
  expect([bytes.length, codec.copy(kept), codec.copy(kept)]).toEqual([0, [Uint8Array.of(1)], [Uint8Array.of(1)]]);
  const { port1 } = channel();
  expect(refusalOf(() => codec.keep([transfer(port1, [port1])])).reason).toMatch(/only once/);
});

test('unwrap passes by reference, and still moves', () => {
  const { codec } = setUp();
  const plain = [() => {}, {}];
  expect(codec.unwrap(plain)).toBe(plain);
  const bytes = new Uint8Array([1]);
  const [same, moved] = codec.unwrap([plain, transfer(bytes, [bytes.buffer])]);
  expect(same).toBe(plain);
  expect([moved, bytes.length]).toEqual([Uint8Array.of(1), 0]);
});

test('unwrap moves what is marked further in, and runs no getter to find it', () => {
  const { codec } = setUp();
  const bytes = new Uint8Array([1]);
  const plain = Object.defineProperty({ self: {} }, 'trap', { enumerable: true, get: () => expect.unreachable() });
  plain.self = plain;
  const [same, moved] = codec.unwrap([plain, { files: [new Map([['a', transfer(bytes, [bytes.buffer])]])] }]);
  expect(same === plain).toBe(true);
  expect([moved, bytes.length]).toEqual([{ files: [new Map([['a', Uint8Array.of(1)]])] }, 0]);
});

test('a primitive cannot be marked', () => {
  expect(() => transfer(1, [new ArrayBuffer(1)])).toThrow(TypeError);
});
