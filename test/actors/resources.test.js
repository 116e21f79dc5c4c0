import { ActorSystem } from 'corecast';
import { describe, expect, test } from 'vitest';
import { database, fakeDatabase, ResourceUser } from '../fixtures/actors/resources.js';
import { ownSystem, PLACES, sharedSystem } from '../fixtures/system.js';
import { createTimeline, notes, until } from '../fixtures/timeline.js';

const CONFIG = 'app.url = "db://real"';

describe.each(PLACES)('a resource $place', ({ dispatcher }) => {
  const shared = sharedSystem(CONFIG);
  const spawn = (system = shared.system) => system.spawn(ResourceUser, { dispatcher });

  test('is created once for each thread, from the config', async () => {
    const users = [spawn(), spawn(), shared.system.spawn(ResourceUser, { dispatcher: 'right' })];
    const [one, same, other] = await Promise.all(users.map((user) => user.ask.use('database')));
    expect(one).toMatchObject({ url: 'db://real', thread: await users[0].ask.thread() });
    expect(same).toEqual(one);
    expect(other.thread).toBe(await users[2].ask.thread());

    await Promise.all(users.map((user) => shared.system.stop(user)));
    expect(await spawn().ask.use('database')).toEqual(one);
  });

  test('is tried again after a failure', async () => {
    const user = spawn();
    await expect(user.ask.use('flaky')).rejects.toThrow('not yet');
    expect([await user.ask.use('flaky'), await user.ask.use('flaky')]).toEqual([{ attempts: 2 }, { attempts: 2 }]);
  });

  test("is disposed of after its thread's actors have stopped, even if another's dispose throws", async () => {
    const { system, logs } = await ownSystem(CONFIG);
    const [user, timeline] = [spawn(system), createTimeline()];
    await user.ask.trace(timeline, 'user');
    await user.ask.use('failsToDispose');
    await system.terminate();
    expect(notes(timeline)).toEqual(['user stopped', 'user disposed']);
    expect(logs.items).toMatchObject([
      { level: 'error', message: 'Disposing of failsToDispose threw: cannot dispose' },
    ]);
  });

  test('is replaced by the one that provide names', async () => {
    const { system } = await ownSystem('', { provide: [[database, fakeDatabase]] });
    expect(await spawn(system).ask.use('database')).toEqual({ url: 'fake' });
  });
});

test("a pinned thread's resources are disposed of when its actor stops", async () => {
  const { system } = await ownSystem(CONFIG);
  const [user, timeline] = [system.spawn(ResourceUser, { dispatcher: 'pinned' }), createTimeline()];
  await user.ask.trace(timeline, 'user');
  await system.stop(user);
  await until(timeline, 'user disposed');
  expect(notes(timeline)).toEqual(['user stopped', 'user disposed']);
});

test('provide takes only pairs of resources', async () => {
  await expect(ActorSystem.start({ provide: [[database, {}]] })).rejects.toThrow('pairs of resources');
});
