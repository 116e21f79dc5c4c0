/** How each kind of actor and of work shows in stats. */
import { describe, expect, test } from 'vitest';
import { Observed, Wallet } from '../fixtures/actors/observed.js';
import { times } from '../fixtures/helpers.js';
import { ownKit } from '../fixtures/simulation.js';
import { classOf, dispatcherOf, settledStats } from './fixtures/stats.js';

describe.each(['balancing', 'round-robin'])('a %s pool', (router) => {
  async function busyPool(options) {
    const { kit, system } = await ownKit();
    const gate = kit.probe();
    const pool = system.pool(Observed, { name: 'pool', size: 2, router, dispatcher: 'left', ...options });
    await system.ready(pool);
    times(2, () => pool.tell.wait(gate.ref));
    return { kit, system, pool, passes: [await gate.expect('pass'), await gate.expect('pass')] };
  }

  test('shows its queue, its traffic and how long messages waited', async () => {
    const { kit, pool, passes } = await busyPool();
    const before = (await settledStats(kit)).traffic.find(({ from }) => from === 'main').messages;
    for (let sent = 0; sent < 4; sent++) {
      pool.tell.echo();
      await kit.advance(50);
    }
    const queues = (await settledStats(kit)).mailboxes.map(({ actor, queued }) => `${actor} ${queued}`);
    expect(queues.sort()).toEqual(router === 'balancing' ? ['/user/pool 4'] : ['/user/pool/$1 2', '/user/pool/$2 2']);

    for (const pass of passes) pass.reply();
    const stats = await settledStats(kit);
    expect(stats.mailboxes).toEqual([]);
    expect(stats.threads.map(({ queued }) => queued)).toEqual([0, 0]);
    expect(stats.traffic).toContainEqual({ from: 'main', to: 'left-1', messages: before + 4 });
    expect(classOf(stats, 'Observed')).toMatchObject({
      actors: 2,
      messages: 6,
      waiting: { sumMs: 200 + 150 + 100 + 50 },
    });
  });

  test("charges its dead letters to the routees' class", async () => {
    const { kit, pool, passes } = await busyPool({ maxQueue: 2 });
    times(5, () => pool.tell.echo());
    const full = await settledStats(kit);
    expect(full.recentDeadLetters.map(({ className, reason }) => `${className} ${reason}`)).toContain(
      'Observed mailbox-full',
    );
    expect(classOf(full, 'Observed').deadLetters).toBe(3);
    for (const pass of passes) pass.reply();
  });
});

test('entities count while they are live, and their failures have their paths', async () => {
  const { kit, system } = await ownKit();
  times(5, (index) => system.entity(Observed, `id ${index}`).tell.echo());
  system.entity(Observed, 'id 0').tell.fail();
  system.entity(Observed, 'id 1').tell.nonsense();
  const stats = await settledStats(kit);
  expect(classOf(stats, 'Observed')).toMatchObject({
    actors: 4,
    messages: 6,
    failures: 1,
    restarts: 0,
    deadLetters: 1,
  });
  expect(dispatcherOf(stats, 'default-dispatcher').actors).toBe(4);
  expect(stats.failing).toMatchObject([{ actor: '/user/entities/Observed/id%200' }]);
  await kit.advance(120_000);
  expect(classOf(await settledStats(kit), 'Observed')).toMatchObject({ actors: 0, messages: 6 });
});

test('an entity that was at work on a lost thread has failed', async () => {
  const { kit, system } = await ownKit();
  const entity = system.entity(Observed, 'a');
  entity.tell.wait(kit.probe().ref);
  await kit.settle();
  await kit.killThreadOf(entity);
  expect((await settledStats(kit)).recentFailures).toMatchObject([
    {
      actor: '/user/entities/Observed/a',
      className: 'Observed',
      method: 'wait',
      error: expect.stringMatching(/^ThreadLost/),
    },
  ]);
});

test('a persistent actor is counted like any other', async () => {
  const { kit, system } = await ownKit();
  await system.entity(Wallet, 'w').ask.deposit(1);
  expect(classOf(await settledStats(kit), 'Wallet')).toMatchObject({ actors: 1, messages: 1, handling: { count: 1 } });
});

test('an exposed object goes by its class, if it has one', async () => {
  class Socket {
    write() {}
  }
  const { kit, system } = await ownKit();
  for (const object of [new Socket(), { write() {} }, Object.assign(Object.create(null), { write() {} })]) {
    system.expose(object).tell.write();
  }
  system.spawn((() => class extends Observed {})());
  expect((await settledStats(kit)).classes).toMatchObject([
    { className: '(anonymous)', actors: 1 },
    { className: '(exposed)', actors: 2, messages: 2 },
    { className: 'Socket', actors: 1, messages: 1 },
  ]);
});

test('a pinned thread leaves its counts behind, and is not lost', async () => {
  const { kit, system } = await ownKit();
  for (let round = 1; round <= 3; round++) {
    const observed = system.spawn(Observed, { dispatcher: 'pinned' });
    await observed.ask.echo();
    expect(dispatcherOf(await settledStats(kit), 'pinned')).toMatchObject({ threads: 1, actors: 1, messages: round });
    await system.stop(observed);
    const stats = await settledStats(kit);
    expect(dispatcherOf(stats, 'pinned')).toMatchObject({ threads: 0, threadsLost: 0, actors: 0, messages: round });
    expect([classOf(stats, 'Observed').messages, stats.traffic]).toEqual([round, []]);
  }
});

test("a tick, a pipe's callback and a stream's step are each a message", async () => {
  const { kit, system } = await ownKit();
  const observed = system.spawn(Observed);
  const messages = async () => classOf(await settledStats(kit), 'Observed').messages;
  observed.tell.pipeTo(observed);
  expect(await messages()).toBe(3);
  for await (const _ of observed.stream.count(3));
  // The request, three items and the end.
  expect(await messages()).toBe(3 + 5);
  observed.tell.every(10, 'echo');
  await kit.advance(100);
  expect(await messages()).toBe(8 + 11);
});
