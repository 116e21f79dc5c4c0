import { Rejection } from 'corecast';
import { describe, expect } from 'vitest';
import { outcomeOf, raise, states } from '../fixtures/helpers.js';
import { runtimeOf } from '../fixtures/internals.js';
import { scenario, scenarioOn } from './fixtures/simulated-entities.js';

describe('a failure', () => {
  scenario('ends the activation, and is reported once', async ({ system, entity, takeHistory, logs }) => {
    const failures = [];
    system.events.subscribe('failure', ({ actor, method }) => failures.push([actor, method]));
    await expect(entity('a').ask.fail()).rejects.toThrow('boom');
    expect(await takeHistory()).toEqual(['a starts', 'a stops']);
    expect(failures).toEqual([[entity('a'), 'fail']]);
    expect(logs).toEqual(['error /user/entities/TestEntity/a failed in fail(): boom']);
  });

  scenario('costs only the failing message', async ({ entity, takeHistory, dead }) => {
    const { tell } = entity('a');
    tell.fail();
    tell.fail();
    tell.say(1);
    tell.say(2);
    expect(await takeHistory()).toEqual(['a starts', 'a stops', 'a starts', 'a stops', 'a starts', 'a 1', 'a 2']);
    expect(dead).toEqual([]);
  });

  scenario('is not what a Rejection is', async ({ entity, run }) => {
    await entity('a').ask.count();
    await expect(run(entity('a'), () => Promise.reject(new Rejection('no')))).rejects.toThrow('no');
    expect(await entity('a').ask.count()).toBe(2);
  });

  scenario('to start refuses what was queued, and the next message tries again', async (sim) => {
    const { system, entity, hooks, whenOpen, open, takeHistory, dead } = sim;
    hooks.preStart = () => whenOpen('start').then(() => raise('no database'));
    const outcomes = [entity('a').ask.say(1), entity('a').ask.say(2), system.ready(entity('a'))].map(outcomeOf);
    await takeHistory();
    await open('start');
    expect(states(outcomes)).toEqual(['ACTOR_STOPPED', 'ACTOR_STOPPED', 'ACTOR_INIT']);
    expect(outcomes[0].error.cause.cause.message).toBe('no database');
    expect(dead).toEqual(['1 stopped', '2 stopped']);
    hooks.preStart = undefined;
    expect(await entity('a').ask.say(3)).toBe(3);
  });

  scenario('of a timer makes no dead letter of a stashed message', async ({ kit, entity, run, takeHistory }) => {
    await run(entity('a'), (instance) => {
      instance.become({ say: 'stash' });
      instance.ctx.timers.every('tick', 10).fail();
    });
    entity('a').tell.say(1);
    await kit.advance(10);
    expect(await takeHistory()).toEqual(['a starts', 'a stops', 'a starts', 'a 1']);
  });
});

describe('an entity does not start for ever if, before it handles a message, it', () => {
  const stashing = (end) => (instance, whenOpen) => {
    instance.become({ say: 'stash' });
    instance.ctx.pipe(whenOpen('loaded'), () => end(instance));
  };
  const cases = {
    'stops in preStart': (instance) => instance.quit(),
    'stashes all and then fails': stashing((instance) => instance.fail()),
    'stashes all and then stops': stashing((instance) => instance.quit()),
  };
  for (const [title, preStart] of Object.entries(cases)) {
    scenario(title, async ({ entity, hooks, whenOpen, open, history }) => {
      // It repeats only a few times, so that a mistake fails the test and does not hang it.
      hooks.preStart = (instance) => (history.length < 10 ? preStart(instance, whenOpen) : undefined);
      const ask = outcomeOf(entity('a').ask.say(1));
      await open();
      await open('loaded');
      expect(history).toEqual(['a starts', 'a stops']);
      expect(ask.code).toBe('ACTOR_STOPPED');
    });
  }
});

describe('children', () => {
  const spawnChild = ({ TestEntity, entity, run }) =>
    run(entity('a'), (instance) =>
      instance.ctx.spawn(TestEntity, { name: 'child', args: ['child'], dispatcher: 'right' }),
    );

  scenario('stop before their entity, and free their names for the next activation', async (sim) => {
    const first = await spawnChild(sim);
    sim.entity('a').tell.quit();
    const second = await spawnChild(sim);
    expect((await sim.takeHistory()).slice(2)).toEqual(['child stops', 'a stops', 'a starts', 'child starts']);
    expect(second.path).toBe('/user/entities/TestEntity/a/child');
    await expect(first.ask.id()).rejects.toMatchObject({ code: 'ACTOR_STOPPED' });
  });

  scenario('are supervised by it', async (sim) => {
    const child = await spawnChild(sim);
    child.tell.fail();
    expect((await sim.takeHistory()).slice(2)).toEqual(['child stops', 'child starts']);
  });

  scenario('do not wait for an entity that waits for them', async (sim) => {
    await spawnChild(sim);
    let refusal;
    sim.hooks.postStop = async (instance, id) => {
      if (id !== 'child') return;
      refusal = await instance.ctx
        .entity(sim.TestEntity, 'a')
        .ask.id()
        .catch(({ code }) => code);
    };
    await sim.system.stop(sim.entity('a'));
    expect(refusal).toBe('ACTOR_STOPPED');
  });

  scenario('do not wake it with a message from their postStop', async (sim) => {
    await spawnChild(sim);
    const recipients = [];
    sim.system.events.subscribe('deadLetter', ({ recipient }) => recipients.push(recipient));
    sim.hooks.postStop = (instance, id) => id === 'child' && instance.ctx.parent.tell.say('goodbye');
    await sim.system.stop(sim.entity('a'));
    expect((await sim.takeHistory()).slice(2)).toEqual(['child stops', 'a stops']);
    expect(recipients).toEqual([sim.entity('a')]);
  });

  scenario('have their queued messages passed to the next activation like any other', async (sim) => {
    const { kit, system, hooks, run, busy, open, takeHistory } = sim;
    const parent = await run(await spawnChild(sim), (instance) => instance.ctx.parent);
    const ref = await busy('a');
    const ask = outcomeOf(parent.with({ timeout: 100 }).ask.count());
    parent.tell.say(1);
    hooks.preStart = (instance) => instance.become({ count: 'stash' });
    void system.stop(ref);
    await takeHistory();
    await open('busy');
    expect(await takeHistory()).toEqual(['child stops', 'a stops', 'a starts', 'a 1']);
    await kit.advance(10_100);
    expect(ask.code).toBe('ASK_TIMEOUT');
    expect(await takeHistory()).toEqual(['a stops']);
  });

  scenarioOn('left', 'of a lost entity stop before it starts again', async (sim) => {
    const { kit, entity, hooks, whenOpen, open, takeHistory } = sim;
    await spawnChild(sim);
    hooks.postStop = () => whenOpen('postStop');
    await kit.killThreadOf(entity('a'));
    entity('a').tell.say(1);
    entity('a').tell.say(2);
    expect((await takeHistory()).slice(2)).toEqual(['child stops']);
    await open('postStop');
    expect(await takeHistory()).toEqual(['a starts', 'a 1', 'a 2']);
  });
});

describe('a lost thread', () => {
  scenarioOn(
    'left',
    'rejects the asks, and the next message starts the entity again',
    async ({ kit, busy, takeHistory }) => {
      const ref = await busy('a');
      const ask = outcomeOf(ref.ask.count());
      await kit.killThreadOf(ref);
      expect(ask.code).toBe('THREAD_LOST');
      expect(await takeHistory()).toEqual(['a starts']);
      expect(await ref.ask.count()).toBe(1);
    },
  );

  scenarioOn('left', 'ends a stop that waited on it', async ({ kit, system, busy }) => {
    const ref = await busy('a');
    const stopped = outcomeOf(system.stop(ref));
    await kit.killThreadOf(ref);
    expect(stopped.state).toBe('resolved');
  });

  scenarioOn('left', 'that keeps dying has messages wait for its replacement', async ({ kit, entity }) => {
    for (const _ of [1, 2]) {
      await entity('a').ask.id();
      await kit.killThreadOf(entity('a'));
    }
    const ask = outcomeOf(entity('a').ask.count());
    await kit.advance(1000);
    expect(ask.value).toBe(1);
  });
});

scenario("the kit's restart replaces the instance of a live entity", async ({ kit, entity, takeHistory }) => {
  await entity('a').ask.count();
  await kit.restart(entity('a'));
  expect(await takeHistory()).toEqual(['a starts', 'a stops', 'a starts']);
  await kit.advance(10_000);
  expect(await takeHistory()).toEqual(['a stops']);
  await expect(kit.restart(entity('a'))).rejects.toThrow('cannot be restarted');
});

describe('a shutdown', () => {
  scenario(
    'handles what was told just before it, and stops every entity',
    async ({ system, entity, history, logs }) => {
      entity('a').tell.quit();
      entity('a').tell.say(1);
      await system.terminate();
      expect(history).toEqual(['a starts', 'a stops', 'a starts', 'a 1', 'a stops']);
      expect(logs).toEqual([]);
    },
  );

  scenario('starts no entity again', async ({ system, TestEntity, entity, hooks, history, dead }) => {
    hooks.postStop = (instance) => {
      instance.ctx.self.tell.say('self');
      instance.ctx.entity(TestEntity, 'b').tell.say('other');
    };
    await entity('a').ask.id();
    await system.terminate();
    expect(history).toEqual(['a starts', 'a stops']);
    expect(dead.sort()).toEqual(['other stopped', 'self stopped']);
  });

  scenarioOn('left', 'never attributes a dead letter to the wrong entity', async (sim) => {
    const letters = [];
    sim.system.events.subscribe('deadLetter', ({ recipient, args }) => letters.push([recipient.path, ...args]));
    // Paths that end alike share a place in a link's table of paths.
    const refs = ['a-100', 'b-100'].map(sim.entity);
    await sim.system.ready(refs[0]);
    const { table } = runtimeOf(refs[0]);
    const free = table.free.bind(table);
    // The thread has ended by now, and nobody has been told.
    table.free = (...args) => {
      for (const ref of refs) ref.tell.say(ref.path);
      free(...args);
    };
    await sim.system.terminate();
    expect(letters).toEqual([
      ['/deadLetters', refs[0].path],
      [refs[1].path, refs[1].path],
    ]);
  });

  scenario('leaves refs that refuse, also those made later', async ({ system, entity }) => {
    await system.terminate();
    await expect(entity('a').ask.id()).rejects.toMatchObject({ code: 'ACTOR_STOPPED' });
    await system.stop(entity('a'));
  });
});
