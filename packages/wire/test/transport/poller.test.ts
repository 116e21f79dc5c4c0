import { deepStrictEqual, ok } from 'node:assert';
import { once } from 'node:events';
import { MessageChannel, type MessagePort } from 'node:worker_threads';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createDoorbells, Doorbell, type Link, Poller } from '../../src/index.js';
import { Peer, range } from '../fixtures/link.js';

const SLOTS = 100;

function setUp(ringBytes = 256) {
  const doorbells = createDoorbells(SLOTS);
  const boardAt = (slot: number, catchUp = () => {}) => {
    const receiverFor = vi.fn((_: number, link: Link) => new Peer(link));
    return { slot, receiverFor, poller: new Poller(slot, doorbells, ringBytes, { catchUp, receiverFor }) };
  };
  type Side = ReturnType<typeof boardAt>;

  function join(own: Side, other: Side, port: MessagePort): Peer {
    own.poller.close(other.slot);
    const peer = own.poller.open(other.slot);
    own.poller.connect(other.slot, port);
    return peer;
  }

  function link(a: Side, b: Side): [Peer, Peer] {
    const { port1, port2 } = new MessageChannel();
    return [join(a, b, port1), join(b, a, port2)];
  }

  return { doorbells, boardAt, join, link };
}

/** Parks, and resolves at the wake-up. */
function sleep(poller: Poller): Promise<void> {
  // A pending `waitAsync` does not keep the event loop running.
  const keepAlive = setInterval(() => {}, 60_000);
  onTestFinished(() => clearInterval(keepAlive));
  let wake = () => {};
  const woken = new Promise<void>((resolve) => {
    wake = resolve;
  });
  ok(poller.park(wake));
  return woken;
}

test('threads that work only when their doorbell says so still deliver everything', () => {
  const slots = [0, 31, 32, 99];
  const side = fc.nat(slots.length - 1);
  const step = fc.oneof(
    { arbitrary: fc.record({ from: side, to: side, bytes: fc.nat(60) }), weight: 4 },
    fc.record({ poll: side }),
    fc.record({ dismiss: side }),
  );
  const property = fc.property(fc.array(step, { maxLength: 150, size: 'max' }), (steps) => {
    const { boardAt, link } = setUp(128);
    const sides = slots.map((slot) => boardAt(slot));
    const peers = sides.map((): Peer[] => []);
    const expected = sides.map(() => sides.map((): number[] => []));
    for (const a of sides.keys()) for (const b of range(a)) [peers[a]![b], peers[b]![a]] = link(sides[a]!, sides[b]!);

    for (const [id, step] of steps.entries()) {
      if ('poll' in step) sides[step.poll]!.poller.poll();
      else if ('dismiss' in step) sides[step.dismiss]!.poller.dismissIdleLinks();
      else if (step.from !== step.to) {
        peers[step.from]![step.to]!.send(id, 'x'.repeat(step.bytes));
        expected[step.to]![step.from]!.push(id);
      }
    }
    while (sides.some(({ poller }) => poller.poll())) for (const { poller } of sides) poller.dismissIdleLinks();

    deepStrictEqual(
      peers.map((row) => range(sides.length).map((from) => row[from]?.ids ?? [])),
      expected,
    );
    for (const { poller } of sides) {
      ok(poller.drained && poller.backlogBytes === 0);
      for (const slot of slots) poller.close(slot);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test('a frame wakes a parked thread, and one that is unread keeps it from parking', async () => {
  const { boardAt, link } = setUp();
  const [a, b] = [boardAt(0), boardAt(1)];
  const [sender, receiver] = link(a, b);
  const woken = sleep(b.poller);
  sender.send(0);
  await woken;
  expect([b.poller.drained, b.poller.park(() => {})]).toEqual([false, false]);
  expect([b.poller.poll(), b.poller.poll(), receiver.ids]).toEqual([true, false, [0]]);
});

test('room in the ring wakes a parked sender', async () => {
  const { boardAt, link } = setUp(64);
  const [a, b] = [boardAt(0), boardAt(1)];
  const [sender] = link(a, b);
  for (const id of range(3)) sender.send(id);
  const woken = sleep(a.poller);
  b.poller.poll();
  await woken;
  expect([a.poller.drained, a.poller.poll(), a.poller.drained]).toEqual([false, true, true]);
});

test('a thread does not park over having just written its overflow', () => {
  const { boardAt, link } = setUp(64);
  const [a, b] = [boardAt(0), boardAt(1)];
  const [sender] = link(a, b);
  for (const id of range(3)) sender.send(id);
  b.poller.poll();
  expect([a.poller.drained, a.poller.park(() => {}), a.poller.drained]).toEqual([false, false, true]);
});

test.each([1, 40])('connecting wakes a thread that slot %i rang before it had a link', async (slot) => {
  const { boardAt, join } = setUp();
  const [early, late] = [boardAt(slot), boardAt(0)];
  const { port1, port2 } = new MessageChannel();
  join(early, late, port1).send(0);
  const woken = sleep(late.poller);
  late.poller.connect(slot, port2);
  await woken;
  late.poller.poll();
  expect(late.poller.open(slot).ids).toEqual([0]);
});

test('a wake-up goes to the latest park', async () => {
  const { boardAt, link } = setUp();
  const [a, b] = [boardAt(0), boardAt(1)];
  const [sender] = link(a, b);
  void sleep(b.poller);
  b.poller.unpark();
  const woken = sleep(b.poller);
  sender.send(0);
  await woken;
});

test('forceAlarm wakes a thread whose caller died between clearing the wake word and notifying', async () => {
  const { doorbells, boardAt } = setUp();
  const { poller } = boardAt(0);
  const woken = sleep(poller);
  const doorbell = new Doorbell(doorbells, 0);
  doorbell.unpark();
  doorbell.forceAlarm();
  await woken;
  expect(poller.alarmed).toBe(true);
});

test('a poll takes a batch, but after an alarm everything', () => {
  const { boardAt, link } = setUp(2 ** 16);
  const [a, b] = [boardAt(0), boardAt(1)];
  const [sender, receiver] = link(a, b);
  for (const id of range(1000)) sender.send(id);
  b.poller.poll();
  expect(receiver.ids.length).toBeLessThan(500);
  sender.link.alarm();
  expect(b.poller.alarmed).toBe(true);
  b.poller.poll();
  expect([receiver.ids, b.poller.alarmed]).toEqual([range(1000), false]);
});

test('no frame is read before a catch-up that began after it was sent', () => {
  const { boardAt, link } = setUp();
  const events: unknown[] = [];
  const [a, b] = [boardAt(0), boardAt(1, () => events.push('catch up'))];
  const [sender, receiver] = link(a, b);
  receiver.onMessage = ({ id }) => {
    if (id === 0) sender.send(1);
    events.push([id, b.poller.drained]);
  };
  sender.send(0);
  while (b.poller.poll());
  expect(events).toEqual(['catch up', [0, false], 'catch up', [1, true]]);
});

test('a catch-up may replace the link whose frames were seen', () => {
  const { boardAt, link } = setUp();
  let replacement: [Peer, Peer] | undefined;
  const b = boardAt(1, () => {
    replacement ??= link(boardAt(0), b);
  });
  const [oldSender, oldReceiver] = link(boardAt(0), b);
  oldSender.send(0);
  b.poller.poll();
  replacement![0].send(1);
  b.poller.poll();
  expect([oldReceiver.ids, replacement![1].ids]).toEqual([[], [1]]);
});

test('closing a slot closes a port that was never used', async () => {
  const { poller } = setUp().boardAt(0);
  const { port1 } = new MessageChannel();
  poller.connect(1, port1);
  poller.close(1);
  await once(port1, 'close');
});

test.each(['poll', 'drained', 'park'])('a link is opened only by a frame, which %s notices', (how) => {
  const { boardAt } = setUp();
  const [hub, spokes] = [boardAt(0), range(40).map((index) => boardAt(index + 1))];
  for (const { slot, poller } of spokes) {
    const { port1, port2 } = new MessageChannel();
    hub.poller.connect(slot, port1);
    poller.connect(0, port2);
  }
  expect([hub.poller.poll(), hub.poller.drained, hub.poller.park(() => {})]).toEqual([false, true, true]);
  spokes[35]!.poller.open(0).send(7);
  const notices = {
    poll: () => hub.poller.poll(),
    drained: () => !hub.poller.drained,
    park: () => !hub.poller.park(() => {}),
  };
  expect(notices[how as 'poll']()).toBe(true);
  hub.poller.poll();
  expect(hub.receiverFor.mock.calls.map(([slot]) => slot)).toEqual([36]);
  expect(hub.poller.open(36).ids).toEqual([7]);
});

test('a thread counts as awake from the ring that wakes it, until it parks or dies', async () => {
  const { doorbells, boardAt, link } = setUp();
  const [a, b] = [boardAt(0), boardAt(99)];
  const [toB] = link(a, b);
  a.poller.unpark();
  b.poller.unpark();
  expect(a.poller.awakeThreads).toBe(2);

  const woken = sleep(b.poller);
  expect(a.poller.awakeThreads).toBe(1);
  toB.send(1, '');
  expect(a.poller.awakeThreads).toBe(2);

  await woken;
  b.poller.poll();
  void sleep(b.poller);
  new Doorbell(doorbells, 99).vacate();
  toB.send(2, '');
  expect(a.poller.awakeThreads).toBe(1);
});

test('a thread that dies while it is being woken does not count as awake', () => {
  const doorbell = new Doorbell(createDoorbells(2), 1);
  doorbell.vacate();
  // The caller has read that it is parked, and goes on only after the death.
  const load = vi.spyOn(Atomics, 'load').mockReturnValueOnce(1 as never);
  doorbell.alarm();
  load.mockRestore();
  expect(doorbell.awakeThreads(1)).toBe(0);
});

test('a poll looks at no ring that has been silent since the last park, however many there are', async () => {
  const { boardAt, link } = setUp();
  const hub = boardAt(0);
  const spokes = range(64).map((index) => link(boardAt(index + 1), hub));
  for (const [toHub] of spokes) toHub.send(1, '');
  hub.poller.poll();
  const woken = sleep(hub.poller);
  const [talker, received] = spokes[40]!;
  talker.send(2, '');
  await woken;

  const looks = spokes.map(([, atHub]) => vi.spyOn(atHub.link, 'look'));
  hub.poller.poll();
  expect(received.ids).toEqual([1, 2]);
  expect(range(64).filter((index) => looks[index]!.mock.calls.length > 0)).toEqual([40]);
});
