import { Actor } from 'corecast';
import { describe, expect } from 'vitest';
import { thrownBy } from '../fixtures/system.js';
import { ODD_IDS, randomIds } from './fixtures/ids.js';
import { range, scenario, scenarioOn } from './fixtures/simulated-entities.js';

describe('an entity', () => {
  scenario('is built by its first message, once, with its id', async ({ entity, news }) => {
    const ref = entity('a');
    expect(await news()).toEqual([]);
    expect(await Promise.all([ref.ask.count(), entity('a').ask.count(), entity('b').ask.count()])).toEqual([1, 2, 1]);
    expect((await news()).sort()).toEqual(['a starts', 'b starts']);
    expect(ref.path).toBe('/user/entities/Resident/a');
  });

  scenario('is started by ready', async ({ system, entity, story }) => {
    await system.ready(entity('a'));
    expect(story).toEqual(['a starts']);
  });

  scenario('has one ref, which outlasts each activation', async ({ system, entity, run }) => {
    const own = await run(entity('a'), (it) => it.ctx.self);
    expect(own).toEqual(entity('a'));
    expect(own.id).not.toBe(entity('b').id);
    await system.stop(own);
    expect(await run(entity('b'), (_, { ref }) => ref.ask.count(), { ref: own })).toBe(1);
  });

  scenario('is refused at once when it asks itself', async ({ Resident, entity, run }) => {
    const asksItself = run(entity('a'), (it) => it.ctx.entity(Resident, 'a').ask.id());
    await expect(asksItself).rejects.toMatchObject({ code: 'SELF_ASK' });
  });

  scenario('never ends for a watcher', async ({ system, Resident, entity, run, news }) => {
    await entity('a').ask.id();
    await run(system.spawn(Resident, { args: ['watcher'] }), (it, ref) => void it.ctx.watch(ref), entity('a'));
    await system.stop(entity('a'));
    expect(await news()).toEqual(['a starts', 'watcher starts', 'a stops']);
  });

  scenario('can be a member of a group, and stays one when passivated', async ({ system, entity }) => {
    const group = system.group([entity('a'), entity('b')], { router: 'round-robin' });
    await system.ready(group);
    await system.stop(entity('a'));
    expect([await group.ask.id(), await group.ask.id()].sort()).toEqual(['a', 'b']);
  });
});

describe('placement', () => {
  scenarioOn('trio', 'spreads ids over the threads, and every thread agrees', async (town) => {
    const { system, Resident, entity, run, news } = town;
    const ids = range(60).map((number) => `user-${number}`);
    const askAll = (it) => Promise.all(ids.map((id) => it.ctx.entity(Resident, id).ask.thread()));
    const senders = ['left', 'right', 'trio'].map((dispatcher) => system.spawn(Resident, { dispatcher }));
    const answers = await Promise.all(senders.map((sender) => run(sender, askAll)));
    const threads = await Promise.all(ids.map((id) => entity(id).ask.thread()));
    expect(answers).toEqual([threads, threads, threads]);
    expect((await news()).filter((line) => line.startsWith('user'))).toHaveLength(ids.length);
    const shares = [...new Set(threads)].map((thread) => threads.filter((each) => each === thread).length);
    expect(shares.map((share) => share >= 10)).toEqual([true, true, true]);
  });

  const threadOf = ({ system, Resident }, dispatcher) => system.spawn(Resident, { dispatcher }).ask.thread();

  scenarioOn(
    'left',
    'follows the most specific deployment',
    async (town) => {
      class Other extends town.Resident {}
      class Third extends town.Resident {}
      expect(await town.entity('a').ask.thread()).toBe(await threadOf(town, 'left'));
      expect(await town.system.entity(Other, 'a').ask.thread()).toBe(await threadOf(town, 'main'));
      expect(await town.system.entity(Third, 'a').ask.thread()).toBe(await threadOf(town, 'right'));
    },
    'corecast.actor.deployment { "/entities/**".dispatcher = right, "/entities/Other/*".dispatcher = main }',
  );

  scenarioOn(
    'calling',
    'is on the main thread under a calling-thread dispatcher',
    async (town) => {
      const sender = town.system.spawn(town.Resident, { dispatcher: 'left' });
      const thread = await town.run(sender, (it) => it.ctx.entity(town.Resident, 'a').ask.thread());
      expect(thread).toBe(await threadOf(town, 'main'));
    },
    'calling.type = CallingThreadDispatcher',
  );
});

describe('any string is an id', () => {
  const check = async ({ system, entity }, ids) => {
    const refs = ids.map(entity);
    expect(await Promise.all(refs.map((ref) => ref.ask.id()))).toEqual(ids);
    expect(await Promise.all(refs.map((ref) => ref.ask.count()))).toEqual(ids.map(() => 1));
    expect(await Promise.all(refs.map(({ path }) => system.resolve(path)))).toEqual(refs);
    expect(refs.filter(({ path }) => !/^\/user\/entities\/Resident\/[!-.0-~]+$/.test(path))).toEqual([]);
  };

  scenarioOn('trio', 'odd ones', (town) => check(town, ODD_IDS));
  scenarioOn('trio', 'random ones', (town) => check(town, randomIds(town.kit.seed, 200)));
});

describe('resolve', () => {
  scenario('finds an entity without starting it', async ({ system, entity, news }) => {
    const { path } = entity('a/b');
    expect(await system.resolve(path)).toEqual(entity('a/b'));
    expect(await system.resolve(`${path}/child`)).toBeUndefined();
    expect(await news()).toEqual([]);
  });

  scenario('finds an entity and its children from anywhere', async ({ system, Resident, entity, run }) => {
    const child = await run(entity('a'), (it) => it.ctx.spawn(Resident, { name: 'child', dispatcher: 'right' }));
    const from = (ref, path) => run(ref, (it) => it.ctx.resolve(path));
    expect(await system.resolve(child.path)).toEqual(child);
    expect(await from(entity('a'), 'child')).toEqual(child);
    expect(await from(entity('b'), '../a/child')).toEqual(child);
    expect(await from(entity('a'), '.')).toEqual(entity('a'));
    expect(await from(child, '..')).toEqual(entity('a'));
  });

  scenario('finds nothing at a path that no entity has', async ({ system, entity }) => {
    entity('a');
    for (const rest of ['Stranger/a', 'Resident', 'Resident/%61', 'Resident/%zz', `Resident/${'x'.repeat(65_537)}`]) {
      expect(await system.resolve(`/user/entities/${rest}`), rest.slice(0, 20)).toBeUndefined();
    }
  });

  scenario(
    "finds the entities among a group's configured paths",
    async ({ system, entity }) => {
      entity('a');
      expect(await system.group([], { name: 'both' }).ask.id()).toBe('a');
    },
    'corecast.actor.deployment./both { router = round-robin, routees.paths = ["/user/entities/Resident/a"] }',
  );
});

describe('entity refuses', () => {
  scenarioOn('left', 'an id that is no string, or is too long', async ({ entity }) => {
    expect(() => entity(7)).toThrow(new TypeError('An id of Resident must be a string, not number'));
    expect(() => entity(null)).toThrow('not null');
    expect(() => entity('x'.repeat(65_537))).toThrow(RangeError);
  });

  scenarioOn('left', 'a class that is no actor, or has no usable name', async ({ system }) => {
    expect(() => system.entity(class Plain {}, 'a')).toThrow('entity takes a class that extends Actor');
    expect(() => system.entity((() => class extends Actor {})(), 'a')).toThrow('An anonymous class needs a typeName');
    for (const typeName of ['', 5, 'a\nb', 'x'.repeat(201)]) {
      expect(() => system.entity(Object.assign(class Order extends Actor {}, { typeName }), 'a')).toThrow(
        'Order needs',
      );
    }
  });

  scenarioOn('left', 'a second class with the same type', async ({ system, Resident, entity, run }) => {
    const named = (typeName) => Object.assign(class Other extends Resident {}, { typeName });
    await run(system.spawn(Resident, { dispatcher: 'right' }), (it) => it.ctx.entity(Resident, 'a'));
    expect(thrownBy(() => system.entity(named('Resident'), 'a')).code).toBe('DUPLICATE_NAME');
    const other = system.entity(named('shop/order'), 'a');
    expect(other.path).toBe('/user/entities/shop%2Forder/a');
    expect([await entity('a').ask.count(), await other.ask.count()]).toEqual([1, 1]);
  });

  scenarioOn('left', 'a passivation that makes no sense', async ({ system }) => {
    const senseless = [true, null, 5, { idel: 1 }, { idle: -1 }, { idle: '1s' }, { maxLive: 0 }, { maxLive: 1.5 }];
    for (const passivation of senseless) {
      const type = Object.assign(class Order extends Actor {}, { passivation });
      expect(() => system.entity(type, 'a'), JSON.stringify(passivation)).toThrow('Order.passivation');
    }
  });

  scenarioOn('pinned', 'a pinned dispatcher', async ({ entity }) => {
    expect(thrownBy(() => entity('a')).code).toBe('PLACEMENT');
  });
});
