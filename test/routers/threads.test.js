import { once } from 'node:events';
import { serviceKey, ThreadLostError, transfer } from 'corecast';
import { describe, expect, test } from 'vitest';
import { Routee } from '../fixtures/actors/routee.js';
import { countOf, countsOf, createCounters } from '../fixtures/counters.js';
import { range } from '../fixtures/helpers.js';
import { IN_PROCESSES } from '../fixtures/isolation.js';
import { listen, ownSystem, rejectionOf, threadsOnly } from '../fixtures/system.js';
import { blockUntil, createTimeline, note, notes, until } from '../fixtures/timeline.js';

async function setUp(counters = 2, config = '') {
  const { system, logs } = await ownSystem(config);
  const [timeline, counts] = [createTimeline(), createCounters(counters)];
  const args = [timeline, counts];
  const ready = (ref) => system.ready(ref).then(() => ref);
  return {
    system,
    logs,
    timeline,
    counts,
    pool: (options) => ready(system.pool(Routee, { args, ...options })),
    spawn: (dispatcher, options) => ready(system.spawn(Routee, { args, dispatcher, ...options })),
  };
}

describe('a balancing pool on real threads', () => {
  test('works through its queue while the sender and one routee are blocked', async () => {
    const { pool, timeline } = await setUp();
    const ref = await pool();
    ref.tell.block('one');
    for (const item of range(50)) ref.tell.mark(`${item}`);
    blockUntil(timeline, '49');
    expect(notes(timeline).filter((text) => text !== 'one began')).toEqual(range(50).map(String));
    note(timeline, 'release');
  });

  test('leaves nothing waiting for a thread that another actor blocks', async () => {
    const { system, pool, spawn, timeline } = await setUp();
    const ref = await pool();
    const neighbour = await spawn(undefined, { near: await system.resolve(`${ref.path}/$1`) });
    neighbour.tell.block('neighbour');
    await until(timeline, 'neighbour began');
    for (const item of range(20)) expect(await ref.ask.echo(item)).toBe(item);
    note(timeline, 'release');
  });

  threadsOnly.test('goes on behind a blocked routee after a flood of short messages, with too few cores', async () => {
    const { pool, timeline } = await setUp(2, 'corecast.cores = 2');
    const ref = await pool({ size: 2 });
    for (let round = 0; round < 200; round++) await Promise.all(range(256).map((item) => ref.ask.echo(item)));
    ref.tell.block('one');
    for (const item of range(50)) ref.tell.mark(`${item}`);
    blockUntil(timeline, '49');
    expect(notes(timeline).filter((text) => text !== 'one began')).toEqual(range(50).map(String));
    note(timeline, 'release');
  });

  test.each(['immediate', 'microtask'])(
    'leaves nothing waiting for a thread that has just answered, and is blocked in a callback (%s)',
    async (how) => {
      const { system, pool, spawn, timeline } = await setUp();
      const ref = await pool();
      for (const name of ['$1', '$2']) await spawn(undefined, { near: await system.resolve(`${ref.path}/${name}`) });
      for (const item of range(2000)) await ref.ask.echo(item);
      await ref.ask.blockSoon('callback', how);
      for (const item of range(20)) ref.tell.mark(`${item}`);
      // The thread may take a few of them before its callback begins, so they come in any order.
      for (const item of range(20)) blockUntil(timeline, `${item}`);
      await until(timeline, 'callback began');
      expect(notes(timeline).sort()).toEqual([...range(20).map(String), 'callback began'].sort());
      note(timeline, 'release');
    },
  );

  test('finds the third of three threads while callbacks block the first two', async () => {
    const { system, pool, spawn, timeline } = await setUp(2, 'corecast.cores = 3');
    const ref = await pool();
    const routees = await Promise.all(['$1', '$2', '$3'].map((name) => system.resolve(`${ref.path}/${name}`)));
    const neighbours = await Promise.all(routees.map((near) => spawn(undefined, { near })));
    for (const index of [0, 1]) await neighbours[index].ask.blockWhenParked(`callback ${index}`);
    for (const index of [0, 1]) await until(timeline, `callback ${index} began`);
    expect(await ref.ask.echo(1)).toBe(1);
    note(timeline, 'release');
  });

  test.each([
    ['another thread', 'left'],
    ["the sender's thread", 'main'],
  ])('encodes a message that is too large for the queue once, for a routee on %s', async (_, dispatcher) => {
    const ref = await (await setUp()).pool({ dispatcher });
    const rows = range(100_000);
    let reads = 0;
    const value = {
      get rows() {
        reads++;
        return rows;
      },
    };
    expect(await ref.ask.echo(value)).toEqual({ rows });
    expect(reads).toBe(1);
  });

  test("loses only the message in progress when a routee's thread exits", async () => {
    const { pool, timeline } = await setUp();
    const ref = await pool({ size: 1 });
    const lost = rejectionOf(ref.ask.exitOn('now'));
    const queued = Promise.all(range(20).map((item) => ref.ask.echo(item)));
    note(timeline, 'now');
    expect(await lost).toBeInstanceOf(ThreadLostError);
    expect(await queued).toEqual(range(20));
  });

  test('wakes the routee that is left, while the threads of two idle ones wait to be replaced', async () => {
    const config = 'corecast { cores = 3, thread-restart-backoff { min = 1h, max = 1h } }';
    const { system, pool, spawn, timeline } = await setUp(2, config);
    const [ref, losses] = [await pool(), listen(system, 'threadLost')];
    const routees = await Promise.all(['$1', '$2', '$3'].map((name) => system.resolve(`${ref.path}/${name}`)));
    const doomed = routees.sort((a, b) => a.address.slot - b.address.slot).slice(0, 2);
    const neighbours = await Promise.all(doomed.map((near) => spawn(undefined, { near })));
    note(timeline, 'now');
    // Only the second death in a row is followed by a wait.
    for (const deaths of [2, 4]) {
      await Promise.all([...doomed, ...neighbours].map((each) => system.ready(each)));
      for (const neighbour of neighbours) neighbour.tell.exitOn('now');
      await losses.first(deaths);
    }
    // After this, the thread that is left has heard of the deaths, and no longer looks at the queue by itself.
    await system.stats();
    ref.tell.mark('handled');
    blockUntil(timeline, 'handled');
    await system.terminate({ timeout: 1 });
  });

  test('handles what a sender had queued when its thread exited', async () => {
    const { system, pool, spawn, timeline, counts } = await setUp(100);
    const [ref, sender, losses] = [await pool({ size: 1 }), await spawn('left'), listen(system, 'threadLost')];
    ref.tell.block('routee');
    await until(timeline, 'routee began');
    sender.tell.sendAndExit(ref, 100);
    await losses.find();
    note(timeline, 'release');
    await expect.poll(() => countsOf(counts), { timeout: 30_000 }).toEqual(Array(100).fill(1));
    expect(await sender.ask.relay(ref, 'echo', 'again')).toBe('again');
  });

  test('handles each push of several threads once, through a small queue', async () => {
    const each = IN_PROCESSES ? 100 : 2000;
    const { system, pool, spawn, counts } = await setUp(3 * each);
    const [ref, senders] = [
      await pool({ maxQueue: 8 }),
      await Promise.all(['left', 'right', 'main'].map((d) => spawn(d))),
    ];
    await Promise.all(senders.map((sender, index) => sender.ask.pushAll(ref, index * each, (index + 1) * each)));
    await system.stop(ref, { drain: true });
    await system.terminate();
    expect(countsOf(counts).filter((count) => count !== 1)).toHaveLength(0);
  });
});

threadsOnly.describe('a port moves', () => {
  async function greeted(send) {
    const { port1, port2 } = new MessageChannel();
    const sent = send(transfer(port2, [port2]));
    const [[greeting]] = await Promise.all([once(port1, 'message'), sent]);
    port1.close();
    return greeting;
  }

  test('through a balancing pool, also in a push that has to wait', async () => {
    const { pool, timeline } = await setUp();
    const ref = await pool({ size: 1, maxQueue: 1 });
    expect(await greeted((port) => ref.ask.greet(port))).toBe('hello');
    ref.tell.block('routee');
    await until(timeline, 'routee began');
    ref.tell.echo();
    const waiting = greeted((port) => ref.push.greet(port));
    note(timeline, 'release');
    expect(await waiting).toBe('hello');
  });

  test('through a group that has yet to find its members', async () => {
    const { system, spawn } = await setUp();
    const key = serviceKey('hands');
    await system.receptionist.register(key, await spawn('left'));
    expect(await greeted((port) => system.group(key).ask.greet(port))).toBe('hello');
  });
});

test('a stream between real threads keeps its order, whatever the size of its items', async () => {
  const { pool } = await setUp();
  const items = [];
  for await (const item of (await pool()).stream.numbers(1000)) items.push(item.length ?? item);
  expect(items).toEqual(range(1000).map((item) => (item % 100 === 0 ? 300_000 : item)));
});

describe('terminate', () => {
  test("handles all that waits in a pool's queue, and what its sender holds back", async () => {
    const { system, pool, counts, logs } = await setUp(5000, 'corecast.wire.ring-size = 1KiB');
    const ref = await pool();
    for (const index of range(5000)) ref.tell.count(index);
    await system.terminate();
    expect([countsOf(counts).filter((count) => count !== 1).length, logs.items]).toEqual([0, []]);
  });

  test('cancels timers, and does not wait for them', async () => {
    const { system, spawn, counts, logs } = await setUp();
    for (const dispatcher of ['left', 'main']) await (await spawn(dispatcher)).ask.tick(1);
    await expect.poll(() => countOf(counts), { timeout: 30_000 }).toBeGreaterThan(5);
    await system.terminate();
    expect([countOf(counts, 1), logs.items]).toEqual([0, []]);
  });

  test('leaves pools and groups that refuse, whether or not they had been used', async () => {
    const { system, pool, spawn } = await setUp();
    const member = await spawn('left');
    const refs = [await pool(), await pool(), system.group([member]), system.group(serviceKey('none'))];
    await refs[0].ask.echo();
    await system.terminate();
    for (const ref of refs) {
      for (const verb of ['ask', 'push'])
        await expect(ref[verb].echo()).rejects.toMatchObject({ code: 'ACTOR_STOPPED' });
    }
  });
});
