import { Actor } from 'corecast';
import { describe, expect } from 'vitest';
import { range } from '../fixtures/helpers.js';
import { thrownBy } from '../fixtures/system.js';
import { ODD_IDS, randomIds } from './fixtures/ids.js';
import { scenario, scenarioOn } from './fixtures/simulated-entities.js';

describe('an entity', () => {
  scenario('is built by its first message, once, with its id', async ({ entity, takeHistory }) => {
    const ref = entity('a');
    expect(await takeHistory()).toEqual([]);
    expect(await Promise.all([ref.ask.count(), entity('a').ask.count(), entity('b').ask.count()])).toEqual([1, 2, 1]);
    expect((await takeHistory()).sort()).toEqual(['a starts', 'b starts']);
    expect(ref.path).toBe('/user/entities/TestEntity/a');
  });

  scenario('has its own ref among more ids than a thread keeps refs for', async ({ entity }) => {
    const ids = [...range(2000), ...range(2000)].map(String);
    expect(ids.map((id) => entity(id).path)).toEqual(ids.map((id) => `/user/entities/TestEntity/${id}`));
  });

  scenario('is started by ready', async ({ system, entity, history }) => {
    await system.ready(entity('a'));
    expect(history).toEqual(['a starts']);
  });

  scenario('has one ref, which outlasts each activation', async ({ system, entity, run }) => {
    const own = await run(entity('a'), (instance) => instance.ctx.self);
    expect(own).toEqual(entity('a'));
    expect(own.id).not.toBe(entity('b').id);
    await system.stop(own);
    expect(await run(entity('b'), (_, { ref }) => ref.ask.count(), { ref: own })).toBe(1);
  });

  scenario('is refused at once when it asks itself', async ({ TestEntity, entity, run }) => {
    const asksItself = run(entity('a'), (instance) => instance.ctx.entity(TestEntity, 'a').ask.id());
    await expect(asksItself).rejects.toMatchObject({ code: 'SELF_ASK' });
  });

  scenario('never ends for a watcher', async ({ system, TestEntity, entity, run, takeHistory }) => {
    await entity('a').ask.id();
    await run(
      system.spawn(TestEntity, { args: ['watcher'] }),
      (instance, ref) => void instance.ctx.watch(ref),
      entity('a'),
    );
    await system.stop(entity('a'));
    expect(await takeHistory()).toEqual(['a starts', 'watcher starts', 'a stops']);
  });

  scenario('can be a member of a group, and stays one when passivated', async ({ system, entity }) => {
    const group = system.group([entity('a'), entity('b')], { router: 'round-robin' });
    await system.ready(group);
    await system.stop(entity('a'));
    expect([await group.ask.id(), await group.ask.id()].sort()).toEqual(['a', 'b']);
  });
});

describe('placement', () => {
  scenarioOn('trio', 'spreads ids over the threads, and every thread agrees', async (sim) => {
    const { system, TestEntity, entity, run, takeHistory } = sim;
    const ids = range(60).map((number) => `user-${number}`);
    const askAll = (instance) => Promise.all(ids.map((id) => instance.ctx.entity(TestEntity, id).ask.thread()));
    const senders = ['left', 'right', 'trio'].map((dispatcher) => system.spawn(TestEntity, { dispatcher }));
    const answers = await Promise.all(senders.map((sender) => run(sender, askAll)));
    const threads = await Promise.all(ids.map((id) => entity(id).ask.thread()));
    expect(answers).toEqual([threads, threads, threads]);
    expect((await takeHistory()).filter((line) => line.startsWith('user'))).toHaveLength(ids.length);
    const shares = [...new Set(threads)].map((thread) => threads.filter((each) => each === thread).length);
    expect(shares.map((share) => share >= 10)).toEqual([true, true, true]);
  });

  const threadOf = ({ system, TestEntity }, dispatcher) => system.spawn(TestEntity, { dispatcher }).ask.thread();

  scenarioOn(
    'left',
    'follows the most specific deployment',
    async (sim) => {
      class Other extends sim.TestEntity {}
      class Third extends sim.TestEntity {}
      expect(await sim.entity('a').ask.thread()).toBe(await threadOf(sim, 'left'));
      expect(await sim.system.entity(Other, 'a').ask.thread()).toBe(await threadOf(sim, 'main'));
      expect(await sim.system.entity(Third, 'a').ask.thread()).toBe(await threadOf(sim, 'right'));
    },
    'corecast.actor.deployment { "/entities/**".dispatcher = right, "/entities/Other/*".dispatcher = main }',
  );

  scenarioOn(
    'calling',
    'is on the main thread under a calling-thread dispatcher',
    async (sim) => {
      const sender = sim.system.spawn(sim.TestEntity, { dispatcher: 'left' });
      const thread = await sim.run(sender, (instance) => instance.ctx.entity(sim.TestEntity, 'a').ask.thread());
      expect(thread).toBe(await threadOf(sim, 'main'));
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
    expect(refs.filter(({ path }) => !/^\/user\/entities\/TestEntity\/[!-.0-~]+$/.test(path))).toEqual([]);
  };

  scenarioOn('trio', 'odd ones', (sim) => check(sim, ODD_IDS));
  scenarioOn('trio', 'random ones', (sim) => check(sim, randomIds(sim.kit.seed, 200)));
});

describe('resolve', () => {
  scenario('finds an entity without starting it', async ({ system, entity, takeHistory }) => {
    const { path } = entity('a/b');
    expect(await system.resolve(path)).toEqual(entity('a/b'));
    expect(await system.resolve(`${path}/child`)).toBeUndefined();
    expect(await takeHistory()).toEqual([]);
  });

  scenario('finds an entity and its children from anywhere', async ({ system, TestEntity, entity, run }) => {
    const child = await run(entity('a'), (instance) =>
      instance.ctx.spawn(TestEntity, { name: 'child', dispatcher: 'right' }),
    );
    const from = (ref, path) => run(ref, (instance) => instance.ctx.resolve(path));
    expect(await system.resolve(child.path)).toEqual(child);
    expect(await from(entity('a'), 'child')).toEqual(child);
    expect(await from(entity('b'), '../a/child')).toEqual(child);
    expect(await from(entity('a'), '.')).toEqual(entity('a'));
    expect(await from(child, '..')).toEqual(entity('a'));
  });

  scenario('finds nothing at a path that no entity has', async ({ system, entity }) => {
    entity('a');
    for (const rest of [
      'Stranger/a',
      'TestEntity',
      'TestEntity/%61',
      'TestEntity/%zz',
      `TestEntity/${'x'.repeat(65_537)}`,
    ]) {
      expect(await system.resolve(`/user/entities/${rest}`), rest.slice(0, 20)).toBeUndefined();
    }
  });

  scenario(
    "finds the entities among a group's configured paths",
    async ({ system, entity }) => {
      entity('a');
      expect(await system.group([], { name: 'both' }).ask.id()).toBe('a');
    },
    'corecast.actor.deployment./both { router = round-robin, routees.paths = ["/user/entities/TestEntity/a"] }',
  );
});

describe('entity refuses', () => {
  scenarioOn('left', 'an id that is no string, or is too long', async ({ entity }) => {
    expect(() => entity(7)).toThrow(new TypeError('An id of TestEntity must be a string, not number'));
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

  scenarioOn('left', 'a second class with the same type', async ({ system, TestEntity, entity, run }) => {
    const named = (typeName) => Object.assign(class Other extends TestEntity {}, { typeName });
    await run(system.spawn(TestEntity, { dispatcher: 'right' }), (instance) => instance.ctx.entity(TestEntity, 'a'));
    expect(thrownBy(() => system.entity(named('TestEntity'), 'a')).code).toBe('DUPLICATE_NAME');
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
