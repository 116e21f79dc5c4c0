import { Rejection } from 'corecast';
import { describe, expect } from 'vitest';
import { stageOf } from '../fixtures/invariant-checker.js';
import { outcomeOf, raise, scenario, scenarioOn, states } from './fixtures/simulated-entities.js';

describe('a failure', () => {
  scenario('ends the activation, and is reported once', async ({ system, entity, news, logs }) => {
    const failures = [];
    system.events.subscribe('failure', ({ actor, method }) => failures.push([actor, method]));
    await expect(entity('a').ask.fail()).rejects.toThrow('boom');
    expect(await news()).toEqual(['a starts', 'a stops']);
    expect(failures).toEqual([[entity('a'), 'fail']]);
    expect(logs).toEqual(['error /user/entities/Resident/a failed in fail(): boom']);
  });

  scenario('costs only the failing message', async ({ entity, news, dead }) => {
    const { tell } = entity('a');
    tell.fail();
    tell.fail();
    tell.say(1);
    tell.say(2);
    expect(await news()).toEqual(['a starts', 'a stops', 'a starts', 'a stops', 'a starts', 'a 1', 'a 2']);
    expect(dead).toEqual([]);
  });

  scenario('is not what a Rejection is', async ({ entity, run }) => {
    await entity('a').ask.count();
    await expect(run(entity('a'), () => Promise.reject(new Rejection('no')))).rejects.toThrow('no');
    expect(await entity('a').ask.count()).toBe(2);
  });

  scenario('to start refuses what was queued, and the next message tries again', async (town) => {
    const { system, entity, hooks, passed, open, news, dead } = town;
    hooks.preStart = () => passed('start').then(() => raise('no database'));
    const outcomes = [entity('a').ask.say(1), entity('a').ask.say(2), system.ready(entity('a'))].map(outcomeOf);
    await news();
    await open('start');
    expect(states(outcomes)).toEqual(['ACTOR_STOPPED', 'ACTOR_STOPPED', 'ACTOR_INIT']);
    expect(outcomes[0].error.cause.cause.message).toBe('no database');
    expect(dead).toEqual(['1 stopped', '2 stopped']);
    hooks.preStart = undefined;
    expect(await entity('a').ask.say(3)).toBe(3);
  });

  scenario('of a timer makes no dead letter of a stashed message', async ({ kit, entity, run, news }) => {
    await run(entity('a'), (it) => {
      it.become({ say: 'stash' });
      it.ctx.timers.every('tick', 10).fail();
    });
    entity('a').tell.say(1);
    await kit.advance(10);
    expect(await news()).toEqual(['a starts', 'a stops', 'a starts', 'a 1']);
  });
});

describe('an entity does not start for ever if, before it handles a message, it', () => {
  const stashing = (end) => (it, passed) => {
    it.become({ say: 'stash' });
    it.ctx.pipe(passed('loaded'), () => end(it));
  };
  const cases = {
    'stops in preStart': (it) => it.quit(),
    'stashes all and then fails': stashing((it) => it.fail()),
    'stashes all and then stops': stashing((it) => it.quit()),
  };
  for (const [title, preStart] of Object.entries(cases)) {
    scenario(title, async ({ entity, hooks, passed, open, story }) => {
      // Only a few times, so that a mistake fails the test and does not hang it.
      hooks.preStart = (it) => (story.length < 10 ? preStart(it, passed) : undefined);
      const ask = outcomeOf(entity('a').ask.say(1));
      await open();
      await open('loaded');
      expect(story).toEqual(['a starts', 'a stops']);
      expect(ask.code).toBe('ACTOR_STOPPED');
    });
  }
});

describe('children', () => {
  const spawnChild = ({ Resident, entity, run }) =>
    run(entity('a'), (it) => it.ctx.spawn(Resident, { name: 'child', args: ['child'], dispatcher: 'right' }));

  scenario('stop before their entity, and free their names for the next activation', async (town) => {
    const first = await spawnChild(town);
    town.entity('a').tell.quit();
    const second = await spawnChild(town);
    expect((await town.news()).slice(2)).toEqual(['child stops', 'a stops', 'a starts', 'child starts']);
    expect(second.path).toBe('/user/entities/Resident/a/child');
    await expect(first.ask.id()).rejects.toMatchObject({ code: 'ACTOR_STOPPED' });
  });

  scenario('are supervised by it', async (town) => {
    const child = await spawnChild(town);
    child.tell.fail();
    expect((await town.news()).slice(2)).toEqual(['child stops', 'child starts']);
  });

  scenario('do not wait for an entity that waits for them', async (town) => {
    await spawnChild(town);
    let refusal;
    town.hooks.postStop = async (it, id) => {
      if (id !== 'child') return;
      refusal = await it.ctx
        .entity(town.Resident, 'a')
        .ask.id()
        .catch(({ code }) => code);
    };
    await town.system.stop(town.entity('a'));
    expect(refusal).toBe('ACTOR_STOPPED');
  });

  scenario('do not wake it with their last words', async (town) => {
    await spawnChild(town);
    const recipients = [];
    town.system.events.subscribe('deadLetter', ({ recipient }) => recipients.push(recipient));
    town.hooks.postStop = (it, id) => id === 'child' && it.ctx.parent.tell.say('goodbye');
    await town.system.stop(town.entity('a'));
    expect((await town.news()).slice(2)).toEqual(['child stops', 'a stops']);
    expect(recipients).toEqual([town.entity('a')]);
  });

  scenario('have their queued messages handed on like any other', async (town) => {
    const { kit, system, hooks, run, busy, open, news } = town;
    const parent = await run(await spawnChild(town), (it) => it.ctx.parent);
    const ref = await busy('a');
    const ask = outcomeOf(parent.with({ timeout: 100 }).ask.count());
    parent.tell.say(1);
    hooks.preStart = (it) => it.become({ count: 'stash' });
    void system.stop(ref);
    await news();
    await open('busy');
    expect(await news()).toEqual(['child stops', 'a stops', 'a starts', 'a 1']);
    await kit.advance(10_100);
    expect(ask.code).toBe('ASK_TIMEOUT');
    expect(await news()).toEqual(['a stops']);
  });

  scenarioOn('left', 'of a lost entity stop before it starts again', async (town) => {
    const { kit, entity, hooks, passed, open, news } = town;
    await spawnChild(town);
    hooks.postStop = () => passed('postStop');
    await kit.killThreadOf(entity('a'));
    entity('a').tell.say(1);
    entity('a').tell.say(2);
    expect((await news()).slice(2)).toEqual(['child stops']);
    await open('postStop');
    expect(await news()).toEqual(['a starts', 'a 1', 'a 2']);
  });
});

describe('a lost thread', () => {
  scenarioOn('left', 'rejects the asks, and the next message starts the entity again', async ({ kit, busy, news }) => {
    const ref = await busy('a');
    const ask = outcomeOf(ref.ask.count());
    await kit.killThreadOf(ref);
    expect(ask.code).toBe('THREAD_LOST');
    expect(await news()).toEqual(['a starts']);
    expect(await ref.ask.count()).toBe(1);
  });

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

scenario("the kit's restart replaces the instance of a live entity", async ({ kit, entity, news }) => {
  await entity('a').ask.count();
  await kit.restart(entity('a'));
  expect(await news()).toEqual(['a starts', 'a stops', 'a starts']);
  await kit.advance(10_000);
  expect(await news()).toEqual(['a stops']);
  await expect(kit.restart(entity('a'))).rejects.toThrow('cannot be restarted');
});

describe('a shutdown', () => {
  scenario('handles what was told just before it, and stops every entity', async ({ system, entity, story, logs }) => {
    entity('a').tell.quit();
    entity('a').tell.say(1);
    await system.terminate();
    expect(story).toEqual(['a starts', 'a stops', 'a starts', 'a 1', 'a stops']);
    expect(logs).toEqual([]);
  });

  scenario('starts no entity again', async ({ system, Resident, entity, hooks, story, dead }) => {
    hooks.postStop = (it) => {
      it.ctx.self.tell.say('self');
      it.ctx.entity(Resident, 'b').tell.say('other');
    };
    await entity('a').ask.id();
    await system.terminate();
    expect(story).toEqual(['a starts', 'a stops']);
    expect(dead.sort()).toEqual(['other stopped', 'self stopped']);
  });

  scenarioOn('left', 'never puts a dead letter down to the wrong entity', async (town) => {
    const letters = [];
    town.system.events.subscribe('deadLetter', ({ recipient, args }) => letters.push([recipient.path, ...args]));
    // Paths that end alike share a place in a link's table of paths.
    const refs = ['a-100', 'b-100'].map(town.entity);
    await town.system.ready(refs[0]);
    const { table } = stageOf(refs[0]);
    const free = table.free.bind(table);
    // The thread has ended by now, and nobody has been told.
    table.free = (...args) => {
      for (const ref of refs) ref.tell.say(ref.path);
      free(...args);
    };
    await town.system.terminate();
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
