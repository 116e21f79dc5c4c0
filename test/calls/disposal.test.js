import { describe, expect, test } from 'vitest';
import { onThreads } from '../fixtures/isolation.js';
import { ownKit } from '../fixtures/simulation.js';
import { ownSystem, rejectionOf } from '../fixtures/system.js';
import { JOBS } from './fixtures/flags.js';
import { Worker } from './fixtures/worker.js';

const dispose = (ref) => ref[Symbol.asyncDispose]();

describe.each([['on real threads', ownSystem], ...onThreads(['in the test kit', ownKit])])(
  'disposal %s',
  (_, start) => {
    test.each([
      ['spawn', (system) => system.spawn(Worker)],
      ['spawn, with options', (system) => system.spawn(Worker).with({ timeout: 60_000 })],
      ['pool', (system) => system.pool(JOBS)],
      ['group', (system) => system.group([system.spawn(Worker)])],
      ...onThreads(['tasks', (system) => system.tasks(JOBS)]),
      ['expose', (system) => system.expose({ count: () => 'done' })],
    ])('of the ref from %s stops it, also twice', async (_, create) => {
      const { system } = await start();
      const ref = create(system);
      expect(await ref.ask.count(0)).toBe('done');
      await dispose(ref);
      expect(await system.resolve(ref.path)).toBeUndefined();
      expect((await rejectionOf(ref.ask.count(0))).code).toBe('ACTOR_STOPPED');
      await dispose(ref);
    });

    test('of a ref that came in a message, was resolved or is to an entity stops nothing', async () => {
      const { system } = await start();
      const [worker, entity] = [system.spawn(Worker), system.entity(Worker, 'one')];
      for (const ref of [worker, entity]) await ref.ask.handled();
      for (const dispatcher of ['main', 'left']) await system.spawn(Worker, { dispatcher }).ask.dispose(worker);
      await dispose(await system.resolve(worker.path));
      await dispose(entity);
      expect([await worker.ask.handled(), await entity.ask.handled()]).toEqual([2, 2]);
    });

    test('of a child waits for its stop, and works after the system has ended', async () => {
      const { system } = await start();
      const worker = system.spawn(Worker);
      expect(await worker.ask.useChild()).toBe(0);
      await system.terminate();
      expect(await dispose(worker)).toBeUndefined();
    });
  },
);

test("ctx.now is the date, by the test kit's clock where there is one", async () => {
  const before = Date.now();
  const now = await (await ownSystem()).system.spawn(Worker).ask.now();
  expect([now >= before, now <= Date.now()]).toEqual([true, true]);

  const { kit, system } = await ownKit();
  const worker = system.spawn(Worker);
  const start = await worker.ask.now();
  await kit.advance(86_400_000);
  expect(await worker.ask.now()).toBe(start + 86_400_000);
});
