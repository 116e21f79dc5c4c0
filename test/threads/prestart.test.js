import { ActorSystem, ConfigError } from 'corecast';
import { expect, test } from 'vitest';
import { TestActor } from '../fixtures/actors/test-actor.js';
import { ownSystem, watchWorkers } from '../fixtures/system.js';

test('start creates one worker, which the first actor of the default dispatcher takes', async () => {
  const workers = watchWorkers();
  const { system } = await ownSystem();
  const { threadId } = await workers.find();
  expect(await system.spawn(TestActor, { dispatcher: 'left' }).ask.thread()).not.toBe(threadId);
  expect(await system.spawn(TestActor).ask.thread()).toBe(threadId);
  expect(workers.items).toHaveLength(2);
});

test('it makes way for another if the dispatcher has resource-limits', async () => {
  const workers = watchWorkers();
  const { system } = await ownSystem('corecast.actor.default-dispatcher.resource-limits.stack-size = 2MiB');
  const thread = await system.spawn(TestActor).ask.thread();
  const [prestarted, launched] = await workers.first(2);
  await prestarted.exited;
  expect([launched.threadId, launched.worker.resourceLimits.stackSizeMb]).toEqual([thread, 2]);
});

test.each([
  ['has died', 'off', (worker) => worker.terminate()],
  ['was not needed within idle-timeout', '50ms', () => {}],
])('if it %s, the first actor gets another, and nothing is logged', async (_, idleTimeout, act) => {
  const workers = watchWorkers();
  const { system, logs } = await ownSystem(`corecast.actor.default-dispatcher.idle-timeout = ${idleTimeout}`);
  const { worker, threadId, exited } = await workers.find();
  await Promise.all([exited, act(worker)]);
  expect(await system.spawn(TestActor).ask.thread()).not.toBe(threadId);
  expect(logs.items).toEqual([]);
});

test('it ends with a system that has not used it, or that fails to start', async () => {
  const workers = watchWorkers();
  await (await ActorSystem.start()).terminate();
  await expect(ActorSystem.start({ config: { corecast: { cores: 0 } } })).rejects.toThrow(ConfigError);
  for (const { exited } of await workers.first(2)) await exited;
});
