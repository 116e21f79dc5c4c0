import { ActorInitError, actorAt, allForOne, oneForOne, Rejection } from 'corecast';
import { describe, expect } from 'vitest';
import { outcomeOf, raise } from '../fixtures/helpers.js';
import { restartOf, scenario } from './fixtures/simulated-tree.js';

const always = (directive) => oneForOne({ decide: () => directive });

describe('a failure', () => {
  scenario('suspends the actor and its descendants, and no sibling, until it is decided', async (sim) => {
    const { spawn, run, fail, gate, takeHistory, kit } = sim;
    const top = await spawn(undefined, 'top', { strategy: always('resume') });
    const parent = await spawn(top, 'parent', { strategy: always('escalate') });
    const [actor, sibling] = [await spawn(parent, 'actor'), await spawn(parent, 'sibling')];
    const child = await spawn(actor, 'child');
    const grandchild = await spawn(child, 'grandchild');
    const busy = gate();
    void run(parent, () => busy);
    await kit.settle();
    takeHistory();
    await fail(actor);
    for (const ref of [actor, sibling, child, grandchild]) ref.tell.say('works');
    await kit.settle();
    expect(takeHistory()).toEqual(['sibling works']);
    await busy.open();
    expect(takeHistory().sort()).toEqual(['actor works', 'child works', 'grandchild works']);
  });

  scenario('that is escalated fails each ancestor with the same error, and is reported once', async (sim) => {
    const { spawn, run, logs, failures, kit } = sim;
    const seen = [];
    const noting = (directive) => oneForOne({ decide: (error, child) => seen.push([child.path, error]) && directive });
    const top = await spawn(undefined, 'top', { strategy: noting('resume') });
    const leaf = await spawn(await spawn(top, 'middle', { strategy: noting('escalate') }), 'leaf');
    await leaf.ask.count();
    const error = Object.assign(new RangeError('boom'), { code: 'E_BOOM' });
    await expect(run(leaf, () => Promise.reject(error))).rejects.toEqual(error);
    expect(await leaf.ask.count()).toBe(2);
    await kit.settle();
    expect(seen).toEqual([
      ['/user/top/middle/leaf', error],
      ['/user/top/middle', error],
    ]);
    expect(failures).toMatchObject([{ actor: leaf, method: 'run', error }]);
    expect(logs).toEqual(['error /user/top/middle/leaf failed in run(): boom']);
  });

  scenario('that is escalated by two children is resumed for both', async ({ spawn }) => {
    const top = await spawn(undefined, 'top', { strategy: always('resume') });
    const parent = await spawn(top, 'parent', { strategy: always('escalate') });
    const children = [await spawn(parent, 'a'), await spawn(parent, 'b')];
    for (const child of children) child.tell.fail('boom');
    expect(await Promise.all(children.map((child) => child.ask.count()))).toEqual([1, 1]);
  });

  scenario('that stops the actor is the cause of later rejections', async ({ spawn, fail }) => {
    const child = await spawn(await spawn(undefined, 'parent', { strategy: always('stop') }), 'child');
    await fail(child);
    await expect(child.ask.count()).rejects.toMatchObject({ code: 'ACTOR_STOPPED', cause: { message: 'boom' } });
  });

  for (const thrown of [undefined, null, 'text']) {
    scenario(`may be a thrown ${thrown}`, async ({ spawn, run, takeHistory, failures, kit }) => {
      const actor = await spawn(undefined, 'actor');
      takeHistory();
      await expect(run(actor, () => Promise.reject(thrown))).rejects.toBe(thrown);
      await kit.settle();
      expect([takeHistory(), failures.map(({ error }) => error)]).toEqual([restartOf('actor'), [thrown]]);
    });
  }

  scenario('is never a Rejection', async ({ spawn, run, failures }) => {
    const actor = await spawn(await spawn(undefined, 'parent', { strategy: always('stop') }), 'actor');
    await expect(run(actor, () => Promise.reject(new Rejection('no')))).rejects.toThrow(Rejection);
    expect([await actor.ask.count(), failures]).toEqual([1, []]);
  });

  scenario(
    'of two siblings at once under allForOne restarts each once',
    async ({ spawn, run, takeHistory, gate, kit }) => {
      const parent = await spawn(undefined, 'parent', { strategy: allForOne() });
      const [children, pause] = [[await spawn(parent, 'a'), await spawn(parent, 'b')], gate()];
      for (const child of children) outcomeOf(run(child, () => pause.then(() => raise('boom'))));
      await kit.settle();
      takeHistory();
      await pause.open();
      expect(takeHistory().sort()).toEqual([...restartOf('a'), ...restartOf('b')].sort());
    },
  );
});

describe("a sibling's thread has yet to load the error's class, and a later message still comes behind", () => {
  class CustomError extends Error {
    static module = import.meta.url;
  }

  for (const [directive, expected] of [
    ['restart', 1],
    ['stop', 'ACTOR_STOPPED'],
  ]) {
    scenario(`the ${directive}`, async ({ spawn, run }) => {
      const parent = await spawn(undefined, 'parent', { strategy: allForOne({ decide: () => directive }) });
      await spawn(parent, 'a');
      await (await spawn(parent, 'b')).ask.count();
      const answer = run(parent, async ({ ctx }) => {
        const [a, b] = ctx.children;
        await Promise.allSettled([run(a, () => Promise.reject(new CustomError())), a.ask.count()]);
        return b.ask.count().catch((error) => error.code);
      });
      expect(await answer).toBe(expected);
    });
  }
});

describe('a parent whose handler awaits', () => {
  scenario('decides all the same', async ({ spawn, run, fail, gate, kit }) => {
    const [parent, busy] = [await spawn(undefined, 'parent'), gate()];
    const child = await spawn(parent, 'child');
    void run(parent, () => busy);
    await kit.settle();
    await fail(child);
    expect(await child.ask.count()).toBe(1);
  });

  scenario(
    "learns of a child's end, and runs onTerminated only afterwards",
    async ({ spawn, run, takeHistory, kit }) => {
      const parent = await spawn(undefined, 'parent');
      await spawn(parent, 'child');
      takeHistory();
      await run(parent, async (instance) => {
        await instance.ctx.stop(instance.ctx.watch(instance.ctx.children[0]));
        instance.say(`has ${instance.ctx.children.length} children`);
      });
      await kit.settle();
      expect(takeHistory()).toEqual(['child postStop', 'parent has 0 children', 'parent told of child']);
    },
  );

  scenario(
    'escalates once the handler settles, ahead of its mailbox',
    async ({ spawn, run, fail, gate, takeHistory, kit }) => {
      const [parent, busy] = [await spawn(undefined, 'parent', { strategy: always('escalate') }), gate()];
      const child = await spawn(parent, 'child');
      const answer = run(parent, () => busy.then(() => 'done'));
      parent.tell.say('queued');
      await kit.settle();
      takeHistory();
      await fail(child);
      expect(takeHistory()).toEqual([]);
      await busy.open();
      expect(await answer).toBe('done');
      expect(takeHistory()).toEqual([...restartOf('parent').toSpliced(1, 0, 'child postStop'), 'parent queued']);
    },
  );

  scenario('a retry to a child whose failure it escalates times out, and then fails', async (sim) => {
    const { spawn, run, takeHistory, kit } = sim;
    const parent = await spawn(undefined, 'parent', { strategy: always('escalate') });
    await spawn(parent, 'child');
    const retry = ({ ctx: { children } }) =>
      children[0].ask.fail('boom').catch(() => children[0].with({ timeout: 100 }).ask.count());
    const answer = outcomeOf(run(parent, retry));
    await kit.advance(100);
    expect(answer.code).toBe('ASK_TIMEOUT');
    expect(takeHistory().filter((line) => line === 'parent postRestart')).toHaveLength(1);
  });

  scenario('in preStart decides too', async ({ system, spawnFrom }) => {
    const preStart = ({ ctx }) => {
      const child = spawnFrom(ctx, 'child');
      child.tell.fail('boom');
      return child.ask.count();
    };
    await expect(system.ready(spawnFrom(system, 'parent', { preStart }))).resolves.toBeUndefined();
  });

  scenario('the start of a child whose failure it escalates is not left waiting', async ({ spawn, run, spawnFrom }) => {
    const parent = await spawn(undefined, 'parent', { strategy: always('escalate') });
    const start = run(parent, ({ ctx }) => ctx.ready(spawnFrom(ctx, 'child', { preStart: () => raise('no') })));
    await expect(start).rejects.toThrow(ActorInitError);
  });
});

describe('a parent fails itself', () => {
  for (const [title, strategy, message] of [
    ['if decide throws', oneForOne({ decide: () => raise('undecided') }), /undecided/],
    ['if decide returns no directive', always('retry'), /decide must return one of .* not retry/],
    ['if its strategy is not one', { decide: () => 'resume' }, /must be made by oneForOne/],
  ]) {
    scenario(title, async ({ spawn, fail, takeHistory, failures }) => {
      const parent = await spawn(undefined, 'parent', { strategy });
      await fail(await spawn(parent, 'child'));
      expect(failures.find(({ method }) => method === 'decide').error.message).toMatch(message);
      expect(takeHistory().slice(-6)).toEqual(restartOf('parent').toSpliced(1, 0, 'child postStop'));
    });
  }

  scenario('if decide is async, and its rejection does not float', async ({ spawn, fail, failures }) => {
    const strategy = oneForOne({ decide: async () => raise('undecided') });
    await fail(await spawn(await spawn(undefined, 'parent', { strategy }), 'child'));
    expect(failures.find(({ method }) => method === 'decide').error.message).toMatch(/cannot be async/);
  });
});

describe('a failure to start', () => {
  for (const [where, script] of [
    ['the constructor', { construct: () => raise('no') }],
    ['preStart', { preStart: () => raise('no') }],
    ['preStart, after an await', { preStart: async () => raise(await 'no') }],
  ]) {
    scenario(`in ${where} stops the actor without postStop, and is reported once`, async (sim) => {
      const { spawn, takeHistory, logs, failures } = sim;
      const child = await spawn(await spawn(undefined, 'parent'), 'child', script);
      expect(takeHistory().filter((line) => /child (new|postStop)/.test(line))).toEqual(['child new']);
      expect(logs).toEqual(['error /user/parent/child could not start: no']);
      expect(failures).toMatchObject([{ actor: child, error: { code: 'ACTOR_INIT', cause: { message: 'no' } } }]);
      await expect(child.ask.count()).rejects.toMatchObject({ code: 'ACTOR_STOPPED', cause: { code: 'ACTOR_INIT' } });
    });
  }

  scenario('in loading the class stops the actor', async ({ system, failures, kit }) => {
    const actor = system.spawn(actorAt(new URL('./absent.js', import.meta.url).href, 'Absent'));
    await expect(system.ready(actor)).rejects.toThrow(ActorInitError);
    await kit.probe().expectTerminated(actor);
    expect(failures).toMatchObject([{ error: { cause: { message: expect.stringContaining('absent.js') } } }]);
  });

  scenario('stops the children that were already spawned', async ({ spawn, spawnFrom, takeHistory }) => {
    await spawn(undefined, 'parent', { preStart: ({ ctx }) => spawnFrom(ctx, 'child') && raise('no') });
    expect(takeHistory().at(-1)).toBe('child postStop');
  });

  for (const directive of ['restart', 'resume']) {
    scenario(`is tried again on ${directive}, with the mailbox kept`, async ({ spawn, run, spawnFrom }) => {
      let attempts = 0;
      const parent = await spawn(undefined, 'parent', { strategy: always(directive) });
      const script = { preStart: () => ++attempts < 3 && raise('not yet') };
      expect([await run(parent, ({ ctx }) => spawnFrom(ctx, 'child', script).ask.count()), attempts]).toEqual([1, 3]);
    });
  }
});

scenario('the default goes by the error, so an ActorInitError that a handler lets through stops it', async (sim) => {
  const { spawn, run, spawnFrom, kit } = sim;
  const parent = await spawn(undefined, 'parent');
  const start = run(parent, ({ ctx }) => ctx.ready(spawnFrom(ctx, 'child', { preStart: () => raise('no') })));
  await expect(start).rejects.toThrow(ActorInitError);
  expect(await kit.probe().expectTerminated(parent)).toBeInstanceOf(ActorInitError);
});
