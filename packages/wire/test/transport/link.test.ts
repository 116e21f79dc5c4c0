import { deepStrictEqual, ok, strictEqual } from 'node:assert';
import { once } from 'node:events';
import { MessageChannel, type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { createDoorbells, Doorbell, Source, transfer } from '../../src/index.js';
import { Link } from '../../src/transport/link.js';
import { idAt, type Message, messageAt, Peer, range } from '../fixtures/link.js';
import { acceptedSocket, MOVES_SOCKETS } from '../fixtures/sockets.js';

const RUNS = { seed: 1, numRuns: 300 };

function setUp(ringBytes: number) {
  const doorbells = createDoorbells(2);
  const { port1, port2 } = new MessageChannel();
  const sender = new Peer(new Link(0, new Doorbell(doorbells, 1), ringBytes));
  const receiver = new Peer(new Link(1, new Doorbell(doorbells, 0), ringBytes));
  receiver.link.connect(port2);

  function drain(): void {
    do receiver.read();
    while (sender.link.flush() || receiver.link.ringEnded);
  }

  return { sender, receiver, port: port1, drain, connect: () => sender.link.connect(port1) };
}

function connected(ringBytes: number) {
  const pair = setUp(ringBytes);
  pair.connect();
  return pair;
}

type Step = { copy: number } | { move: number } | { read: number } | 'flush';

const schedule = fc.record({
  ringBytes: fc.constantFrom(64, 128, 256, 1024, 8192, 16_384),
  connectAt: fc.nat(70),
  steps: fc.array<Step>(
    fc.oneof(
      { arbitrary: fc.record({ copy: fc.nat(40) }), weight: 5 },
      fc.record({ copy: fc.nat(3000) }),
      fc.record({ move: fc.integer({ min: 1, max: 3000 }) }),
      fc.record({ copy: fc.integer({ min: 4000, max: 8000 }) }),
      { arbitrary: fc.record({ read: fc.nat(4) }), weight: 2 },
      fc.constant('flush' as const),
    ),
    { maxLength: 80, size: 'max' },
  ),
});

function runSchedule({ ringBytes, connectAt, steps }: typeof schedule extends fc.Arbitrary<infer T> ? T : never) {
  const pair = setUp(ringBytes);
  const sent: Message[] = [];
  const byChannel = new Set<number>();
  for (const [id, step] of steps.entries()) {
    if (id === connectAt) pair.connect();
    if (step === 'flush') pair.sender.link.flush();
    else if ('read' in step) pair.receiver.read(step.read);
    else {
      const bytes = new Uint8Array('copy' in step ? step.copy : step.move).fill(id);
      sent.push({ id, values: [bytes.slice()] });
      const packet = pair.sender.pack(id, 'move' in step ? transfer(bytes, [bytes.buffer]) : bytes);
      if ('move' in step || packet.length > ringBytes / 2) byChannel.add(id);
      pair.sender.link.send(packet);
      if ('move' in step) strictEqual(bytes.length, 0);
    }
  }
  return { ...pair, sent, byChannel, isConnected: connectAt < steps.length };
}

test('under any schedule, small, large and moved payloads arrive in order and leave no backlog', () => {
  const property = fc.property(schedule, (plan) => {
    const { sender, receiver, sent, isConnected, connect, drain } = runSchedule(plan);
    if (!isConnected) connect();
    drain();
    deepStrictEqual(receiver.received, sent);
    strictEqual(sender.link.backlogBytes, 0);
    sender.link.close();
  });
  fc.assert(property, RUNS);
});

test('each frame is either read or reclaimed, once and in order, before or after the close', () => {
  const property = fc.property(schedule, fc.boolean(), (plan, closeFirst) => {
    const { sender, receiver, sent, byChannel } = runSchedule(plan);
    receiver.link.close();
    if (closeFirst) sender.link.close();
    const reclaimed: unknown[] = [];
    for (let round = 0; round < 2; round++) {
      sender.link.reclaim((source, at, whole) => reclaimed.push(whole ? messageAt(source, at) : idAt(source, at)));
    }
    const unread = sent.slice(receiver.received.length);
    deepStrictEqual(
      reclaimed,
      unread.map((message) => (byChannel.has(message.id) ? message.id : message)),
    );
    strictEqual(sender.link.backlogBytes, 0);
    sender.link.close();
  });
  fc.assert(property, RUNS);
});

test('a send from inside reclaim neither repeats nor loses a frame', () => {
  const { sender } = connected(64);
  for (const id of range(5)) sender.send(id);
  const ids: number[] = [];
  sender.link.reclaim((source, offset) => sender.send(ids.push(idAt(source, offset)) + 4));
  sender.link.reclaim((source, offset) => ids.push(idAt(source, offset)));
  expect(ids).toEqual(range(10));
});

test('ports and shared memory that are sent before the link connects still work', () => {
  const { sender, receiver, connect, drain } = setUp(256);
  const { port1, port2 } = new MessageChannel();
  const shared = new Int32Array(new SharedArrayBuffer(4));
  sender.send(0, transfer(port2, [port2]), shared);
  port1.postMessage('hello');
  connect();
  drain();
  shared[0] = 7;
  const [port, view] = receiver.received[0]!.values as [MessagePort, Int32Array];
  expect([receiveMessageOnPort(port)?.message, view[0]]).toEqual(['hello', 7]);
});

test('the backlog counts the overflow and the channel, but not the ring', () => {
  const { sender, receiver, drain } = connected(64);
  const { link } = sender;
  expect([link.bypassesRing(sender.pack(0)), link.bypassesRing(sender.pack(0, 'x'.repeat(9)))]).toEqual([false, true]);
  sender.send(0, Buffer.alloc(10_000));
  sender.send(1);
  expect([link.overflowBytes, link.backlogBytes]).toEqual([0, 10 * 1024]);
  sender.send(2);
  expect([link.overflowBytes, link.backlogBytes, link.bypassesRing(sender.pack(0))]).toEqual([
    32,
    10 * 1024 + 32,
    true,
  ]);
  receiver.read(1);
  expect(link.backlogBytes).toBe(32);
  drain();
  expect(link.backlogBytes).toBe(0);
});

test('a receiver that throws loses only that frame, and its room is handed back', () => {
  const { sender, receiver, drain } = connected(64);
  for (const id of range(4)) sender.send(id);
  const keep = receiver.onMessage;
  receiver.onMessage = (message) => {
    ok(message.id !== 1, 'refused');
    keep(message);
  };
  expect(() => receiver.read()).toThrow('refused');
  drain();
  expect(receiver.ids).toEqual([0, 2, 3]);
});

test('a receiver that closes the link gets no further frame', () => {
  const { sender, receiver } = connected(256);
  sender.send(0);
  sender.send(1, Buffer.alloc(1000));
  const keep = receiver.onMessage;
  receiver.onMessage = (message) => [keep(message), receiver.link.close()];
  receiver.read();
  expect(receiver.ids).toEqual([0]);
});

test('a frame keeps its bytes while its receiver reads on', () => {
  const { sender, receiver } = connected(64);
  for (const id of range(4)) sender.send(id);
  const ids: number[] = [];
  const receive: Peer['receive'] = (source, offset) => {
    receiver.read();
    sender.link.flush();
    ids.push(idAt(source, offset));
  };
  receiver.link.look();
  receiver.link.read({ receive }, 1);
  expect([ids, receiver.ids]).toEqual([[0], [1]]);
});

test('a closed link drops what is sent, still detaches what is moved, and cannot be connected', async () => {
  const { sender, receiver, port, connect, drain } = setUp(256);
  sender.send(0);
  sender.link.close();
  const bytes = new Uint8Array(8);
  sender.send(1, transfer(bytes, [bytes.buffer]));
  connect();
  drain();
  expect([receiver.ids, bytes.length]).toEqual([[], 0]);
  await once(port, 'close');
});

test('each read says how many frames it handed over, even if the receiver reads on or throws', () => {
  const { sender, receiver } = connected(1024);
  const counts = [];
  receiver.finishRead = (frames) => counts.push(frames);
  receiver.onMessage = ({ id }) => {
    if (id === 2) receiver.read(3);
    if (id === 7) throw new Error('refused');
  };
  for (const id of range(9)) sender.send(id);
  receiver.read(2);
  expect(() => receiver.read()).toThrow('refused');
  receiver.read();
  expect(counts).toEqual([2, 3, 3, 1]);
});

test('a link keeps its small ring while the reader keeps up, and makes one of the full size when that is full', () => {
  const { port1, port2 } = new MessageChannel();
  const doorbell = new Doorbell(createDoorbells(2), 0);
  const [sender, receiver] = [0, 1].map((slot) => new Peer(new Link(slot, doorbell, 2 ** 16))) as [Peer, Peer];
  const posted = vi.spyOn(port1, 'postMessage');
  const ringKib = () => posted.mock.calls.map(([ring]) => (ring as SharedArrayBuffer).byteLength >> 10);
  sender.link.connect(port1);
  receiver.link.connect(port2);
  for (const id of range(1000)) {
    sender.send(id);
    receiver.read();
  }
  expect(ringKib()).toEqual([4]);
  for (const id of range(1000)) sender.send(1000 + id);
  expect([ringKib(), sender.link.overflowBytes]).toEqual([[4, 64], 0]);
  while (receiver.link.hasUnread) receiver.read();
  expect(receiver.ids).toEqual(range(2000));
});

test('frames on the channel keep their place wherever the small ring runs out', () => {
  for (const before of range(12)) {
    const { sender, receiver, drain } = connected(8192);
    for (const id of range(120 + before)) sender.send(id);
    for (const id of range(20)) sender.send(120 + before + id, Buffer.alloc(5000));
    drain();
    expect([receiver.ids, sender.link.backlogBytes]).toEqual([range(140 + before), 0]);
  }
});

test('a receiver that reads on into the next ring hands back the room of both', () => {
  const { sender, receiver } = connected(8192);
  for (const id of range(200)) sender.send(id);
  const keep = receiver.onMessage;
  receiver.onMessage = (message) => [keep(message), receiver.read()];
  receiver.read(1);
  sender.link.reclaim((source, offset) => receiver.received.push(messageAt(source, offset)));
  expect([receiver.ids, sender.link.confirmRead()]).toEqual([range(200), true]);
});

test.each(['look', 'hasUnread'])('%s finds a first frame that was too large for the small ring', (how) => {
  const { sender, receiver } = connected(2 ** 16);
  sender.send(0, 'x'.repeat(5000));
  expect(how === 'look' ? receiver.link.look() : receiver.link.hasUnread).toBe(true);
});

test.each(['before', 'after'])(
  'a frame that Node fails to post %s the connection fails alone, at its decoding',
  (when) => {
    const { sender, receiver, connect, drain } = setUp(1024);
    if (when === 'after') connect();
    const stream = new ReadableStream();
    const packet = sender.pack(1, transfer(stream, [stream]));
    stream.getReader();
    sender.link.send(packet);
    sender.send(2, new Blob(['abc']));
    if (when === 'before') connect();
    expect(drain).toThrow(/Node could not move what it holds/);
    drain();
    expect(receiver.received).toEqual([{ id: 2, values: [expect.any(Blob)] }]);
  },
);

test('a closed link closes a socket that it is to move', async () => {
  const { sender } = connected(1024);
  const { socket, client } = await acceptedSocket();
  sender.link.close();
  const send = () => sender.send(1, transfer(socket, [socket]));
  if (!MOVES_SOCKETS) return expect(send).toThrow(/cannot move a Socket/);
  send();
  await once(client.resume(), 'end');
});

test('appended frames are seen once they are published, and a frame that must wait is left to `send`', () => {
  const { sender, receiver, drain } = connected(256);
  const append = (id: number, ...values: unknown[]) => {
    const { bytes, length } = sender.pack(id, ...values);
    return sender.link.append(new Source(bytes.buffer), 0, length);
  };
  expect(append(-1, new Uint8Array(128))).toBe(false);
  let count = 0;
  while (append(count, count)) count++;
  receiver.read();
  expect([count > 1, receiver.ids]).toEqual([true, []]);
  sender.link.publish();
  sender.send(count, count);
  receiver.read();
  // The ring has room again, but this frame would overtake the one in the overflow.
  expect(append(-1)).toBe(false);
  drain();
  expect(receiver.received).toEqual(range(count + 1).map((id) => ({ id, values: [id] })));
});
