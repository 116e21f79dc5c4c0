import { describe, expect } from 'vitest';
import { outcomeOf, range, scenario, scenarioOn, states } from './fixtures/simulated-entities.js';

const IDLE_MS = 10_000;
const BOUNDED = 'corecast.actor.deployment."/entities/Resident".mailbox = three';
const CAP_OF_TWO = 'corecast.entities.max-live = 2';

/** Checks that `a` stops after exactly that long from now. */
async function expectStopAfter({ kit, news }, ms) {
  await kit.advance(ms - 1);
  expect(await news()).not.toContain('a stops');
  await kit.advance(1);
  expect(await news()).toContain('a stops');
}

describe('an idle entity', () => {
  scenario('stops that long after its last message, and starts afresh', async (town) => {
    await town.entity('a').ask.count();
    await town.kit.advance(IDLE_MS - 1);
    expect(await town.entity('a').ask.count()).toBe(2);
    await expectStopAfter(town, IDLE_MS);
    expect(await town.entity('a').ask.count()).toBe(1);
    await expectStopAfter(town, IDLE_MS);
  });

  scenario('has a time of its own among others', async (town) => {
    await town.entity('b').ask.id();
    await town.kit.advance(300);
    await town.entity('a').ask.id();
    await expectStopAfter(town, IDLE_MS);
  });

  scenario("follows its class's passivation", async (town) => {
    town.Resident.passivation = { idle: 50 };
    await town.system.ready(town.entity('a'));
    await expectStopAfter(town, 50);
  });

  scenario(
    'stays, whatever the cap, if its class is exempt',
    async ({ kit, Resident, entity, news }) => {
      Resident.passivation = false;
      for (const id of 'abc') await entity(id).ask.id();
      await kit.advance(100 * IDLE_MS);
      expect(await news()).toEqual(['a starts', 'b starts', 'c starts']);
    },
    CAP_OF_TWO,
  );

  scenario(
    'stays if the config says off, until the cap is reached',
    async ({ kit, entity, news }) => {
      await entity('a').ask.id();
      await kit.advance(1e9);
      expect(await news()).toEqual(['a starts']);
      for (const id of 'bc') await entity(id).ask.id();
      expect(await news()).toContain('a stops');
    },
    `${CAP_OF_TWO}, corecast.entities.passivate-after = off`,
  );

  scenario('is not kept by ticks or a receive timeout, and has none afterwards', async (town) => {
    await town.run(town.entity('a'), (it) => {
      it.ctx.timers.every('tick', 3000).say('tick');
      it.ctx.setReceiveTimeout(2000);
    });
    await town.kit.advance(3000);
    expect(await town.news()).toEqual(['a starts', 'a quiet', 'a tick']);
    await expectStopAfter(town, IDLE_MS - 3000);
    await town.kit.advance(IDLE_MS);
    expect(await town.news()).toEqual([]);
  });

  scenario('finishes the tick that it is in, and then stops', async ({ kit, entity, run, open, news }) => {
    await run(entity('a'), (it) => it.ctx.timers.every('tick', 100).wait('tick'));
    await kit.advance(2 * IDLE_MS);
    expect(await news()).toEqual(['a starts']);
    await open('tick');
    expect(await news()).toEqual(['a stops']);
  });

  scenario('is not kept by ticks that leave it no pause, but by a message behind them', async (town) => {
    const { kit, entity, run, open, news } = town;
    await run(entity('a'), (it) => {
      for (const gate of range(3)) it.ctx.timers.every(gate, 100).wait(gate);
    });
    await kit.advance(2 * IDLE_MS);
    entity('a').tell.say(1);
    await news();
    await open(0, 1, 2);
    expect(await news()).toEqual(['a 1']);

    await run(entity('a'), (it) => {
      for (const gate of range(3)) it.ctx.timers.every(gate, 100).wait(`later ${gate}`);
    });
    await kit.advance(100);
    await open('later 0');
    await kit.advance(IDLE_MS);
    await open('later 1');
    expect(await news()).toEqual(['a stops']);
  });

  scenario('stays for a message that came during that tick', async (town) => {
    await town.run(town.entity('a'), (it) => it.ctx.timers.every('tick', 100).wait('tick'));
    await town.kit.advance(2 * IDLE_MS);
    town.entity('a').tell.say(1);
    await town.news();
    await town.open('tick');
    await expectStopAfter(town, IDLE_MS);
  });
});

describe('idleness begins only after', () => {
  const afterWork = (title, begin) =>
    scenario(
      title,
      async (town) => {
        const finish = await begin(town, town.entity('a'));
        await town.kit.advance(3 * IDLE_MS);
        expect(await town.news()).toEqual(['a starts']);
        await (finish ?? town.open)('work');
        await expectStopAfter(town, IDLE_MS);
      },
      'corecast.ask-timeout = infinite',
    );

  afterWork('a handler', (_, ref) => ref.tell.wait('work'));
  afterWork('the start', ({ system, hooks, passed }, ref) => {
    hooks.preStart = () => passed('work');
    void system.ready(ref);
  });
  afterWork('detached work', ({ run, passed }, ref) => void run(ref, (it) => it.ctx.detach(passed('work'))));
  afterWork('a piped promise', ({ run, passed }, ref) => run(ref, (it) => it.ctx.pipe(passed('work'), () => {})));
  afterWork('a stashed message', (_, ref) => {
    ref.tell.become({ count: 'stash' });
    ref.tell.count();
    return () => ref.ask.become({});
  });
  afterWork('a stashed ask that is given up', (_, ref) => {
    const interest = new AbortController();
    ref.tell.become({ count: 'stash' });
    outcomeOf(ref.with({ signal: interest.signal }).ask.count());
    return () => interest.abort();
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
    async ({ entity, news }) => {
      for (const id of 'abacb') await entity(id).ask.id();
      expect(await news()).toEqual(['a starts', 'b starts', 'b stops', 'c starts', 'a stops', 'b starts']);
    },
    CAP_OF_TWO,
  );

  scenario(
    'is for each type, and a class can set its own',
    async ({ system, Resident, entity, news }) => {
      class Other extends Resident {
        static passivation = { maxLive: 1 };
      }
      for (const id of 'ab') await entity(id).ask.id();
      for (const id of 'xy') await system.entity(Other, id).ask.id();
      expect((await news()).filter((line) => line.endsWith('stops'))).toEqual(['x stops']);
    },
    'corecast.actor.deployment."/entities/Other".dispatcher = left',
  );

  scenario(
    'gives way to busy entities, and holds again when they rest',
    async ({ busy, entity, open, news, census }) => {
      for (const id of 'abc') await busy(id);
      expect(await entity('d').ask.id()).toBe('d');
      expect(await news()).toEqual(['a starts', 'b starts', 'c starts', 'd starts', 'd stops']);
      await open('busy');
      expect(census()).toMatchObject([{ entities: 2 }]);
    },
    CAP_OF_TWO,
  );

  scenarioOn(
    'trio',
    'is shared out among the threads',
    async ({ entity, news, census }) => {
      await Promise.all(range(100).map((number) => entity(`${number}`).ask.id()));
      await news();
      expect(census().map(({ entities }) => entities)).toEqual([3, 3, 3]);
    },
    'corecast.entities.max-live = 10',
  );
});

describe('a stop', () => {
  scenario('by ctx.stop hands the queued messages on in order', async ({ entity, news, dead }) => {
    const { tell } = entity('a');
    for (const item of range(3)) {
      tell.say(item);
      tell.quit();
    }
    expect(await news()).toEqual(range(3).flatMap((item) => ['a starts', `a ${item}`, 'a stops']));
    expect(dead).toEqual([]);
  });

  scenario('from outside waits for the handler, and the next start for postStop', async (town) => {
    const { system, hooks, busy, open, passed, news } = town;
    hooks.postStop = () => passed('postStop');
    const ref = await busy('a');
    const outcomes = [ref.ask.say(1), system.stop(ref), ref.ask.say(2)].map(outcomeOf);
    await news();
    await open('busy');
    outcomes.push(outcomeOf(ref.ask.say(3)));
    expect(await news()).toEqual(['a stops']);
    expect(states(outcomes)).toEqual(range(4).map(() => 'pending'));
    await open('postStop');
    expect(await news()).toEqual(['a starts', 'a 1', 'a 2', 'a 3']);
    expect(states(outcomes)).toEqual(range(4).map(() => 'resolved'));
  });

  scenario('with drain takes its turn', async ({ system, busy, open, news }) => {
    const ref = await busy('a');
    ref.tell.say(1);
    const stopped = system.stop(ref, { drain: true });
    ref.tell.say(2);
    await Promise.all([open('busy'), stopped]);
    expect(await news()).toEqual(['a starts', 'a 1', 'a stops', 'a starts', 'a 2']);
  });

  scenario('of an entity that is not live starts nothing', async ({ system, entity, news }) => {
    await Promise.all([system.stop(entity('a')), system.stop(entity('a'), { drain: true })]);
    expect(await news()).toEqual([]);
  });

  scenario('of its own ref resolves at once', async ({ entity, run, news }) => {
    await run(entity('a'), (it) => it.ctx.stop(it.ctx.self));
    expect(await news()).toEqual(['a starts', 'a stops']);
  });

  scenario('that overruns stop-timeout makes way all the same', async ({ kit, system, busy, news }) => {
    const ref = await busy('a');
    void system.stop(ref);
    ref.tell.say(1);
    await kit.advance(5000);
    expect(await news()).toEqual(['a starts', 'a starts', 'a 1']);
  });

  scenario('hands on stashed messages first', async ({ entity, news }) => {
    const { tell } = entity('a');
    tell.become({ say: 'stash' });
    tell.say(1);
    tell.quit();
    tell.say(2);
    expect(await news()).toEqual(['a starts', 'a stops', 'a starts', 'a 1', 'a 2']);
  });

  scenario(
    'hands on a stash that is larger than the mailbox',
    async ({ entity, news, dead }) => {
      await entity('a').ask.become({ say: 'stash' });
      for (const item of range(5)) await entity('a').push.say(item);
      await entity('a').push.quit();
      expect((await news()).slice(3)).toEqual(range(5).map((item) => `a ${item}`));
      expect(dead).toEqual([]);
    },
    BOUNDED,
  );

  scenario('hands on a stream that has not begun, and ends one that has', async ({ system, entity, busy, open }) => {
    const reader = entity('a').stream.items(Infinity)[Symbol.asyncIterator]();
    await reader.next();
    const ref = await busy('a');
    const queued = readAll(ref.stream.items(3));
    const interrupted = outcomeOf(readAll({ [Symbol.asyncIterator]: () => reader }));
    await Promise.all([system.stop(ref), open().then(() => open('busy'))]);
    expect(await queued).toEqual([0, 1, 2]);
    expect(interrupted.code).toBe('ACTOR_STOPPED');
  });

  scenario('does not hand on what has expired or been given up meanwhile', async ({ kit, system, busy, ...town }) => {
    const ref = await busy('a');
    const asks = [ref.with({ timeout: 10 }).ask.say(1), ref.with({ ttl: 10 }).ask.say(2)].map(outcomeOf);
    void system.stop(ref);
    await kit.advance(20);
    await town.open('busy');
    expect(states(asks)).toEqual(['ASK_TIMEOUT', 'ASK_TIMEOUT']);
    expect(town.dead).toEqual(['1 asker-gave-up', '2 expired']);
  });

  scenario(
    'keeps the bound of the mailbox, and its waiting pushes',
    async ({ system, busy, open, news, dead }) => {
      const ref = await busy('a');
      const pushes = range(5).map((item) => outcomeOf(ref.push.say(item)));
      await news();
      expect(states(pushes)).toEqual(['resolved', 'resolved', 'resolved', 'pending', 'pending']);
      void system.stop(ref);
      ref.tell.say('extra');
      await news();
      await open('busy');
      expect(await news()).toEqual(['a stops', 'a starts', ...range(5).map((item) => `a ${item}`)]);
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

scenarioOn('trio', 'passivated entities leave nothing in any table', async (town) => {
  const { kit, system, Resident, entity, run, census } = town;
  const other = system.spawn(Resident, { dispatcher: 'right' });
  const live = async (ref) => {
    await run(
      ref,
      (it, watched) => {
        it.ctx.spawn(Resident, { dispatcher: 'right' });
        it.ctx.watch(watched);
        it.ctx.events.subscribe('news', () => {});
        it.ctx.timers.every('tick', 4000).count();
      },
      other,
    );
  };
  await Promise.all(range(12).map((number) => system.ready(entity(`${number}`))));
  await kit.advance(IDLE_MS);
  const before = census();
  await Promise.all(range(12).map((number) => live(entity(`${number}`))));
  entity('0').tell.fail();
  entity('1').tell.quit();
  expect(census()).not.toEqual(before);
  await kit.advance(IDLE_MS);
  expect(census()).toEqual(before);
  expect(before.map(({ entities }) => entities)).toEqual([0, 0, 0, 0]);
});

scenario(
  'what waits for the next activation counts towards the memory for mailboxes',
  async ({ entity, hooks, passed, open, system, kit, dead, story }) => {
    hooks.postStop = () => passed('stopped');
    const resident = entity('a');
    await resident.ask.count();
    void system.stop(resident);
    await kit.settle();
    for (let sent = 0; sent < 100; sent++) resident.tell.say(sent, 'x'.repeat(100_000));
    await kit.settle();
    const refused = dead.length;
    expect(refused).toBeGreaterThan(50);
    await open('stopped');
    expect([dead.length, story.filter((line) => /\d/.test(line)).length]).toEqual([refused, 100 - refused]);
  },
  'corecast.actor.mailbox-memory = 4MiB',
);
