/** The gateways pass a message's bytes on unread. */
import { expect, test } from 'vitest';
import { Basic, Transferrer } from './fixtures/basic-actors.js';
import { newCluster, sendRefTo, sharedNats } from './fixtures/cluster.js';
import { Counted, CountedEcho } from './fixtures/counted-value.js';
import { entityOn } from './fixtures/members.js';

const nats = sharedNats();
const ONE_WAY = ['encode on worker', 'decode on worker'];

const RECIPIENTS = {
  'an actor on another member': (a, b) => sendRefTo(b.system.spawn(CountedEcho), b, a),
  'a pool on another member': (a, b) => sendRefTo(b.system.pool(CountedEcho, { size: 2 }), b, a),
  'a child on another member': (a) => a.system.spawn(CountedEcho, { member: 'b' }),
  'an entity on another member': (a) => entityOn(a.system, 'b', CountedEcho),
  'an entity on the same member': (a) => entityOn(a.system, 'a', CountedEcho),
};

test.each(Object.entries(RECIPIENTS))('a value for %s is encoded once and decoded once each way', async (_, make) => {
  const join = newCluster(nats, { types: [Counted, CountedEcho] });
  const [a, b] = [await join('a'), await join('b')];
  const ref = await make(a, b);
  const sender = a.system.spawn(CountedEcho, { dispatcher: 'pinned' });
  for (const verb of ['ask', 'stream']) {
    expect(await sender.ask.roundTrip(ref, verb)).toEqual({ history: [...ONE_WAY, ...ONE_WAY], calls: 2 });
  }
  // Both members' gateways are on this thread.
  expect(Counted.calls).toBe(0);
});

test('a send that is refused as overloaded leaves its buffer with the sender', async () => {
  const join = newCluster(nats, { types: [Basic] }, 'corecast.wire.overflow-limit = 1 MiB');
  const [a, b] = [await join('a'), await join('b')];
  const ref = await sendRefTo(b.system.spawn(Basic), b, a);
  const sender = a.system.spawn(Transferrer);
  await a.system.ready(sender);
  const gate = new Int32Array(new SharedArrayBuffer(4));
  const refusal = sender.ask.fill(ref, gate);
  // The gateway is on this thread, and takes nothing meanwhile.
  Atomics.wait(gate, 0, 0, 30_000);
  expect(await refusal).toEqual({ code: 'OVERLOADED', bytesLeft: 256 * 1024 });
});
