import { expect, test } from 'vitest';
import { listen } from '../../fixtures/system.js';
import { newCluster, sharedNats } from './fixtures/cluster.js';
import { FailingEntity } from './fixtures/failing-entity.js';

const nats = sharedNats();

test('an entity backs off although its tells to itself pass through the gateway', async () => {
  const { system } = await newCluster(nats, { types: [FailingEntity] })('a');
  const failures = listen(system, 'failure');
  const began = performance.now();
  system.entity(FailingEntity, 'one').tell.connect();
  await failures.find(() => failures.items.length >= 7);
  // Three restarts are free, and the next three wait at least 100, 200 and 400 ms.
  expect(performance.now() - began).toBeGreaterThanOrEqual(700);
});
