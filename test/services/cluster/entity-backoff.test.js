import { expect, test } from 'vitest';
import { listen } from '../../fixtures/system.js';
import { Connector } from './connector.js';
import { newCluster, sharedNats } from './harness.js';

const nats = sharedNats();

test('an entity backs off although its tells to itself pass through the gateway', async () => {
  const { system } = await newCluster(nats, { types: [Connector] })('a');
  const failures = listen(system, 'failure');
  const began = performance.now();
  system.entity(Connector, 'one').tell.connect();
  await failures.find(() => failures.items.length >= 7);
  // Three restarts are free, and the next three wait at least 100, 200 and 400 ms.
  expect(performance.now() - began).toBeGreaterThanOrEqual(700);
});
