/** What runs on each side of a link between two real threads. */
import { deepStrictEqual } from 'node:assert';
import type { MessagePort } from 'node:worker_threads';
import { type Doorbells, Poller, transfer } from '../src/index.js';
import { Peer } from './link-fixture.js';

export interface ThreadSetup {
  readonly slot: 0 | 1;
  readonly doorbells: Doorbells;
  readonly ringBytes: number;
  readonly port: MessagePort;
}

export function attach({ slot, doorbells, ringBytes, port }: ThreadSetup) {
  const poller = new Poller(slot, doorbells, ringBytes, { catchUp() {}, receiverFor: (_, link) => new Peer(link) });
  const peer = poller.open(1 - slot);
  poller.connect(1 - slot, port);

  /** Parks at the first idle moment and has no timeout, so a lost wake-up hangs it. */
  async function runUntil(done: () => boolean): Promise<void> {
    const keepAlive = setInterval(() => {}, 60_000);
    while (!done()) {
      if (poller.poll()) continue;
      await new Promise<void>((wake) => (poller.park(wake) ? undefined : wake()));
      poller.unpark();
    }
    clearInterval(keepAlive);
  }

  return { poller, peer, runUntil };
}

/** Mostly frames of several sizes for the ring; now and then one larger than the ring, or one that moves. */
function payloadOf(id: number): unknown {
  if (id % 101 === 0) return new Uint8Array(16).fill(id);
  return id % 53 === 0 ? String(id).repeat(400) : String(id % 10).repeat(id % 30);
}

function send(peer: Peer, id: number): void {
  const payload = payloadOf(id);
  peer.send(id, payload instanceof Uint8Array ? transfer(payload, [payload.buffer]) : payload);
}

/** Checks that messages come in order and whole, and counts them. */
export function countInOrder(peer: Peer): { count: number } {
  const seen = { count: 0 };
  peer.onMessage = (message) => {
    deepStrictEqual(message, { id: seen.count, values: [payloadOf(seen.count)] });
    seen.count++;
  };
  return seen;
}

/** Sends `count` messages, `burst` between polls, and receives as many. */
export async function flood(setup: ThreadSetup, count: number, burst: number): Promise<number> {
  const { poller, peer, runUntil } = attach(setup);
  const seen = countInOrder(peer);
  for (let id = 0; id < count; id++) {
    send(peer, id);
    if (id % burst === burst - 1) poller.poll();
  }
  await runUntil(() => seen.count === count && poller.drained);
  return seen.count;
}

/** Answers each message with the next, until `last`. A varying delay makes answers land all through `park`. */
export async function pingPong(setup: ThreadSetup, last: number): Promise<number> {
  const { peer, runUntil } = attach(setup);
  const scratch = new Int32Array(new SharedArrayBuffer(4));
  let latest = 0;
  peer.onMessage = ({ id }) => {
    for (let spin = (id * 7) % 200; spin > 0; spin--) Atomics.add(scratch, 0, 1);
    latest = Math.min(id + 1, last);
    if (id < last) peer.send(latest);
  };
  if (setup.slot === 0) peer.send(0);
  await runUntil(() => latest === last);
  return latest;
}

export function sendAndEnd(setup: ThreadSetup, count: number): void {
  const { peer } = attach(setup);
  for (let id = 0; id < count; id++) send(peer, id);
}

/** Never returns to the event loop. */
export function sendForEver(setup: ThreadSetup): never {
  const { peer } = attach(setup);
  for (let id = 0; ; id++) {
    send(peer, id);
    while (peer.link.overflowBytes > 0) peer.link.flush();
  }
}
