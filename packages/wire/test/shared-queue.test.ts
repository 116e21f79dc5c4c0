import { deepStrictEqual, ok, strictEqual } from 'node:assert';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createDoorbells, createSharedQueue, Doorbell, Lane, Packet, SharedQueue } from '../src/index.js';
import { LANES, NEXT, STATE, TAIL, TICKETS, ticketIndex } from '../src/queue-layout.js';
import { type Desk, idOf, packetOf } from './shared-queue-fixture.js';
import { onThread } from './worker-fixture.js';

const SENDERS = 3;
const TAKERS = [100, 101];

interface Sender {
  readonly thread: number;
  readonly lane: Lane;
  /** What `harvest` has yet to report: each taken frame's taker. */
  readonly unreported: Map<number, number>;
}

/** A queue beside a plain model of it. A sender acts on its own only when its alarm has been raised, as a thread would. */
class Model {
  readonly queue: SharedQueue;
  readonly senders: Sender[];
  /** The frames that wait, oldest first, with the thread that sent each. */
  readonly waiting = new Map<number, number>();
  readonly #alarmed = new Set<number>();
  readonly #into = new Packet();
  #lastThread = 0;
  #lastId = 0;

  constructor(laneBytes: number, firstSequence = 0) {
    const threads = { alarm: (slot: number) => void this.#alarmed.add(slot), runsOnly: () => false };
    this.queue = new SharedQueue(createSharedQueue(TAKERS, laneBytes), threads);
    for (let lane = 0; lane < LANES; lane++) {
      for (const word of [TAIL, NEXT]) this.queue.words[this.queue.laneIndex(lane) + word] = firstSequence;
    }
    this.senders = [];
    for (let index = 0; index < SENDERS; index++) this.senders.push(this.#join());
  }

  send(index: number, size: number): number {
    const { lane, thread } = this.senders[index]!;
    lane.send(packetOf(++this.#lastId, 2 + (size % (lane.maxFrameBytes / 4 - 1))), this.#lastId);
    this.waiting.set(this.#lastId, thread);
    return this.#lastId;
  }

  take(taker: number): boolean {
    const found = this.queue.take(taker, this.#into);
    this.queue.offerRoom();
    if (!found) return false;
    const id = idOf(this.#into.words);
    const thread = this.waiting.get(id);
    strictEqual([...this.waiting].find(([, from]) => from === thread)?.[0], id, 'the oldest of its sender');
    this.waiting.delete(id);
    this.senders.find((sender) => sender.thread === thread)?.unreported.set(id, taker);
    return true;
  }

  /** Tries one of the latest frames, whether it waits, has been taken, or is another's. */
  takeBack(index: number, age: number): void {
    const { lane, thread } = this.senders[index]!;
    const id = Math.max(1, this.#lastId - age);
    const frame = lane.takeBack(id);
    strictEqual(frame && idOf(new Int32Array(frame.buffer)), this.waiting.get(id) === thread ? id : undefined);
    if (frame !== undefined) this.waiting.delete(id);
  }

  /** What the sender held back dies with it. What it had published stays. */
  replace(index: number): void {
    const { lane } = this.senders[index]!;
    for (const frame of lane.takeBackHeld()) this.waiting.delete(idOf(new Int32Array(frame.buffer)));
    this.senders.splice(index, 1);
    this.queue.bury(this.#isAlive);
    this.senders.push(this.#join());
  }

  heedAlarms(): void {
    for (const slot of this.#alarmed) {
      this.#alarmed.delete(slot);
      this.senders.find(({ thread }) => thread === slot)?.lane.flush();
    }
  }

  /** With nothing but alarms to move them, all frames come out, and each sender learns who took which. */
  drain(): void {
    do {
      while (this.take(TAKERS[0]!));
      this.heedAlarms();
    } while (this.queue.hasWork);
    deepStrictEqual([...this.waiting], []);
    strictEqual(this.queue.backlog, 0);
    for (const { lane, unreported } of this.senders) {
      lane.harvest();
      deepStrictEqual([lane.heldBytes, [...unreported]], [0, []]);
    }
  }

  readonly #isAlive = (thread: number): boolean => this.senders.some((sender) => sender.thread === thread);

  #join(): Sender {
    const thread = ++this.#lastThread;
    const unreported = new Map<number, number>();
    const taken = (id: number, taker: number): void => {
      strictEqual(unreported.get(id), taker);
      unreported.delete(id);
    };
    const index = this.queue.claimLane(thread, this.#isAlive);
    ok(index >= 0);
    return { thread, unreported, lane: new Lane(this.queue, index, { thread, slot: thread, taken }) };
  }
}

const sender = fc.nat(SENDERS - 1);
const step = (weight: number, arbitrary: fc.Arbitrary<(model: Model) => unknown>) => ({ weight, arbitrary });
const livelySteps = [
  step(
    8,
    fc.tuple(sender, fc.nat(64)).map(
      ([index, size]) =>
        (model) =>
          model.send(index, size),
    ),
  ),
  step(
    5,
    fc.constantFrom(...TAKERS).map((taker) => (model) => model.take(taker)),
  ),
  step(
    4,
    fc.tuple(sender, fc.nat(6)).map(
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
  sender.map((index) => (model) => model.replace(index)),
);
const scripts = (steps: typeof livelySteps) => fc.array(fc.oneof(...steps), { maxLength: 200, size: 'max' });
const laneBytes = fc.constantFrom(16, 64, 256);
const firstSequence = fc.constantFrom(0, TICKETS - 5, 2 ** 31 - 5, -5);

test('each frame comes out once, whole and in order, through take-backs, deaths and wrap-around', () => {
  const property = fc.property(laneBytes, firstSequence, scripts([...livelySteps, death]), (bytes, first, script) => {
    const model = new Model(bytes, first);
    for (const act of script) act(model);
    model.drain();
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('the backlog is the number of frames that wait, held ones too, once alarms are heeded', () => {
  const property = fc.property(laneBytes, firstSequence, scripts(livelySteps), (bytes, first, script) => {
    const model = new Model(bytes, first);
    for (const act of script) {
      act(model);
      model.heedAlarms();
      strictEqual(model.queue.backlog, model.waiting.size);
    }
  });
  fc.assert(property, { seed: 2, numRuns: 500 });
});

test('a lane with room for more frames than tickets holds the rest back', () => {
  const model = new Model(2 ** 16);
  for (let sent = 0; sent < 2.5 * TICKETS; sent++) model.send(0, 0);
  expect([model.queue.length(0), model.queue.backlog]).toEqual([TICKETS, 2.5 * TICKETS]);
  model.drain();
});

test("a dead sender's lane is adopted only once it is empty, and then from where it stood", () => {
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

test('a taker that dies right after its swap holds nobody up, and its sender learns of it', () => {
  const model = new Model(64);
  const lost = model.send(0, 0);
  model.send(0, 0);
  model.queue.words[ticketIndex(model.queue.laneIndex(0), 0) + STATE] = TAKERS[1]!;
  model.waiting.delete(lost);
  model.senders[0]!.unreported.set(lost, TAKERS[1]!);
  expect(model.take(TAKERS[0]!)).toBe(true);
  model.drain();
});

test('there is no lane for one sender too many', () => {
  const { queue } = new Model(16);
  const lanes = Array.from({ length: LANES - SENDERS + 1 }, (_, index) => queue.claimLane(50 + index, () => true));
  expect(lanes.slice(-2)).toEqual([LANES - 1, -1]);
});

test('the count of bound frames never goes below zero', () => {
  const { queue } = new Model(16);
  queue.unbind(0, 5);
  queue.bind(0);
  expect(queue.backlog).toBe(1);
});

function desks(takers: number[], ids: number): (slot: number) => Desk {
  const counts = new Int32Array(new SharedArrayBuffer(4 * ids));
  const shared = { buffer: createSharedQueue(takers, 256), doorbells: createDoorbells(8), counts };
  return (slot) => ({ ...shared, slot });
}

const start = <T>(name: string, ...args: unknown[]) => onThread<T>('shared-queue-fixture.ts', name, args);
const viewOf = ({ buffer }: Desk) => new SharedQueue(buffer, { alarm() {}, runsOnly: () => true });

test('three senders and two takers on real threads lose no frame and no wake-up, and double none', async () => {
  const [each, hosts] = [20_000, [3, 4]];
  const desk = desks(hosts, 3 * each);
  const takers = hosts.map((slot) => start<number>('take', desk(slot)).result);
  const senders = Promise.all([0, 1, 2].map((slot) => start('send', desk(slot), slot * each, each).result));
  await Promise.race([senders, ...takers]);
  viewOf(desk(0)).close();
  for (const slot of hosts) new Doorbell(desk(0).doorbells, slot).alarm();
  await Promise.all(takers);
  expect(desk(0).counts.filter((count) => count !== 1)).toHaveLength(0);
});

test('a sender that is killed leaves only whole frames, in order, and a lane for the next', async () => {
  const desk = desks([1], 1)(0);
  const [queue, into, { worker, result }] = [viewOf(desk), new Packet(), start('sendForEver', desk)];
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
  expect(queue.claimLane(2, () => false)).toBe(0);
  new Lane(queue, 0, { thread: 2, slot: 2, taken() {} }).send(packetOf(-1, 9), 0);
  expect([queue.take(1, into), idOf(into.words), queue.hasWork]).toEqual([true, -1, false]);
});
