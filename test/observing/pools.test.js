import { describe, expect, onTestFinished, test } from 'vitest';
import { times } from '../fixtures/helpers.js';
import { ownSystem } from '../fixtures/system.js';
import { dispatcherOf, freshStats, statsWhere } from './fixtures/stats.js';
import { createGate, Workload } from './fixtures/workload.js';

const MODULE = new URL('fixtures/workload.js', import.meta.url);
const CONFIG =
  'corecast.log-dead-letters = off, isolated { isolation = process, thread-pool-executor.fixed-pool-size = 1 }';

test.each([
  ['balancing', 'default-dispatcher'],
  ['round-robin', 'default-dispatcher'],
  ['balancing', 'isolated'],
])('a %s pool on %s has its size and its whole queue, until it stops', async (router, dispatcher) => {
  const { system } = await ownSystem(CONFIG);
  const pool = system.pool(Workload, { name: 'pool', size: 2, router, dispatcher });
  system.expose({});
  await system.ready(pool);
  times(10, () => pool.tell.hang());
  const { pools } = await statsWhere(system, ({ pools: [each] }) => each?.awaitingMs > 0 && each.queued === 8);
  expect(pools).toMatchObject([
    { pool: '/user/pool', className: 'Workload', router, size: 2, min: 2, max: 2, busy: 2 },
  ]);
  await system.stop(pool);
  expect((await freshStats(system)).pools).toEqual([]);
});

test('a routee that computes counts as busy', async () => {
  const { system } = await ownSystem();
  const { gate, open } = createGate();
  onTestFinished(open);
  const pool = system.pool(Workload, { size: 2 });
  await system.ready(pool);
  await freshStats(system);
  pool.tell.block(gate);
  const { pools } = await statsWhere(system, ({ pools: [each] }) => each.busy > 0);
  expect(pools).toMatchObject([{ size: 2, busy: 1 }]);
});

test('each pool has its own waiting time, and an elastic one its present size', async () => {
  const { system } = await ownSystem();
  const slow = system.pool(Workload, { name: 'slow', size: 1 });
  system.pool(Workload, { name: 'unused', size: { max: 3 } });
  await Promise.all([slow.ask.wait(100), slow.ask.compute(0)]);
  const { pools } = await freshStats(system);
  expect(pools[0].waitingMs).toBeGreaterThan(40);
  expect(pools[1]).toMatchObject({ pool: '/user/unused', size: 0, min: 0, max: 3, waitingMs: 0 });
});

describe('tasks', () => {
  test('are a pool, whose threads are listed with the task that holds them', async () => {
    const { system } = await ownSystem(CONFIG);
    const tasks = system.tasks(MODULE, { name: 'tasks', dispatcher: 'left' });
    const { gate, open } = createGate();
    onTestFinished(open);
    await tasks.ask.compute(50);
    times(3, () => tasks.tell.block(gate));
    const stats = await statsWhere(system, ({ threads }) => threads.at(-1).blocked);
    expect(stats.pools).toMatchObject([{ pool: '/user/tasks', router: 'tasks', size: 1, max: 1, busy: 1, queued: 2 }]);
    expect(stats.threads.at(-1)).toMatchObject({
      thread: 'left-tasks-1',
      dispatcher: 'left-tasks',
      runsTasks: true,
      messages: 2,
      blocked: { handlers: [{ actor: '/user/tasks', method: 'block' }] },
    });
    expect(stats.threads.at(-1).heapBytes).toBeGreaterThan(0);
    expect(stats.methods[0]).toMatchObject({ className: 'TaskRunner', method: 'compute' });
    expect(stats.methods[0].busyMs).toBeGreaterThanOrEqual(49);
  });

  test('count the threads that were recycled', async () => {
    const { system } = await ownSystem('left.recycle.after-messages = 1');
    await system.tasks(MODULE, { dispatcher: 'left' }).ask.compute(0);
    expect(dispatcherOf(await freshStats(system), 'left-tasks')).toMatchObject({ threadsLost: 0, threadsRecycled: 1 });
  });

  test("keep their counts when a thread dies, and the next takes that one's name", async () => {
    const { system } = await ownSystem();
    const tasks = system.tasks(MODULE, { dispatcher: 'left' });
    await expect(tasks.ask.exit()).rejects.toThrow('died');
    await tasks.ask.compute(0);
    const stats = await freshStats(system);
    expect(stats.threads.map(({ thread }) => thread)).toEqual(['main', 'left-tasks-1']);
    expect(dispatcherOf(stats, 'left-tasks')).toMatchObject({ threads: 1, threadsLost: 1, messages: 2 });
  });
});
