/** Pools and groups whose spawner, senders or routees are in child processes, and so reach the queue through a relay. */
import { serviceKey } from 'corecast';
import { describe, expect, test } from 'vitest';
import { range } from '../fixtures/helpers.js';
import { inbox, sharedSystem } from '../fixtures/system.js';
import { Agent } from './fixtures/agent.js';
import { PROCESSES } from './fixtures/dispatchers.js';
import { createGate } from './fixtures/gate.js';

const shared = sharedSystem(`${PROCESSES}\npair.thread-pool-executor.fixed-pool-size = 2`);
const spawn = (dispatcher) => shared.system.spawn(Agent, { dispatcher });

describe.each([
  { title: 'made by its sender, with routees on threads', spawner: 'near', sender: 'near', routees: 'pair' },
  { title: 'made by its sender, with routees beside it', spawner: 'near', sender: 'near', routees: 'near' },
  { title: 'made in a second process, with routees in others', spawner: 'far', sender: 'near', routees: 'both' },
  { title: 'made in a process, with a worker as its sender', spawner: 'near', sender: 'left', routees: 'both' },
  { title: 'made on the main thread, with a process as its sender', spawner: 'main', sender: 'near', routees: 'both' },
])('a router $title', (places) => {
  async function setUp(options) {
    const pool = await spawn(places.spawner).ask.create('pool', { dispatcher: places.routees, size: 2, ...options });
    await shared.system.ready(pool);
    return { pool, sender: spawn(places.sender), gate: createGate(shared.system), seen: inbox(shared.system) };
  }

  /** Its one routee waits at the gate. */
  async function setUpBusy(options) {
    const parts = await setUp({ size: 1, ...options });
    const { pool, sender, gate, seen } = parts;
    await sender.ask.start(pool, {}, 'ask', 'pass', gate.ref, 'first');
    await gate.arrivals.first(1);
    const send = (verb, item, options = {}) =>
      sender.ask.start(pool, options, verb, 'relay', seen.ref, 'ask', 'add', item);
    return { ...parts, send };
  }

  test.each(['balancing', 'round-robin', 'random', 'consistent-hashing', 'broadcast'])(
    'answers asks and a map as a %s pool',
    async (router) => {
      const { pool, sender } = await setUp({ router });
      expect(await sender.ask.askMany(pool, 200)).toEqual(range(200));
      expect(await sender.ask.mapMany(pool, 200)).toEqual(range(200));
    },
  );

  test('answers as a group of refs, of a pool, or of a service', async () => {
    const { pool, sender } = await setUp();
    const [maker, member] = [spawn(places.spawner), spawn(places.routees)];
    const key = serviceKey(places.title);
    await shared.system.receptionist.register(key, member);
    const groups = [
      maker.ask.viaContext('group', [member]),
      maker.ask.viaContext('group', [pool, member]),
      maker.ask.groupOf(places.title),
    ];
    for (const group of await Promise.all(groups)) {
      expect(await sender.ask.askMany(group, 20)).toEqual(range(20));
      await shared.system.stop(group);
      await expect(sender.ask.askMany(group, 1)).rejects.toMatchObject({ code: 'ACTOR_STOPPED' });
    }
  });

  test('leaves nothing waiting behind a busy routee', async () => {
    const { pool, sender, gate } = await setUpBusy({ size: 2 });
    expect(await sender.ask.askMany(pool, 50)).toEqual(range(50));
    gate.open();
  });

  test('grows for calls that wait', async () => {
    const { pool, sender, gate } = await setUp({ size: { min: 0, max: 2, idle: 1 } });
    for (const name of ['a', 'b']) await sender.ask.start(pool, {}, 'ask', 'pass', gate.ref, name);
    await gate.arrivals.first(2);
    gate.open();
    expect(await sender.ask.outcomes()).toEqual(['a', 'b']);
    await expect.poll(() => shared.system.resolve(`${pool.path}/$2`), { timeout: 30_000 }).toBeUndefined();
    expect(await sender.ask.askMany(pool, 20)).toEqual(range(20));
  });

  test.each(['balancing', 'round-robin'])(
    'refuses an ask past maxQueue, and holds a push, as a %s pool',
    async (router) => {
      const { sender, gate, seen, send } = await setUpBusy({ maxQueue: 2, router });
      for (const [index, verb] of ['ask', 'ask', 'ask', 'push'].entries()) await send(verb, index);
      gate.open();
      expect(await sender.ask.outcomes()).toEqual(['first', 'done', 'done', 'MAILBOX_FULL', 'done']);
      expect(await seen.first(3)).toEqual([0, 1, 3]);
    },
  );

  test('takes each push once through a small queue', async () => {
    const { pool, sender, seen } = await setUp({ maxQueue: 2 });
    await sender.ask.pushMany(pool, seen.ref, 100);
    expect((await seen.first(100)).sort((a, b) => a - b)).toEqual(range(100));
  });

  test('takes the most urgent first', async () => {
    const { gate, seen, send } = await setUpBusy();
    for (const priority of [3, 1, 2]) await send('ask', priority, { priority });
    gate.open();
    expect(await seen.first(3)).toEqual([1, 2, 3]);
  });

  test('forgets a call that is given up while it waits', async () => {
    const { pool, sender, gate, seen, send } = await setUpBusy();
    await send('ask', 'given up');
    await sender.ask.abortStarted();
    gate.open();
    await sender.ask.relay(pool, 'ask', 'relay', seen.ref, 'ask', 'add', 'next');
    expect(seen.items).toEqual(['next']);
  });

  test('cancels a call in progress', async () => {
    const { pool, sender, seen } = await setUp();
    await sender.ask.start(pool, {}, 'ask', 'awaitCancel', seen.ref);
    await seen.first(1);
    await sender.ask.abortStarted();
    expect(await seen.first(2)).toEqual(['began', 'cancelled']);
  });

  test('streams, and ends the generator when the reader leaves', async () => {
    const { pool, sender, seen } = await setUp();
    expect(await sender.ask.take(pool, seen.ref, 300)).toEqual(range(300));
    expect(await seen.find()).toBeLessThan(1000);
  });

  test.each([
    [true, 'done'],
    [false, 'ACTOR_STOPPED'],
  ])('stops with drain = %s, and what waited is %s', async (drain, outcome) => {
    const { pool, sender, gate, send } = await setUpBusy();
    await send('ask', 'waits');
    await sender.ask.startStop(pool, drain);
    gate.open();
    expect(await sender.ask.outcomes()).toEqual(['first', outcome, 'done']);
  });
});

test('a pool has all of its maxQueue again after large calls were lost with a process', async () => {
  const { system } = shared;
  const pool = system.pool(Agent, { dispatcher: 'alone', size: 1, maxQueue: 2 });
  const [before, after] = [createGate(system), createGate(system)];
  const pid = Number.parseInt(await pool.ask.place(), 10);
  const first = pool.ask.pass(before.ref, 'first');
  await before.arrivals.first(1);
  // These do not fit in the queue, so they go to the routee and are only counted.
  const large = range(2).map(() => pool.ask.echo(new Uint8Array(2 ** 20)));
  // Its request follows them to the process.
  await system.stats();
  process.kill(pid, 'SIGKILL');
  await Promise.all([first, ...large].map((call) => expect(call).rejects.toMatchObject({ code: 'THREAD_LOST' })));
  await expect.poll(() => pool.ask.echo('back').catch(String), { timeout: 30_000 }).toBe('back');
  // An answer may overtake the routee's count of what is assigned to it.
  await system.stats();

  const busy = pool.ask.pass(after.ref, 'busy');
  await after.arrivals.first(1);
  const outcomes = range(3).map((item) => pool.ask.echo(item).catch(({ code }) => code));
  after.open();
  expect(await Promise.all([busy, ...outcomes])).toEqual(['busy', 0, 1, 'MAILBOX_FULL']);
});

test("a router's shared memory outlasts a garbage collection in a process that uses it", async () => {
  const { system } = shared;
  const elastic = system.pool(Agent, { dispatcher: 'near', size: { max: 2 } });
  for (const router of [elastic, system.group([elastic])]) {
    const holder = spawn('near');
    // The ref goes as an attachment, through a pool in the same process.
    await spawn('near').ask.relay(elastic, 'ask', 'relay', holder, 'ask', 'keep', router);
    for (const _ of range(2)) {
      await holder.ask.collectGarbage();
      expect(await holder.ask.askKept()).toEqual(range(3));
    }
  }
});
