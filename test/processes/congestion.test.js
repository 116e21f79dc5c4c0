/** A process that is sent more than it can handle. */
import { expect, test } from 'vitest';
import { inbox, ownSystem, rejectionOf } from '../fixtures/system.js';
import { Agent } from './fixtures/agent.js';
import { PROCESSES } from './fixtures/dispatchers.js';

const KIB = 'x'.repeat(1024);

/** Tells until the sender is refused, and returns how often. */
function fill(ref) {
  for (let count = 0; ; count++) {
    try {
      ref.tell.add(0, KIB);
    } catch (error) {
      if (error.code !== 'OVERLOADED') throw error;
      return count;
    }
  }
}

test('a flood backs up at its sender though a long handler keeps calling the relay, and a cancel gets through', async () => {
  const { system } = await ownSystem(`${PROCESSES}\ncorecast.wire.overflow-limit = 256KiB`);
  const [agent, published] = [system.spawn(Agent, { dispatcher: 'near' }), inbox(system)];
  const controller = new AbortController();
  // With a timeout of its own, no inquiry makes the handler read its links.
  const options = { signal: controller.signal, timeout: 60_000 };
  const ended = rejectionOf(agent.with(options).ask.publishUntilCancelled(published.ref));
  let sentKib = 0;
  for (let round = 0; round < 100; round++) {
    await published.first(published.items.length + 1);
    sentKib += fill(agent);
  }
  controller.abort();
  await ended;
  expect(sentKib).toBeLessThan(4096);
  await expect.poll(() => agent.ask.items(), { timeout: 30_000 }).toHaveLength(sentKib);
});
