import { expect, test } from 'vitest';
import { Rng } from '../../testkit/src/rng.js';
import { VirtualClock } from '../../testkit/src/virtual-clock.js';
import { unpackBatch } from '../src/transport/batch.js';
import { type Frame, payloadOf, unpackFrames } from '../src/transport/frames.js';
import { ReliableLink } from '../src/transport/reliable-link.js';

const MiB = 1024 * 1024;

/** Two ends of a link in virtual time. `delays` gives the time that each copy of a batch takes: none, if it is lost. */
function pair(maxPayload: number, delays: () => number[]) {
  const timeline = { now: 0, date: 0, wake() {} };
  const clock = new VirtualClock(timeline);
  const end = (ownId: string, other: () => ReliableLink) => {
    const [read, published]: [Frame[], Uint8Array[]] = [[], []];
    const publish = (_: string, batch: Uint8Array): void => {
      const copy = Uint8Array.from(batch);
      published.push(copy);
      for (const ms of delays()) clock.after(ms, () => other().receive(unpackBatch(copy)));
    };
    const link = new ReliableLink({
      clock,
      network: { maxPayload, publish },
      sender: ownId,
      recipient: 'other',
      view: () => 1,
      read: (body) => unpackFrames(body, (frame) => read.push(frame as Frame)),
    });
    return { link, read, published, write: (frame: Frame) => link.write(frame) };
  };
  const a = end('a', (): ReliableLink => b.link);
  const b = end('b', (): ReliableLink => a.link);

  async function run(ms: number): Promise<void> {
    const until = timeline.now + ms;
    for (await undefined; clock.nextDueAt <= until; await undefined) {
      timeline.now = clock.nextDueAt;
      clock.fireNext();
    }
    timeline.now = until;
  }
  return { a, b, run, clock };
}

/** A frame whose payload holds its number as often as fits. */
function frameOf(number: number, length: number): Frame {
  return {
    kind: 'item',
    askId: number,
    payload: { bytes: Buffer.alloc(length, `${number} `), refs: [], classKeys: [] },
  };
}

test.each([1, 2, 3, 4, 5, 6, 7, 8])(
  'frames arrive whole, once and in order over a network that loses, repeats and reorders (seed %i)',
  async (seed) => {
    const rng = new Rng(seed);
    const delay = (): number => rng.pick([1, 1, 1, 1, 1, 1, 20, 400]);
    const delays = (): number[] => (rng.oneIn(8) ? [] : rng.oneIn(8) ? [delay(), delay()] : [delay()]);
    const maxPayload = rng.pick([100, 1000]);
    const { a, b, run, clock } = pair(maxPayload, delays);
    const written = new Map([a, b].map((end) => [end, [] as Frame[]]));
    const checks: Promise<boolean>[] = [];
    for (let number = 0; number < 200; number++) {
      const [from, to] = rng.oneIn(2) ? [a, b] : [b, a];
      const frame = frameOf(number, rng.pick([0, 10, 66, 67, 68, 138, 967, 1500]));
      const count = written.get(from)!.push(frame);
      from.write(frame);
      if (rng.oneIn(10)) {
        checks.push(from.link.delivered().then(() => to.read.length >= count));
      }
      if (rng.oneIn(3)) await run(rng.pick([0, 5, 300]));
    }
    await run(3_600_000);

    expect(b.read).toEqual(written.get(a));
    expect(a.read).toEqual(written.get(b));
    expect(new Set(await Promise.all(checks))).toEqual(new Set([true]));
    expect([...a.published, ...b.published].filter(({ length }) => length > maxPayload)).toEqual([]);
    expect([a.link.backlogBytes, b.link.backlogBytes, clock.nextDueAt]).toEqual([0, 0, Infinity]);
  },
);

test('into a dead network goes one window and then one batch at a time, and the rest follows when it is back', async () => {
  let dead = true;
  const { a, b, run } = pair(MiB, () => (dead ? [] : [1]));
  const frame = frameOf(1, 5 * MiB);
  a.write(frame);
  await run(0);
  const sent = Buffer.concat(a.published.map((batch) => unpackBatch(batch).body)).length;
  expect(sent).toBeGreaterThanOrEqual(2 * MiB);
  expect(sent).toBeLessThan(2 * MiB + 64 * 1024);
  a.published.length = 0;
  await run(1000);
  expect(a.published.map((batch) => unpackBatch(batch).number)).toEqual([1, 1, 1, 1]);
  dead = false;
  await run(1000);
  expect(b.read.map((read) => payloadOf(read)!.bytes.equals(payloadOf(frame)!.bytes))).toEqual([true]);
});

test('a reliable network carries each batch once', async () => {
  const { a, run } = pair(MiB, () => [5]);
  for (let number = 0; number < 100; number++) {
    a.write(frameOf(number, 10));
    await run(20);
  }
  expect(a.published).toHaveLength(100);
});

test('a closed link releases those who wait, and sends and reads nothing more', async () => {
  const { a, b, run, clock } = pair(MiB, () => [5]);
  a.write(frameOf(1, 10));
  b.write(frameOf(2, 10));
  const delivered = a.link.delivered();
  a.link.close();
  await delivered;
  await run(100);
  b.link.close();
  await run(100);
  expect([a.read.length, a.published.length, clock.nextDueAt]).toEqual([0, 1, Infinity]);
});

test('an acknowledgement of what was never sent is refused', () => {
  const { a } = pair(MiB, () => []);
  const batch = { sender: 'b', number: 0, ack: 1, view: 1, sentAt: 0, continues: false, body: Buffer.alloc(0) };
  expect(() => a.link.receive(batch)).toThrow('never sent');
});

test.each([1, 2, 3])('queued frames keep their order, but for those that are withdrawn (seed %i)', async (seed) => {
  const rng = new Rng(seed);
  const { a, b, run, clock } = pair(MiB, () => (rng.oneIn(20) ? [] : [5]));
  const expected: number[] = [];
  const checks: Promise<boolean>[] = [];
  const numbersRead = () => b.read.map((frame) => 'askId' in frame && frame.askId);
  let withdrawn = 0;
  for (let number = 0; number < 300; number++) {
    const frame = frameOf(number, rng.pick([10, 200, 300_000]));
    const queued = a.link.congested && rng.oneIn(2) ? a.link.enqueue(frame) : void a.write(frame);
    if (rng.oneIn(30)) await run(rng.pick([5, 300]));
    if (queued !== undefined && rng.oneIn(2) && a.link.withdraw(queued)) withdrawn++;
    else expected.push(number);
    const count = expected.length;
    if (rng.oneIn(60)) checks.push(a.link.delivered().then(() => numbersRead().length >= count));
  }
  await run(3_600_000);
  expect(withdrawn).toBeGreaterThan(0);
  expect(numbersRead()).toEqual(expected);
  expect(await Promise.all(checks)).not.toContain(false);
  expect([a.link.backlogBytes, clock.nextDueAt]).toEqual([0, Infinity]);
});
