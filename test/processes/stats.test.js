import { expect, test } from 'vitest';
import { implOf } from '../../packages/corecast/dist/internal.js';
import { listen, ownSystem, rejectionOf } from '../fixtures/system.js';
import { Crasher } from './fixtures/crasher.js';
import { ISOLATED, until } from './fixtures/os-processes.js';

const MIB = 2 ** 20;

async function start(config = '') {
  const { system } = await ownSystem(ISOLATED + config);
  const crasher = system.spawn(Crasher, { name: 'crasher', dispatcher: 'isolated' });
  const read = async () => (await system.stats()).threads.find(({ thread }) => thread === 'isolated-1');
  const readFresh = () => until(() => read().then((thread) => thread.ageMs === 0 && thread));
  return { system, crasher, read, readFresh, pid: await crasher.ask.pid() };
}

test('a process shows as a thread, with its pid and its resident memory', async () => {
  const { system, crasher, readFresh, pid } = await start();
  const before = await readFresh();
  await crasher.ask.leakBuffer(64);
  const after = await readFresh();
  expect(after).toMatchObject({ dispatcher: 'isolated', pid, actors: 1, messages: 2, blocked: undefined });
  expect(after.heapBytes).toBeGreaterThan(0);
  expect(after.residentBytes - before.residentBytes).toBeGreaterThan(50 * MIB);
  const { threads, classes } = await system.stats();
  expect(threads[0]).not.toHaveProperty('pid');
  expect(classes.find(({ className }) => className === 'Crasher')).toMatchObject({ actors: 1, messages: 2 });
});

test('its actors are in the tree', async () => {
  const { system } = await start();
  const page = await until(() =>
    implOf(system)
      .statsCollector.tree({ search: 'crasher', limit: 10 })
      .then((each) => each.total && each),
  );
  expect(page.actors).toMatchObject([{ actor: '/user/crasher', thread: 'isolated-1' }]);
});

test('a blocked one names its handler, and a lost one leaves its counts', async () => {
  const { system, crasher, read, readFresh, pid } = await start('isolated.blocked-thread-warning = 100ms');
  const handlers = [{ actor: '/user/crasher', method: 'loop' }];
  const reports = listen(system, 'threadBlocked', (event) => event.handlers[0]?.method === 'loop');
  const looping = rejectionOf(crasher.ask.loop());
  expect(await reports.find()).toMatchObject({ thread: 'isolated-1', handlers });
  const { blocked } = await until(() => read().then((thread) => thread.blocked?.handlers.length && thread));
  expect(blocked.handlers).toEqual(handlers);

  process.kill(pid, 'SIGKILL');
  await looping;
  const nextPid = await crasher.ask.pid();
  expect(await readFresh()).toMatchObject({ pid: nextPid, blocked: undefined });
  const totals = (await system.stats()).dispatchers.find(({ dispatcher }) => dispatcher === 'isolated');
  expect(totals).toMatchObject({ threads: 1, threadsLost: 1 });
  expect(totals.messages).toBeGreaterThanOrEqual(2);
});

test('a frozen one shows as blocked, and goes on when it is continued', async () => {
  const { crasher, read, pid } = await start();
  process.kill(pid, 'SIGSTOP');
  const answer = crasher.ask.pid();
  await until(async () => (await read()).blocked);
  process.kill(pid, 'SIGCONT');
  expect(await answer).toBe(pid);
});
