import { Actor, resource } from 'corecast';
import { describe, expect, test } from 'vitest';
import { Device, ShortLivedDevice } from '../entities/fixtures/device.js';
import { ResourceUser } from '../fixtures/actors/resources.js';
import { TestActor } from '../fixtures/actors/test-actor.js';
import { outcomeOf, range, times } from '../fixtures/helpers.js';
import { IN_PROCESSES } from '../fixtures/isolation.js';
import { seedBatches } from '../fixtures/random.js';
import { ownKit } from '../fixtures/simulation.js';
import { Collector, listen, ownSystem, rejectionOf, threadsOnly, watchExits } from '../fixtures/system.js';
import { createTimeline, note, notes, until } from '../fixtures/timeline.js';
import { LatePublisher } from './fixtures/late-publisher.js';
import { runBursts } from './fixtures/random-bursts.js';

const threadsOf = async (system) => (await system.stats()).threads.slice(1).map(({ thread }) => thread);

threadsOnly.describe('in the simulator', () => {
  const LEFT = { dispatcher: 'left' };

  test('a thread ends a minute after its last actor has stopped, and the totals keep its counts', async () => {
    const { kit, system, logs } = await ownKit();
    const lost = listen(system, 'threadLost');
    const first = system.spawn(TestActor, LEFT);
    await first.ask.echo(1);
    await kit.advance(100_000);
    await system.stop(first);
    await kit.advance(30_000);
    await system.stop(system.spawn(TestActor, LEFT));
    await kit.advance(59_999);
    expect(await threadsOf(system)).toEqual(['left-1']);
    await kit.advance(1);
    expect(await threadsOf(system)).toEqual([]);
    const { dispatchers } = await system.stats();
    expect(dispatchers.find((each) => each.dispatcher === 'left')).toMatchObject({
      threads: 0,
      threadsLost: 0,
      messages: 1,
    });

    expect(await system.spawn(TestActor, { near: first }).ask.echo(2)).toBe(2);
    expect(await threadsOf(system)).toEqual(['left-1']);
    expect([lost.items, logs.items]).toEqual([[], []]);
  });

  test('with off it stays', async () => {
    const { kit, system } = await ownKit('left.idle-timeout = off');
    await system.stop(system.spawn(TestActor, LEFT));
    await kit.advance(1e9);
    expect(await threadsOf(system)).toEqual(['left-1']);
  });

  test('what is sent to an actor that has stopped starts no thread', async () => {
    const { kit, system } = await ownKit();
    const actor = system.spawn(TestActor, LEFT);
    await system.stop(actor);
    await kit.advance(60_000);
    expect(await rejectionOf(actor.ask.echo(1))).toMatchObject({ code: 'ACTOR_STOPPED' });
    await system.stop(actor);
    expect(await threadsOf(system)).toEqual([]);
  });

  test("an entity's message starts its thread again, but a stop does not", async () => {
    const { kit, system } = await ownKit();
    const device = system.entity(Device, 'a');
    await device.ask.count();
    await system.stop(device);
    await kit.advance(60_000);
    await system.stop(device);
    expect(await threadsOf(system)).toEqual([]);
    expect(await device.ask.count()).toBe(1);
    expect(await threadsOf(system)).toHaveLength(1);
  });

  test('an ended thread can start again when the system has its limit of threads', async () => {
    const { kit, system } = await ownKit('corecast.max-threads = 2');
    await system.stop(system.spawn(TestActor, LEFT));
    await kit.advance(60_000);
    system.spawn(TestActor, { dispatcher: 'pinned' });
    expect(() => system.spawn(TestActor, { dispatcher: 'pinned' })).toThrow(/limit of 2/);
    expect(await system.spawn(TestActor, LEFT).ask.echo(1)).toBe(1);
  });

  test('a thread stays for the answer to an ask that a stopped actor has left open', async () => {
    const { kit, system } = await ownKit('corecast.ask-timeout = infinite');
    let answer;
    let outcome;
    class Asker extends Actor {
      askLater(ref) {
        outcome = outcomeOf(ref.ask.wait());
      }
    }
    const asker = system.spawn(Asker, LEFT);
    await asker.ask.askLater(system.expose({ wait: () => new Promise((resolve) => (answer = resolve)) }));
    await system.stop(asker);
    await kit.advance(200_000);
    answer(7);
    await kit.advance(60_000);
    expect([outcome.value, await threadsOf(system)]).toEqual([7, []]);
  });

  test('an actor that comes during the disposal keeps the thread, and gets a new value after it', async () => {
    const { kit, system } = await ownKit();
    const events = [];
    let finishDisposal;
    const port = resource(import.meta.url, 'port', {
      create: () => events.push('create'),
      async dispose() {
        if (finishDisposal === undefined) await new Promise((resolve) => (finishDisposal = resolve));
        events.push('dispose');
      },
    });
    class Listener extends Actor {
      listen() {
        return this.ctx.use(port);
      }
    }
    const first = system.spawn(Listener, LEFT);
    await first.ask.listen();
    await system.stop(first);
    await kit.advance(60_000);
    const listening = system.spawn(Listener, LEFT).ask.listen();
    await kit.settle();
    finishDisposal();
    await listening;
    await kit.advance(200_000);
    expect([events, await threadsOf(system)]).toEqual([['create', 'dispose', 'create'], ['left-1']]);
  });

  test.each(seedBatches(60, 20))(
    'nothing is lost as threads end among random sends, seeds %i to %i',
    async (_, __, seeds) => {
      for (const seed of seeds) await runBursts(seed);
    },
  );
});

describe('on real threads', () => {
  const BRIEF = 'corecast.actor.default-dispatcher.idle-timeout = 1ms';

  test('the worker disposes of its resources and exits, and the next actor gets another', async () => {
    const { exitOf } = watchExits();
    const { system, logs } = await ownSystem(`${BRIEF}\napp.url = db`);
    const timeline = createTimeline();
    const user = system.spawn(ResourceUser, { dispatcher: 'left' });
    const thread = await user.ask.thread();
    await user.ask.trace(timeline, 'first');
    await system.stop(user);
    await exitOf(thread);
    expect(notes(timeline)).toEqual(['first stopped', 'first disposed']);
    expect(await system.spawn(TestActor, { dispatcher: 'left' }).ask.thread()).not.toBe(thread);
    expect(logs.items).toEqual([]);
  });

  test('a worker that was blocked while the thread ended can still spawn on it', async () => {
    const { exitOf } = watchExits();
    const { system } = await ownSystem(BRIEF);
    const timeline = createTimeline();
    const actor = system.spawn(TestActor, { dispatcher: 'left' });
    const thread = await actor.ask.thread();
    const spawner = system.spawn(TestActor, { dispatcher: 'right' });
    const blocked = spawner.ask.block(timeline);
    const child = spawner.ask.spawn({ dispatcher: 'left' });
    await until(timeline, 'blocking');
    await system.stop(actor);
    await exitOf(thread);
    note(timeline, 'unblock');
    await blocked;
    expect(await (await child).ask.thread()).not.toBe(thread);
  });

  test.each(['left', 'pinned'])(
    'a worker that was blocked while a thread of %s ended reaches a subscriber on the next',
    async (dispatcher) => {
      const { exitOf } = watchExits();
      const { system } = await ownSystem(BRIEF);
      const timeline = createTimeline();
      const events = new Collector();
      const publisher = system.spawn(LatePublisher, { dispatcher: 'right' });
      const first = system.spawn(TestActor, { dispatcher });
      const thread = await first.ask.thread();
      const published = publisher.ask.publishAfterBlock(timeline, 'news', [1, 2]);
      await until(timeline, 'blocking');
      await system.stop(first);
      await exitOf(thread);
      await system.spawn(TestActor, { dispatcher }).ask.forward('news', system.expose({ add: (n) => events.add(n) }));
      note(timeline, 'unblock');
      await published;
      await publisher.ask.publish('news', 3);
      await events.find((each) => each === 3);
      expect(events.items).toEqual([1, 2, 3]);
    },
  );

  test('entities answer callers on several threads while their own threads come and go', async () => {
    const { system, logs } = await ownSystem(BRIEF);
    const callers = times(2, () => system.spawn(TestActor, { dispatcher: 'pinned' }));
    const devices = range(4).map((id) => system.entity(ShortLivedDevice, String(id)));
    const threads = new Set();
    for (let round = 0; threads.size < (IN_PROCESSES ? 4 : 8); round++) {
      const device = devices[round % devices.length];
      const answers = await Promise.all([
        ...callers.map((caller) => caller.ask.relay(device, 'ask', 'describe')),
        device.ask.describe(),
      ]);
      for (const { threadId } of answers) threads.add(threadId);
      // The pauses vary, so that messages meet every stage of a thread's end. A process's takes longer.
      await new Promise((resolve) => setTimeout(resolve, (round % 5) * (IN_PROCESSES ? 10 * round : 1)));
    }
    expect(logs.items).toEqual([]);
  });
});
