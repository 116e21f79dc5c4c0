/** Frames that can be checked, and what runs on each real thread of a shared queue. */
import { deepStrictEqual } from 'node:assert';
import { Doorbell, type Doorbells, Packet, QueueProducer, SharedQueue } from '../src/index.js';

/** The id, the length, and then words that follow from both. */
export function wordsOf(id: number, length: number): number[] {
  return Array.from({ length }, (_, index) => (index === 0 ? id : index === 1 ? length : id * 31 + index));
}

export function packetOf(id: number, length: number): Packet {
  const packet = new Packet();
  packet.words.set(wordsOf(id, length));
  packet.length = length * 4;
  return packet;
}

/** Throws unless the frame is whole. */
export function idOf(words: Int32Array): number {
  deepStrictEqual([...words.subarray(0, words[1])], wordsOf(words[0]!, words[1]!));
  return words[0]!;
}

export interface ThreadSetup {
  readonly slot: number;
  readonly buffer: SharedArrayBuffer;
  readonly doorbells: Doorbells;
  /** For each id, how often it has been taken or taken back. */
  readonly counts: Int32Array;
}

function attach({ slot, buffer, doorbells }: ThreadSetup) {
  const own = new Doorbell(doorbells, slot);
  const queue = new SharedQueue(buffer, { alarm: (to) => new Doorbell(doorbells, to).alarm(), runsOnly: () => true });
  /** It has no timeout, so a lost wake-up hangs it. */
  async function sleep(): Promise<void> {
    const keepAlive = setInterval(() => {}, 60_000);
    await new Promise<void>((wake) => (own.park(0, wake) ? undefined : wake()));
    own.unpark();
    own.takeAlarm();
    clearInterval(keepAlive);
  }
  return { queue, sleep };
}

/** Sends the ids from `first`, and tries to take every seventh back. */
export async function send(setup: ThreadSetup, first: number, count: number): Promise<void> {
  const { queue, sleep } = attach(setup);
  const { slot, counts } = setup;
  const segment = new QueueProducer(
    queue,
    queue.claimSegment(slot, () => true),
    { thread: slot, slot, taken() {} },
  );
  for (let id = first; id < first + count; id++) {
    segment.send(packetOf(id, 2 + (id % 15)), id + 1);
    const frame = id % 7 === 0 ? segment.takeBack(id + 1) : undefined;
    if (frame !== undefined) Atomics.add(counts, idOf(new Int32Array(frame.buffer)), 1);
    while (segment.pendingBytes > (id === first + count - 1 ? 0 : 200)) {
      await sleep();
      segment.flush();
    }
  }
}

/** Takes until the queue is closed and empty, and says how many it took. */
export async function take(setup: ThreadSetup): Promise<number> {
  const { queue, sleep } = attach(setup);
  const [host, into] = [queue.hostSlots.indexOf(setup.slot), new Packet()];
  for (let taken = 0; ; ) {
    const { closed } = queue;
    const found = queue.take(setup.slot, into);
    queue.offerRoom();
    if (found) {
      Atomics.add(setup.counts, idOf(into.words), 1);
      taken++;
    } else if (closed) {
      return taken;
    } else {
      queue.wantWork(host, true);
      if (!queue.hasWork) await sleep();
    }
  }
}

/** Never returns to the event loop, so that it is killed at any instruction. */
export function sendForEver(setup: ThreadSetup): never {
  const { queue } = attach(setup);
  const segment = new QueueProducer(
    queue,
    queue.claimSegment(setup.slot, () => true),
    { thread: setup.slot, slot: setup.slot, taken() {} },
  );
  for (let id = 0; ; id++) {
    segment.send(packetOf(id, 2 + (id % 15)), 0);
    while (segment.pendingBytes > 0) segment.flush();
  }
}
