import { deepStrictEqual, ok, strictEqual } from 'node:assert';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createDoorbells, createSharedQueue, Doorbell, Packet, QueueProducer, SharedQueue } from '../../src/index.js';
import { MAX_OVERTAKES } from '../../src/transport/fair-queue.js';
import { NEXT, SEGMENTS, STATE, TAIL, TICKETS, ticketIndex } from '../../src/transport/queue-layout.js';
import { idOf, packetOf, type ThreadSetup } from '../fixtures/shared-queue.js';
import { onThread } from '../fixtures/worker.js';

const SENDERS = 3;
const TAKERS = [100, 101];

interface Producer {
  readonly thread: number;
  readonly segment: QueueProducer;
  /** What `collectTaken` has yet to report: each taken frame's consumer. */
  readonly unreported: Map<number, number>;
}

/** A queue beside a plain model of it. A producer acts on its own only when its alarm has been raised, as a thread would. */
class Model {
  readonly queue: SharedQueue;
  readonly producers: Producer[];
  /** The frames that wait, oldest first, with the thread that sent each. */
  readonly waiting = new Map<number, number>();
  readonly #priorities = new Map<number, number>();
  readonly #alarmed = new Set<number>();
  readonly #into = new Packet();
  #lastThread = 0;
  #lastId = 0;

  constructor(segmentBytes: number, firstSequence = 0) {
    const threads = {
      alarm: (slot: number) => void this.#alarmed.add(slot),
      ownSlot: 0,
      readiness: () => 'doubtful' as const,
      after() {},
    };
    this.queue = new SharedQueue(createSharedQueue(TAKERS, segmentBytes), threads);
    for (let segment = 0; segment < SEGMENTS; segment++) {
      for (const word of [TAIL, NEXT]) this.queue.words[this.queue.segmentIndex(segment) + word] = firstSequence;
    }
    this.producers = [];
    for (let index = 0; index < SENDERS; index++) this.producers.push(this.#join());
  }

  send(index: number, size: number, priority = 0): number {
    const { segment, thread } = this.producers[index]!;
    segment.send(packetOf(++this.#lastId, 2 + (size % (segment.maxFrameBytes / 4 - 1))), this.#lastId, priority);
    this.#priorities.set(this.#lastId, priority);
    this.waiting.set(this.#lastId, thread);
    return this.#lastId;
  }

  /** Returns the frame's id, or 0. */
  take(consumer: number): number {
    const found = this.queue.take(consumer, this.#into);
    this.queue.offerRoom();
    if (!found) return 0;
    const id = idOf(this.#into.words);
    const thread = this.waiting.get(id);
    ok(thread !== undefined, 'it comes out once');
    for (const [other, from] of this.waiting) {
      if (other === id) break;
      ok(
        from !== thread || this.#priorities.get(other)! > this.#priorities.get(id)!,
        'it overtakes only the less urgent',
      );
    }
    this.waiting.delete(id);
    this.producers.find((producer) => producer.thread === thread)?.unreported.set(id, consumer);
    return id;
  }

  /** A producer learns at once of every frame that has been taken, also from the middle of its segment. */
  collect(index: number): void {
    const { segment, unreported } = this.producers[index]!;
    segment.collectTaken();
    strictEqual(unreported.size, 0);
  }

  /** Tries one of the latest frames, whether it waits, has been taken, or is another's. */
  takeBack(index: number, age: number): void {
    const { segment, thread } = this.producers[index]!;
    const id = Math.max(1, this.#lastId - age);
    const frame = segment.takeBack(id);
    strictEqual(frame && idOf(new Int32Array(frame.buffer)), this.waiting.get(id) === thread ? id : undefined);
    if (frame !== undefined) this.waiting.delete(id);
  }

  /** What the producer held back dies with it. What it had published stays. */
  replace(index: number): void {
    const { segment } = this.producers[index]!;
    for (const frame of segment.takeBackPending()) this.waiting.delete(idOf(new Int32Array(frame.buffer)));
    this.producers.splice(index, 1);
    this.queue.forgetDeadProducers(this.#isAlive);
    this.producers.push(this.#join());
  }

  heedAlarms(): void {
    for (const slot of this.#alarmed) {
      this.#alarmed.delete(slot);
      this.producers.find(({ thread }) => thread === slot)?.segment.flush();
    }
  }

  /** With nothing but alarms to move them, all frames come out, and each producer learns who took which. */
  drain(): void {
    do {
      while (this.take(TAKERS[0]!));
      this.heedAlarms();
    } while (this.queue.hasWork);
    deepStrictEqual([...this.waiting], []);
    strictEqual(this.queue.backlog, 0);
    for (const { segment, unreported } of this.producers) {
      segment.collectTaken();
      deepStrictEqual([segment.pendingBytes, [...unreported]], [0, []]);
    }
  }

  readonly #isAlive = (thread: number): boolean => this.producers.some((producer) => producer.thread === thread);

  #join(): Producer {
    const thread = ++this.#lastThread;
    const unreported = new Map<number, number>();
    const taken = (id: number, consumer: number): void => {
      strictEqual(unreported.get(id), consumer);
      unreported.delete(id);
    };
    const index = this.queue.claimSegment(thread, this.#isAlive);
    ok(index >= 0);
    return { thread, unreported, segment: new QueueProducer(this.queue, index, { thread, slot: thread, taken }) };
  }
}

const producer = fc.nat(SENDERS - 1);
const step = (weight: number, arbitrary: fc.Arbitrary<(model: Model) => unknown>) => ({ weight, arbitrary });
const livelySteps = [
  step(
    8,
    fc.tuple(producer, fc.nat(64)).map(
      ([index, size]) =>
        (model) =>
          model.send(index, size),
    ),
  ),
  step(
    5,
    fc.constantFrom(...TAKERS).map((consumer) => (model) => model.take(consumer)),
  ),
  step(
    4,
    fc.tuple(producer, fc.nat(6)).map(
      ([index, age]) =>
        (model) =>
          model.takeBack(index, age),
    ),
  ),
  step(
    2,
    fc.constant((model) => model.heedAlarms()),
  ),
];
const death = step(
  1,
  producer.map((index) => (model) => model.replace(index)),
);
const prioritySteps = [
  step(
    10,
    fc.tuple(producer, fc.nat(64), fc.constantFrom(-Number.MAX_VALUE, -1, -0.5, 1, 2 ** 53)).map(
      ([index, size, priority]) =>
        (model) =>
          model.send(index, size, priority),
    ),
  ),
  step(
    1,
    producer.map((index) => (model) => model.collect(index)),
  ),
];
const scripts = (steps: typeof livelySteps) => fc.array(fc.oneof(...steps), { maxLength: 200, size: 'max' });
const segmentBytes = fc.constantFrom(16, 64, 256, 2048);
const firstSequence = fc.constantFrom(0, TICKETS - 5, 2 ** 31 - 5, -5);

describe.each([
  ['without priorities', livelySteps],
  ['with priorities', [...livelySteps, ...prioritySteps]],
])('%s', (_, steps) => {
  test('each frame comes out once, whole and in order, through take-backs, deaths and wrap-around', () => {
    const property = fc.property(segmentBytes, firstSequence, scripts([...steps, death]), (bytes, first, script) => {
      const model = new Model(bytes, first);
      for (const act of script) act(model);
      model.drain();
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  test('the backlog is the number of frames that wait, pending ones too, once alarms are handled', () => {
    const property = fc.property(segmentBytes, firstSequence, scripts(steps), (bytes, first, script) => {
      const model = new Model(bytes, first);
      for (const act of script) {
        act(model);
        model.heedAlarms();
        strictEqual(model.queue.backlog, model.waiting.size);
      }
    });
    fc.assert(property, { seed: 2, numRuns: 500 });
  });
});

test('a frame that is the most urgent of all is taken next or next but one, with no further help from its producer', () => {
  const steps = scripts([...livelySteps, ...prioritySteps.slice(1)]);
  const property = fc.property(segmentBytes, firstSequence, steps, fc.nat(64), (bytes, first, script, size) => {
    const model = new Model(bytes, first);
    for (const act of script) act(model);
    for (let priority = -1; priority > -2 * MAX_OVERTAKES; priority--) {
      const id = model.send(0, size, priority);
      ok(model.take(TAKERS[0]!) === id || model.take(TAKERS[0]!) === id);
    }
  });
  fc.assert(property, { seed: 3, numRuns: 300 });
});

test.each([1, 100, 700, 1500])(
  'a steady flow of %i urgent frames at a time leaves the others their share',
  (inFlight) => {
    const model = new Model(2 ** 16);
    const others = 1200;
    for (let sent = 0; sent < others; sent++) model.send(0, 0);
    for (let sent = 0; sent < inFlight; sent++) model.send(0, 0, -1);
    let takes = 0;
    for (let left = others; left > 0 && takes < 20 * others; takes++) {
      if (model.take(TAKERS[0]!) <= others) left--;
      else model.send(0, 0, -1);
      model.heedAlarms();
    }
    expect(takes / others).toBeCloseTo(MAX_OVERTAKES + 1, 0);
  },
);

test('producers take turns with their urgent frames, and one with none is not left out', () => {
  const model = new Model(4096);
  const senders = new Map<number, number>();
  for (let round = 0; round < 100; round++) {
    for (const index of [0, 1, 2]) senders.set(model.send(index, 0, index === 2 ? 0 : -1), index);
  }
  const takes = [0, 0, 0];
  for (let left = 100; left > 0; left--) takes[senders.get(model.take(TAKERS[0]!))!]++;
  expect(takes).toEqual([45, 45, 10]);
});

test('a segment with room for more frames than tickets holds the rest back', () => {
  const model = new Model(2 ** 16);
  for (let sent = 0; sent < 2.5 * TICKETS; sent++) model.send(0, 0);
  expect([model.queue.length(0), model.queue.backlog]).toEqual([TICKETS, 2.5 * TICKETS]);
  model.drain();
});

test("a dead producer's segment is adopted only once it is empty, and then from where it stood", () => {
  const model = new Model(64);
  model.send(0, 3);
  model.replace(0);
  model.send(SENDERS - 1, 3);
  expect([model.queue.length(0), model.queue.length(SENDERS)]).toEqual([1, 1]);
  model.drain();
  model.replace(0);
  model.send(SENDERS - 1, 3);
  expect(model.queue.length(0)).toBe(1);
  model.drain();
});

test('a consumer that dies right after its swap holds nobody up, and its producer learns of it', () => {
  const model = new Model(64);
  const lost = model.send(0, 0);
  const next = model.send(0, 0);
  model.queue.words[ticketIndex(model.queue.segmentIndex(0), 0) + STATE] = TAKERS[1]!;
  model.waiting.delete(lost);
  model.producers[0]!.unreported.set(lost, TAKERS[1]!);
  expect(model.take(TAKERS[0]!)).toBe(next);
  model.drain();
});

test('there is no segment for one producer too many', () => {
  const { queue } = new Model(16);
  const segments = Array.from({ length: SEGMENTS - SENDERS + 1 }, (_, index) =>
    queue.claimSegment(50 + index, () => true),
  );
  expect(segments.slice(-2)).toEqual([SEGMENTS - 1, -1]);
});

test('the count of assigned frames never goes below zero', () => {
  const { queue } = new Model(16);
  queue.unassign(0, 5);
  queue.assign(0);
  expect(queue.backlog).toBe(1);
});

function setups(consumers: number[], ids: number): (slot: number) => ThreadSetup {
  const counts = new Int32Array(new SharedArrayBuffer(4 * ids));
  const shared = { buffer: createSharedQueue(consumers, 256), doorbells: createDoorbells(8), counts };
  return (slot) => ({ ...shared, slot });
}

const start = <T>(name: string, ...args: unknown[]) => onThread<T>('shared-queue.ts', name, args);
const viewOf = ({ buffer }: ThreadSetup) =>
  new SharedQueue(buffer, { alarm() {}, after() {}, ownSlot: 0, readiness: () => 'certain' });

test.each([1, 5])(
  'on real threads, with %i priorities, no frame or wake-up is lost, and no frame doubled',
  async (levels) => {
    const [each, hosts] = [20_000, [3, 4]];
    const setup = setups(hosts, 3 * each);
    const consumers = hosts.map((slot) => start<number>('take', setup(slot)).result);
    const producers = Promise.all(
      [0, 1, 2].map((slot) => start('send', setup(slot), slot * each, each, levels).result),
    );
    await Promise.race([producers, ...consumers]);
    viewOf(setup(0)).close();
    for (const slot of hosts) new Doorbell(setup(0).doorbells, slot).alarm();
    await Promise.all(consumers);
    expect(setup(0).counts.filter((count) => count !== 1)).toHaveLength(0);
  },
);

test('a producer that is killed leaves only whole frames, in order, and a segment for the next', async () => {
  const setup = setups([1], 1)(0);
  const [queue, into, { worker, result }] = [viewOf(setup), new Packet(), start('sendForEver', setup)];
  let next = 0;
  const takeSome = (): void => {
    for (let left = 1000; left > 0 && queue.take(1, into); left--) strictEqual(idOf(into.words), next++);
  };
  while (worker.threadId !== -1) {
    takeSome();
    if (next > 2000) void worker.terminate();
    await Promise.race([result, new Promise(setImmediate)]);
  }
  takeSome();
  expect(queue.claimSegment(2, () => false)).toBe(0);
  new QueueProducer(queue, 0, { thread: 2, slot: 2, taken() {} }).send(packetOf(-1, 9), 0);
  expect([queue.take(1, into), idOf(into.words), queue.hasWork]).toEqual([true, -1, false]);
});

test('a producer that is killed while it refills its segment leaves whole frames, each once', async () => {
  const setup = setups([1], 1)(0);
  const [queue, into, { worker, result }] = [viewOf(setup), new Packet(), start('refillForEver', setup)];
  const ids: number[] = [];
  while (worker.threadId !== -1) {
    if (queue.take(1, into)) ids.push(idOf(into.words));
    if (ids.length > 500) void worker.terminate();
    await Promise.race([result, new Promise(setImmediate)]);
  }
  while (queue.take(1, into)) ids.push(idOf(into.words));
  queue.forgetDeadProducers(() => false);
  expect([new Set(ids).size, queue.backlog, queue.claimSegment(2, () => false)]).toEqual([ids.length, 0, 0]);
  const next = new QueueProducer(queue, 0, { thread: 2, slot: 2, taken() {} });
  for (const id of [-1, -2]) next.send(packetOf(id, 9), 0);
  expect([0, 1].map(() => queue.take(1, into) && idOf(into.words))).toEqual([-1, -2]);
});

test('a tail that a consumer read 2³² frames ago does not make it skip a frame', () => {
  const { queue, producers } = new Model(4096);
  const into = new Packet();
  for (const id of [1, 2, 3]) producers[0]!.segment.send(packetOf(id, 4), 0);
  ok(queue.take(TAKERS[0]!, into));
  // The others have taken all since, and the numbers have come round to one short of that tail.
  const index = queue.segmentIndex(0);
  queue.words[index + TAIL] = queue.words[index + NEXT] = 2;
  queue.words[ticketIndex(index, 2) + STATE] = TAKERS[1]!;
  expect([queue.take(TAKERS[0]!, into), queue.words[index + NEXT]]).toEqual([false, 2]);
});
