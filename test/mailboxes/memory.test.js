import { OverloadedError, oneForOne } from 'corecast';
import { describe, expect, test } from 'vitest';
import { implOf } from '../../packages/corecast/dist/internal.js';
import { outcomeOf, range, states } from '../fixtures/helpers.js';
import { scenario, threadedScenario } from '../fixtures/simulated-processors.js';
import { listen, ownSystem, rejectionOf, runProgram, threadsOnly } from '../fixtures/system.js';
import { createTimeline, note, until } from '../fixtures/timeline.js';
import { BusyActor } from './fixtures/busy-actor.js';

const SMALL = 'corecast.actor.mailbox-memory = 2MiB';
const KiB = (count) => new Uint8Array(count * 1024);

describe('the memory of waiting messages', () => {
  for (const [name, start] of [
    ['an actor', ({ spawnBusy }) => spawnBusy()],
    ['a balancing pool', ({ busyPool }) => busyPool({ size: 1 })],
  ]) {
    scenario(
      `of ${name} is reported as it grows, and then bounded, while its neighbour is served`,
      async (sim) => {
        const { kit, spawn, open, done, dead, logs, highWater } = sim;
        const [flooded, neighbour] = [await start(sim), await spawn()];
        for (const item of range(200)) flooded.tell.work(item, KiB(20));
        const refused = outcomeOf(flooded.ask.work('refused', KiB(20)));
        await kit.settle();
        expect(refused.code).toBe('MAILBOX_FULL');
        expect(highWater[0]).toMatchObject({ actor: { path: flooded.path }, capacity: Infinity });
        expect(logs.some((line) => line.startsWith(`warn ${flooded.path} is falling behind`))).toBe(true);
        expect(logs.filter((line) => line.startsWith(`error ${flooded.path} refuses messages`))).toHaveLength(1);
        expect(await Promise.all([neighbour.ask.name(KiB(20)), neighbour.ask.name()])).toHaveLength(2);

        await open('busy', 'busy 0');
        // Half of the limit, and for a pool what fits in its shared queue.
        expect(done.length).toBeGreaterThan(40);
        expect(done.length).toBeLessThan(65);
        expect(done).toEqual(range(done.length));
        expect(dead).toHaveLength(201 - done.length);
        expect(await flooded.ask.work('again', KiB(20))).toBe('again');
        expect(implOf(kit.system).runtime.tableSizes().mailboxBytes).toBe(0);
      },
      SMALL,
    );
  }

  scenario(
    'is bounded over many actors together',
    async ({ kit, spawnBusy, open, done }) => {
      const processors = await Promise.all(range(100).map(() => spawnBusy()));
      for (const item of range(10)) for (const processor of processors) processor.tell.work(item, KiB(10));
      await kit.settle();
      await open('busy');
      expect(done.length * 10).toBeLessThan(1.25 * 2048);
    },
    SMALL,
  );

  scenario(
    'counts the stash',
    async ({ kit, spawn, dead }) => {
      const processor = await spawn();
      await processor.ask.become({ work: 'stash' });
      for (const item of range(200)) {
        processor.tell.work(item, KiB(20));
        await kit.settle();
      }
      expect(dead.length).toBeGreaterThan(140);
    },
    SMALL,
  );

  scenario(
    'is given back by asks that are given up',
    async ({ kit, spawnBusy, dead }) => {
      const processor = await spawnBusy();
      for (const _ of range(10)) {
        for (const item of range(20)) outcomeOf(processor.with({ timeout: 10 }).ask.work(item, KiB(20)));
        await kit.advance(10);
      }
      expect(dead.filter((line) => line.endsWith('asker-gave-up'))).toHaveLength(200);
      expect((await kit.system.stats()).mailboxes).toEqual([]);
    },
    SMALL,
  );

  threadedScenario(
    'is bounded for an actor that waits to be built anew after its thread has died',
    async ({ kit, spawn, run, Processor, dead }) => {
      class Parent extends Processor {
        supervisorStrategy = oneForOne({ backoff: { min: 5000, max: 5000 } });
      }
      const child = await run(await spawn({}, Parent), ({ ctx }) => ctx.spawn(Processor, { dispatcher: 'right' }));
      await kit.killThreadOf(child);
      for (const item of range(200)) child.tell.work(item, KiB(20));
      await kit.settle();
      expect(dead.length).toBeGreaterThan(140);
    },
    SMALL,
  );

  test.each([
    ['text', () => 'x'.repeat(2000)],
    ['small objects', () => range(100).map(() => ({}))],
    ['nothing', () => undefined],
  ])('of %s is refused by default before a small heap is full', async (_, payload) => {
    const { system } = await ownSystem('left.resource-limits.max-old-generation-size = 32MiB');
    const lost = listen(system, 'threadLost');
    const [flooded, neighbour] = range(2).map(() => system.spawn(BusyActor, { dispatcher: 'left' }));
    flooded.tell.hang();
    const value = payload();
    for (let round = 0; round < (value === undefined ? 300 : 30); round++) {
      for (let i = 0; i < 1000; i++) flooded.tell.echo(value);
      await neighbour.ask.echo();
    }
    expect((await rejectionOf(flooded.ask.echo(value))).code).toBe('MAILBOX_FULL');
    expect(lost.items).toEqual([]);
    await system.stop(flooded);
  });

  test('is reported and refused before the heap is full, when it is spread over many actors beside a large state', async () => {
    const { system, logs } = await ownSystem('left.resource-limits.max-old-generation-size = 128MiB');
    const lost = listen(system, 'threadLost');
    const [largeState, ...flooded] = range(201).map(() => system.spawn(BusyActor, { dispatcher: 'left' }));
    await largeState.ask.keep(80);
    for (const ref of flooded) ref.tell.hang();
    for (const _ of range(30)) {
      for (const ref of flooded) ref.tell.echo('x'.repeat(20_000));
      await largeState.ask.echo();
    }
    await logs.find(({ message }) => message.includes('So are others on its thread'));
    await logs.find(({ message }) => message.includes('refuses messages'));
    expect(lost.items).toEqual([]);
    await Promise.all(flooded.map((ref) => system.stop(ref)));
  });

  test('is not refused while half of a small heap is free', async () => {
    const { system } = await ownSystem('left.resource-limits.max-old-generation-size = 256MiB');
    const [actor, dead] = [system.spawn(BusyActor, { dispatcher: 'left' }), listen(system, 'deadLetter')];
    await actor.ask.keep(100);
    actor.tell.hang();
    for (const _ of range(10)) actor.tell.echo(KiB(2048));
    await system.ready(actor);
    expect(dead.items).toEqual([]);
    await system.stop(actor);
  });

  threadsOnly.test('counts a long string once, however many messages on its thread share it', async () => {
    const { system } = await ownSystem();
    const [object, text] = [system.expose({ measure: ({ length }) => length }), 'x'.repeat(2e6)];
    expect(new Set(await Promise.all(range(2000).map(() => object.ask.measure(text))))).toEqual(new Set([2e6]));
  });

  threadsOnly.test('of abandoned asks is collected while their actor hangs', async () => {
    expect((await runProgram('mailboxes/programs/abandons-asks.js').ended).stdout).toBe('0 kept\n');
  });
});

threadsOnly.describe('a window in bytes', () => {
  const config = 'corecast.actor { default-mailbox.push-window-size = 1MiB, stream-window-size = 1MiB }';

  for (const [name, start, size, most] of [
    ['an actor', ({ spawnBusy }) => spawnBusy(), 300, 4],
    ['a pool, by the channel', ({ busyPool }) => busyPool({ size: 1 }), 300, 4],
    ['a pool, by its queue', ({ busyPool }) => busyPool({ size: 1 }), 100, 13],
  ]) {
    scenario(
      `holds back pushes to ${name}`,
      async (sim) => {
        const ref = await start(sim);
        let pushed = 0;
        const pushing = (async () => {
          for (; pushed < 30; pushed++) await ref.push.work(pushed, KiB(size));
        })();
        await sim.kit.settle();
        expect(pushed).toBe(most);
        await sim.open('busy', 'busy 0');
        await pushing;
        expect(sim.done).toEqual(range(30));
      },
      config,
    );
  }

  scenario(
    'holds back a stream of large items, even after small ones',
    async ({ kit, spawn, Processor }) => {
      let made = 0;
      class Source extends Processor {
        async *chunks() {
          while (made < 20) yield KiB(++made < 4 ? 0 : 600);
        }
      }
      const chunks = (await spawn({}, Source)).stream.chunks();
      await chunks.next();
      await kit.settle();
      expect(made).toBe(5);
      let read = 1;
      for await (const _ of chunks) read++;
      expect(read).toBe(20);
    },
    config,
  );
});

threadsOnly.describe("a broadcast's losing asks", () => {
  for (const options of [{}, { timeout: Infinity }, { timeout: 60_000 }]) {
    scenario(
      `with ${JSON.stringify(options)} end when their routee hangs`,
      async ({ kit, system, spawn, spawnBusy }) => {
        const both = system.group([await spawn(), await spawnBusy()], { router: 'broadcast' });
        await Promise.all(range(10).map((item) => both.with(options).ask.work(item)));
        await kit.advance(30_000);
        expect(implOf(system).runtime.tableSizes().asks).toBe(0);
        expect((await system.stats()).mailboxes).toEqual([]);
      },
    );
  }

  scenario('still reach a routee that is only late', async ({ kit, system, spawn, spawnBusy, open, done }) => {
    const both = system.group([await spawn(), await spawnBusy()], { router: 'broadcast' });
    await both.with({ timeout: 100 }).ask.work('all');
    await kit.advance(5000);
    await open('busy');
    expect(done).toEqual(['all', 'all']);
  });
});

threadsOnly.describe("Akka's blocking mailbox", () => {
  const config = `blocking {
    mailbox-type = "akka.dispatch.BoundedMailbox", mailbox-capacity = 3, mailbox-push-timeout-time = 1s
  }`;

  scenario(
    'delivers all, in order and ahead of a stop in turn, as long as room is made in time',
    async ({ kit, system, spawn, open, done, dead }) => {
      const processor = await spawn({ mailbox: 'blocking' });
      for (const item of range(10)) {
        processor.tell.wait(`gate ${item}`);
        processor.tell.work(item);
      }
      const stopped = system.stop(processor, { drain: true });
      for (const item of range(10)) {
        await kit.advance(999);
        await open(`gate ${item}`);
      }
      await stopped;
      expect([done, dead]).toEqual([range(10), []]);
    },
    config,
  );

  scenario(
    'drops what has found no room for mailbox-push-timeout-time',
    async ({ kit, spawnBusy, open, done, dead }) => {
      const processor = await spawnBusy({ mailbox: 'blocking' });
      for (const item of range(4)) processor.tell.work(item);
      const ask = outcomeOf(processor.ask.work(4));
      await kit.advance(999);
      expect(dead).toEqual([]);
      await kit.advance(1);
      await open('busy');
      expect([done, dead, states([ask])]).toEqual([range(3), ['3 mailbox-full', '4 mailbox-full'], ['MAILBOX_FULL']]);
    },
    config,
  );

  scenario(
    'loses nothing behind a pool',
    async ({ kit, busyPool, open, done }) => {
      const pool = await busyPool({ mailbox: 'blocking', size: 1 });
      for (const item of range(20)) pool.tell.work(item);
      await kit.settle();
      await open('busy 0');
      expect(done).toEqual(range(20));
    },
    config,
  );
});

test('events for a thread that does not read them are bounded, and their loss is logged', async () => {
  const [{ system, logs }, timeline] = [await ownSystem('corecast.wire.overflow-limit = 1MiB'), createTimeline()];
  const [blockedSubscriber, stopped] = [
    system.spawn(BusyActor, { args: [timeline], dispatcher: 'left' }),
    system.expose({}),
  ];
  await system.stop(stopped);
  const released = blockedSubscriber.ask.subscribeAndBlock('news', 'deadLetter');
  await until(timeline, 'blocked');
  const flood = (send) => range(1000).map(() => send(KiB(10)));
  expect(() => flood((value) => system.events.publish('news', value))).toThrow(OverloadedError);
  flood((value) => stopped.tell.take(value));
  expect(implOf(system).runtime.peers.poller.backlogBytes).toBeLessThan(2.1 * 2 ** 20);

  note(timeline, 'release');
  await released;
  await implOf(system).runtime.whenIdle();
  stopped.tell.take();
  expect((await logs.find(({ fields }) => fields.dropped)).fields.dropped).toBeGreaterThan(800);
});
