import { describe, expect } from 'vitest';
import { outcomeOf, raise } from '../fixtures/helpers.js';
import { restartOf, scenario } from './fixtures/simulated-tree.js';

const STOP_TIMEOUT_MS = 5000;
const never = () => new Promise(() => {});

describe('a stop', () => {
  scenario('goes from the leaves up, and awaits each postStop', async ({ system, spawn, gate, news, kit }) => {
    const slow = gate();
    const top = await spawn(undefined, 'top');
    await spawn(await spawn(top, 'middle'), 'leaf', { postStop: () => slow });
    news();
    const stop = outcomeOf(system.stop(top));
    await kit.settle();
    expect([news(), stop.state]).toEqual([['leaf postStop'], 'pending']);
    await slow.open();
    expect([news(), stop.state]).toEqual([['middle postStop', 'top postStop'], 'resolved']);
  });

  scenario('leaves the children at work until the current message ends', async ({ system, spawn, run, gate, kit }) => {
    const [parent, pause] = [await spawn(undefined, 'parent'), gate()];
    await spawn(parent, 'child');
    const answer = run(parent, ({ ctx }) => pause.then(() => ctx.children[0].ask.count()));
    await kit.settle();
    void system.stop(parent);
    await kit.settle();
    await pause.open();
    expect(await answer).toBe(1);
  });

  scenario('of a grandparent resolves at once for the actor that asks for it', async ({ spawn, run, news, kit }) => {
    const top = await spawn(undefined, 'top');
    const leaf = await spawn(await spawn(top, 'middle'), 'leaf');
    news();
    await run(leaf, (me, ref) => me.ctx.stop(ref).then(() => me.say('goes on')), top);
    await kit.settle();
    expect(news()).toEqual(['leaf goes on', 'leaf postStop', 'middle postStop', 'top postStop']);
  });

  scenario('waits for a preStart in progress', async ({ system, spawn, gate, news, kit }) => {
    const start = gate();
    void system.stop(await spawn(undefined, 'actor', { preStart: () => start }));
    await kit.settle();
    expect(news()).toEqual(['actor new', 'actor preStart']);
    await start.open();
    expect(news()).toEqual(['actor postStop']);
  });

  scenario('during a restart builds no new instance', async ({ system, spawn, fail, gate, news, kit }) => {
    const slow = gate();
    const actor = await spawn(undefined, 'actor', { postStop: () => slow });
    news();
    await fail(actor);
    const stop = outcomeOf(system.stop(actor));
    await kit.settle();
    await slow.open();
    expect([news(), stop.state]).toEqual([['actor preRestart', 'actor postStop'], 'resolved']);
  });

  scenario('with drain keeps its place across a restart', async ({ system, spawn, news }) => {
    const actor = await spawn(undefined, 'actor');
    news();
    actor.tell.fail('boom');
    actor.tell.say('last');
    await system.stop(actor, { drain: true });
    expect(news()).toEqual([...restartOf('actor'), 'actor last', 'actor postStop']);
  });

  scenario('rejects an ask that was detached', async ({ system, spawn, run, kit }) => {
    const actor = await spawn(undefined, 'actor');
    const answer = outcomeOf(run(actor, ({ ctx }) => ctx.detach(never())));
    await kit.settle();
    await system.stop(actor);
    await kit.settle();
    expect(answer.code).toBe('ACTOR_STOPPED');
  });

  scenario('refuses a spawn from postStop', async ({ system, spawn, cast, logs, news, kit }) => {
    await system.stop(await spawn(undefined, 'actor', { postStop: ({ ctx }) => cast(ctx, 'late') }));
    await kit.settle();
    expect(news()).not.toContain('late new');
    expect(logs).toEqual([expect.stringContaining('cannot spawn')]);
  });
});

describe('stop-timeout', () => {
  for (const hook of ['preStart', 'postStop']) {
    scenario(`drops an instance whose ${hook} hangs, and names it`, async ({ system, spawn, logs, kit }) => {
      const stop = outcomeOf(system.stop(await spawn(undefined, 'actor', { [hook]: never })));
      await kit.advance(STOP_TIMEOUT_MS - 1);
      expect(stop.state).toBe('pending');
      await kit.advance(1);
      expect(stop.state).toBe('resolved');
      expect(logs).toEqual([expect.stringMatching(/^warn \/user\/actor was dropped/)]);
    });
  }

  scenario('drops a handler in a restart: its reply is discarded and its ctx throws', async (scene) => {
    const { spawn, run, gate, news, logs, failures, kit } = scene;
    const [actor, pause] = [await spawn(undefined, 'actor'), gate()];
    let instance;
    const answer = outcomeOf(
      run(actor, (me) => {
        instance = me;
        return pause.then(() => raise('too late'));
      }),
    );
    const queued = actor.ask.count();
    news();
    await kit.restart(actor);
    await kit.advance(STOP_TIMEOUT_MS);
    expect(await queued).toBe(1);
    await pause.open();
    expect(answer.code).toBe('ACTOR_STOPPED');
    expect(() => instance.ctx).toThrow(/dropped/);
    expect(news()).toEqual(['actor new', 'actor postRestart', 'actor preStart']);
    expect([logs, failures]).toEqual([[expect.stringContaining('/user/actor was dropped: run()')], []]);
  });

  for (const hook of ['preRestart', 'postStop']) {
    scenario(`lets a restart go on past a ${hook} that hangs, without the children`, async (scene) => {
      const { spawn, fail, gate, news, kit } = scene;
      const stuck = gate();
      const parent = await spawn(undefined, 'parent', { [hook]: () => stuck });
      await spawn(parent, 'child');
      await fail(parent);
      await kit.advance(2 * STOP_TIMEOUT_MS);
      expect(await parent.ask.count()).toBe(1);
      expect(news().filter((line) => /child postStop|parent postRestart/.test(line))).toEqual([
        'child postStop',
        'parent postRestart',
      ]);
    });
  }

  scenario("is each actor's own, so a child that hangs does not cost its parent's postStop", async (scene) => {
    const { spawn, fail, news, logs, kit } = scene;
    const parent = await spawn(undefined, 'parent');
    await spawn(parent, 'child', { postStop: never });
    news();
    await fail(parent);
    await kit.advance(STOP_TIMEOUT_MS);
    expect(news()).toEqual(restartOf('parent').toSpliced(1, 0, 'child postStop'));
    expect(logs.filter((line) => line.includes('dropped'))).toEqual([expect.stringContaining('/user/parent/child')]);
  });

  scenario('stops the children of a dropped instance', async ({ system, spawn, run, news, kit }) => {
    const parent = await spawn(undefined, 'parent');
    await spawn(parent, 'child');
    outcomeOf(run(parent, never));
    await kit.settle();
    news();
    const stop = outcomeOf(system.stop(parent));
    await kit.advance(STOP_TIMEOUT_MS);
    expect([news(), stop.state]).toEqual([['child postStop'], 'resolved']);
  });
});

describe.each([
  ['throws', () => raise('oops')],
  ['rejects', async () => raise('oops')],
])('a hook that %s is logged, and', (_, trip) => {
  scenario('the stop goes on', async ({ system, spawn, news, logs, failures, kit }) => {
    const parent = await spawn(undefined, 'parent');
    await spawn(parent, 'child', { postStop: trip });
    news();
    await system.stop(parent);
    await kit.settle();
    expect(news()).toEqual(['child postStop', 'parent postStop']);
    expect([logs, failures]).toEqual([['error /user/parent/child threw in postStop(): oops'], []]);
  });

  for (const hook of ['preRestart', 'postStop']) {
    scenario(`the restart goes on after ${hook}`, async ({ spawn, fail, news, logs }) => {
      const actor = await spawn(undefined, 'actor', { [hook]: trip });
      await fail(actor);
      expect(news().slice(-3)).toEqual(['actor new', 'actor postRestart', 'actor preStart']);
      expect(logs.slice(1)).toEqual([`error /user/actor threw in ${hook}(): oops`]);
      expect(await actor.ask.count()).toBe(1);
    });
  }

  scenario('the children that preRestart did not get to stop are restarted', async ({ spawn, fail, news }) => {
    const parent = await spawn(undefined, 'parent', { preRestart: trip });
    await spawn(parent, 'child');
    await fail(parent);
    expect(news().slice(-6)).toEqual(['parent preStart', ...restartOf('child')]);
  });
});
