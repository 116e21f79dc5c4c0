import { describe, expect } from 'vitest';
import { outcomeOf, range, states } from '../fixtures/helpers.js';
import { scenario, scenarioOn } from './fixtures/simulated-entities.js';

const IDLE_MS = 10_000;
const BOUNDED = 'corecast.actor.deployment."/entities/TestEntity".mailbox = three';
const CAP_OF_TWO = 'corecast.entities.max-live = 2';

/** Checks that `a` stops after exactly that long from now. */
async function expectStopAfter({ kit, takeHistory }, ms) {
  await kit.advance(ms - 1);
  expect(await takeHistory()).not.toContain('a stops');
  await kit.advance(1);
  expect(await takeHistory()).toContain('a stops');
}

describe('an idle entity', () => {
  scenario('stops that long after its last message, and starts afresh', async (sim) => {
    await sim.entity('a').ask.count();
    await sim.kit.advance(IDLE_MS - 1);
    expect(await sim.entity('a').ask.count()).toBe(2);
    await expectStopAfter(sim, IDLE_MS);
    expect(await sim.entity('a').ask.count()).toBe(1);
    await expectStopAfter(sim, IDLE_MS);
  });

  scenario('has a time of its own among others', async (sim) => {
    await sim.entity('b').ask.id();
    await sim.kit.advance(300);
    await sim.entity('a').ask.id();
    await expectStopAfter(sim, IDLE_MS);
  });

  scenario("follows its class's passivation", async (sim) => {
    sim.TestEntity.passivation = { idle: 50 };
    await sim.system.ready(sim.entity('a'));
    await expectStopAfter(sim, 50);
  });

  scenario(
    'stays, whatever the cap, if its class is exempt',
    async ({ kit, TestEntity, entity, takeHistory }) => {
      TestEntity.passivation = false;
      for (const id of 'abc') await entity(id).ask.id();
      await kit.advance(100 * IDLE_MS);
      expect(await takeHistory()).toEqual(['a starts', 'b starts', 'c starts']);
    },
    CAP_OF_TWO,
  );

  scenario(
    'stays if the config says off, until the cap is reached',
    async ({ kit, entity, takeHistory }) => {
      await entity('a').ask.id();
      await kit.advance(1e9);
      expect(await takeHistory()).toEqual(['a starts']);
      for (const id of 'bc') await entity(id).ask.id();
      expect(await takeHistory()).toContain('a stops');
    },
    `${CAP_OF_TWO}, corecast.entities.passivate-after = off`,
  );

  scenario('is not kept by ticks or a receive timeout, and has none afterwards', async (sim) => {
    await sim.run(sim.entity('a'), (instance) => {
      instance.ctx.timers.every('tick', 3000).say('tick');
      instance.ctx.setReceiveTimeout(2000);
    });
    await sim.kit.advance(3000);
    expect(await sim.takeHistory()).toEqual(['a starts', 'a quiet', 'a tick']);
    await expectStopAfter(sim, IDLE_MS - 3000);
    await sim.kit.advance(IDLE_MS);
    expect(await sim.takeHistory()).toEqual([]);
  });

  scenario('finishes the tick that it is in, and then stops', async ({ kit, entity, run, open, takeHistory }) => {
    await run(entity('a'), (instance) => instance.ctx.timers.every('tick', 100).wait('tick'));
    await kit.advance(2 * IDLE_MS);
    expect(await takeHistory()).toEqual(['a starts']);
    await open('tick');
    expect(await takeHistory()).toEqual(['a stops']);
  });

  scenario('is not kept by ticks that leave it no pause, but by a message behind them', async (sim) => {
    const { kit, entity, run, open, takeHistory } = sim;
    await run(entity('a'), (instance) => {
      for (const gate of range(3)) instance.ctx.timers.every(gate, 100).wait(gate);
    });
    await kit.advance(2 * IDLE_MS);
    entity('a').tell.say(1);
    await takeHistory();
    await open(0, 1, 2);
    expect(await takeHistory()).toEqual(['a 1']);

    await run(entity('a'), (instance) => {
      for (const gate of range(3)) instance.ctx.timers.every(gate, 100).wait(`later ${gate}`);
    });
    await kit.advance(100);
    await open('later 0');
    await kit.advance(IDLE_MS);
    await open('later 1');
    expect(await takeHistory()).toEqual(['a stops']);
  });

  scenario('stays for a message that came during that tick', async (sim) => {
    await sim.run(sim.entity('a'), (instance) => instance.ctx.timers.every('tick', 100).wait('tick'));
    await sim.kit.advance(2 * IDLE_MS);
    sim.entity('a').tell.say(1);
    await sim.takeHistory();
    await sim.open('tick');
    await expectStopAfter(sim, IDLE_MS);
  });
});

describe('idleness begins only after', () => {
  const afterWork = (title, begin) =>
    scenario(
      title,
      async (sim) => {
        const finish = await begin(sim, sim.entity('a'));
        await sim.kit.advance(3 * IDLE_MS);
        expect(await sim.takeHistory()).toEqual(['a starts']);
        await (finish ?? sim.open)('work');
        await expectStopAfter(sim, IDLE_MS);
      },
      'corecast.ask-timeout = infinite',
    );

  afterWork('a handler', (_, ref) => ref.tell.wait('work'));
  afterWork('the start', ({ system, hooks, whenOpen }, ref) => {
    hooks.preStart = () => whenOpen('work');
    void system.ready(ref);
  });
  afterWork(
    'detached work',
    ({ run, whenOpen }, ref) => void run(ref, (instance) => instance.ctx.detach(whenOpen('work'))),
  );
  afterWork('a piped promise', ({ run, whenOpen }, ref) =>
    run(ref, (instance) => instance.ctx.pipe(whenOpen('work'), () => {})),
  );
  afterWork('a stashed message', (_, ref) => {
    ref.tell.become({ count: 'stash' });
    ref.tell.count();
    return () => ref.ask.become({});
  });
  afterWork('a stashed ask that is given up', (_, ref) => {
    const controller = new AbortController();
    ref.tell.become({ count: 'stash' });
    outcomeOf(ref.with({ signal: controller.signal }).ask.count());
    return () => controller.abort();
  });
  afterWork('a stream', async (_, ref) => {
    const reader = ref.stream.items(Infinity)[Symbol.asyncIterator]();
    await reader.next();
    return () => reader.return();
  });
});

describe('the cap', () => {
  scenario(
    'stops the least recently used',
    async ({ entity, takeHistory }) => {
      for (const id of 'abacb') await entity(id).ask.id();
      expect(await takeHistory()).toEqual(['a starts', 'b starts', 'b stops', 'c starts', 'a stops', 'b starts']);
    },
    CAP_OF_TWO,
  );

  scenario(
    'is for each type, and a class can set its own',
    async ({ system, TestEntity, entity, takeHistory }) => {
      class Other extends TestEntity {
        static passivation = { maxLive: 1 };
      }
      for (const id of 'ab') await entity(id).ask.id();
      for (const id of 'xy') await system.entity(Other, id).ask.id();
      expect((await takeHistory()).filter((line) => line.endsWith('stops'))).toEqual(['x stops']);
    },
    'corecast.actor.deployment."/entities/Other".dispatcher = left',
  );

  scenario(
    'gives way to busy entities, and holds again when they are idle',
    async ({ busy, entity, open, takeHistory, tableSizes }) => {
      for (const id of 'abc') await busy(id);
      expect(await entity('d').ask.id()).toBe('d');
      expect(await takeHistory()).toEqual(['a starts', 'b starts', 'c starts', 'd starts', 'd stops']);
      await open('busy');
      expect(tableSizes()).toMatchObject([{ entities: 2 }]);
    },
    CAP_OF_TWO,
  );

  scenarioOn(
    'trio',
    'is shared out among the threads',
    async ({ entity, takeHistory, tableSizes }) => {
      await Promise.all(range(100).map((number) => entity(`${number}`).ask.id()));
      await takeHistory();
      expect(tableSizes().map(({ entities }) => entities)).toEqual([3, 3, 3]);
    },
    'corecast.entities.max-live = 10',
  );
});

describe('a stop', () => {
  scenario(
    'by ctx.stop passes the queued messages to the next activation in order',
    async ({ entity, takeHistory, dead }) => {
      const { tell } = entity('a');
      for (const item of range(3)) {
        tell.say(item);
        tell.quit();
      }
      expect(await takeHistory()).toEqual(range(3).flatMap((item) => ['a starts', `a ${item}`, 'a stops']));
      expect(dead).toEqual([]);
    },
  );

  scenario('from outside waits for the handler, and the next start for postStop', async (sim) => {
    const { system, hooks, busy, open, whenOpen, takeHistory } = sim;
    hooks.postStop = () => whenOpen('postStop');
    const ref = await busy('a');
    const outcomes = [ref.ask.say(1), system.stop(ref), ref.ask.say(2)].map(outcomeOf);
    await takeHistory();
    await open('busy');
    outcomes.push(outcomeOf(ref.ask.say(3)));
    expect(await takeHistory()).toEqual(['a stops']);
    expect(states(outcomes)).toEqual(range(4).map(() => 'pending'));
    await open('postStop');
    expect(await takeHistory()).toEqual(['a starts', 'a 1', 'a 2', 'a 3']);
    expect(states(outcomes)).toEqual(range(4).map(() => 'resolved'));
  });

  scenario('with drain takes its turn', async ({ system, busy, open, takeHistory }) => {
    const ref = await busy('a');
    ref.tell.say(1);
    const stopped = system.stop(ref, { drain: true });
    ref.tell.say(2);
    await Promise.all([open('busy'), stopped]);
    expect(await takeHistory()).toEqual(['a starts', 'a 1', 'a stops', 'a starts', 'a 2']);
  });

  scenario('of an entity that is not live starts nothing', async ({ system, entity, takeHistory }) => {
    await Promise.all([system.stop(entity('a')), system.stop(entity('a'), { drain: true })]);
    expect(await takeHistory()).toEqual([]);
  });

  scenario('of its own ref resolves at once', async ({ entity, run, takeHistory }) => {
    await run(entity('a'), (instance) => instance.ctx.stop(instance.ctx.self));
    expect(await takeHistory()).toEqual(['a starts', 'a stops']);
  });

  scenario(
    'that overruns stop-timeout still lets the next activation start',
    async ({ kit, system, busy, takeHistory }) => {
      const ref = await busy('a');
      void system.stop(ref);
      ref.tell.say(1);
      await kit.advance(5000);
      expect(await takeHistory()).toEqual(['a starts', 'a starts', 'a 1']);
    },
  );

  scenario('passes on stashed messages first', async ({ entity, takeHistory }) => {
    const { tell } = entity('a');
    tell.become({ say: 'stash' });
    tell.say(1);
    tell.quit();
    tell.say(2);
    expect(await takeHistory()).toEqual(['a starts', 'a stops', 'a starts', 'a 1', 'a 2']);
  });

  scenario(
    'passes on a stash that is larger than the mailbox',
    async ({ entity, takeHistory, dead }) => {
      await entity('a').ask.become({ say: 'stash' });
      for (const item of range(5)) await entity('a').push.say(item);
      await entity('a').push.quit();
      expect((await takeHistory()).slice(3)).toEqual(range(5).map((item) => `a ${item}`));
      expect(dead).toEqual([]);
    },
    BOUNDED,
  );

  scenario('passes on a stream that has not begun, and ends one that has', async ({ system, entity, busy, open }) => {
    const reader = entity('a').stream.items(Infinity)[Symbol.asyncIterator]();
    await reader.next();
    const ref = await busy('a');
    const queued = readAll(ref.stream.items(3));
    const interrupted = outcomeOf(readAll({ [Symbol.asyncIterator]: () => reader }));
    await Promise.all([system.stop(ref), open().then(() => open('busy'))]);
    expect(await queued).toEqual([0, 1, 2]);
    expect(interrupted.code).toBe('ACTOR_STOPPED');
  });

  scenario('does not pass on what has expired or been given up meanwhile', async ({ kit, system, busy, ...sim }) => {
    const ref = await busy('a');
    const asks = [ref.with({ timeout: 10 }).ask.say(1), ref.with({ ttl: 10 }).ask.say(2)].map(outcomeOf);
    void system.stop(ref);
    await kit.advance(20);
    await sim.open('busy');
    expect(states(asks)).toEqual(['ASK_TIMEOUT', 'ASK_TIMEOUT']);
    expect(sim.dead).toEqual(['1 asker-gave-up', '2 expired']);
  });

  scenario(
    'keeps the bound of the mailbox, and its waiting pushes',
    async ({ system, busy, open, takeHistory, dead }) => {
      const ref = await busy('a');
      const pushes = range(5).map((item) => outcomeOf(ref.push.say(item)));
      await takeHistory();
      expect(states(pushes)).toEqual(['resolved', 'resolved', 'resolved', 'pending', 'pending']);
      void system.stop(ref);
      ref.tell.say('extra');
      await takeHistory();
      await open('busy');
      expect(await takeHistory()).toEqual(['a stops', 'a starts', ...range(5).map((item) => `a ${item}`)]);
      expect(states(pushes)).toEqual(range(5).map(() => 'resolved'));
      expect(dead).toEqual(['extra mailbox-full']);
    },
    BOUNDED,
  );
});

async function readAll(stream) {
  const items = [];
  for await (const item of stream) items.push(item);
  return items;
}

scenarioOn('trio', 'passivated entities leave nothing in any table', async (sim) => {
  const { kit, system, TestEntity, entity, run, tableSizes } = sim;
  const other = system.spawn(TestEntity, { dispatcher: 'right' });
  const live = async (ref) => {
    await run(
      ref,
      (instance, watched) => {
        instance.ctx.spawn(TestEntity, { dispatcher: 'right' });
        instance.ctx.watch(watched);
        instance.ctx.events.subscribe('news', () => {});
        instance.ctx.timers.every('tick', 4000).count();
      },
      other,
    );
  };
  await Promise.all(range(12).map((number) => system.ready(entity(`${number}`))));
  await kit.advance(IDLE_MS);
  const before = tableSizes();
  await Promise.all(range(12).map((number) => live(entity(`${number}`))));
  entity('0').tell.fail();
  entity('1').tell.quit();
  expect(tableSizes()).not.toEqual(before);
  await kit.advance(IDLE_MS);
  expect(tableSizes()).toEqual(before);
  expect(before.map(({ entities }) => entities)).toEqual([0, 0, 0, 0]);
});

scenario(
  'what waits for the next activation counts towards the memory for mailboxes',
  async ({ entity, hooks, whenOpen, open, system, kit, dead, history }) => {
    hooks.postStop = () => whenOpen('stopped');
    const instance = entity('a');
    await instance.ask.count();
    void system.stop(instance);
    await kit.settle();
    for (let sent = 0; sent < 100; sent++) instance.tell.say(sent, 'x'.repeat(100_000));
    await kit.settle();
    const refused = dead.length;
    expect(refused).toBeGreaterThan(50);
    await open('stopped');
    expect([dead.length, history.filter((line) => /\d/.test(line)).length]).toEqual([refused, 100 - refused]);
  },
  'corecast.actor.mailbox-memory = 4MiB',
);
