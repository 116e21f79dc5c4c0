import { describe, expect } from 'vitest';
import { outcomeOf, raise } from '../fixtures/helpers.js';
import { restartOf, scenario } from './fixtures/simulated-tree.js';

const STOP_TIMEOUT_MS = 5000;
const never = () => new Promise(() => {});

describe('a stop', () => {
  scenario('goes from the leaves up, and awaits each postStop', async ({ system, spawn, gate, takeHistory, kit }) => {
    const slow = gate();
    const top = await spawn(undefined, 'top');
    await spawn(await spawn(top, 'middle'), 'leaf', { postStop: () => slow });
    takeHistory();
    const stop = outcomeOf(system.stop(top));
    await kit.settle();
    expect([takeHistory(), stop.state]).toEqual([['leaf postStop'], 'pending']);
    await slow.open();
    expect([takeHistory(), stop.state]).toEqual([['middle postStop', 'top postStop'], 'resolved']);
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

  scenario(
    'of a grandparent resolves at once for the actor that asks for it',
    async ({ spawn, run, takeHistory, kit }) => {
      const top = await spawn(undefined, 'top');
      const leaf = await spawn(await spawn(top, 'middle'), 'leaf');
      takeHistory();
      await run(leaf, (instance, ref) => instance.ctx.stop(ref).then(() => instance.say('goes on')), top);
      await kit.settle();
      expect(takeHistory()).toEqual(['leaf goes on', 'leaf postStop', 'middle postStop', 'top postStop']);
    },
  );

  scenario('waits for a preStart in progress', async ({ system, spawn, gate, takeHistory, kit }) => {
    const start = gate();
    void system.stop(await spawn(undefined, 'actor', { preStart: () => start }));
    await kit.settle();
    expect(takeHistory()).toEqual(['actor new', 'actor preStart']);
    await start.open();
    expect(takeHistory()).toEqual(['actor postStop']);
  });

  scenario('during a restart builds no new instance', async ({ system, spawn, fail, gate, takeHistory, kit }) => {
    const slow = gate();
    const actor = await spawn(undefined, 'actor', { postStop: () => slow });
    takeHistory();
    await fail(actor);
    const stop = outcomeOf(system.stop(actor));
    await kit.settle();
    await slow.open();
    expect([takeHistory(), stop.state]).toEqual([['actor preRestart', 'actor postStop'], 'resolved']);
  });

  scenario('with drain keeps its place across a restart', async ({ system, spawn, takeHistory }) => {
    const actor = await spawn(undefined, 'actor');
    takeHistory();
    actor.tell.fail('boom');
    actor.tell.say('last');
    await system.stop(actor, { drain: true });
    expect(takeHistory()).toEqual([...restartOf('actor'), 'actor last', 'actor postStop']);
  });

  scenario('rejects an ask that was detached', async ({ system, spawn, run, kit }) => {
    const actor = await spawn(undefined, 'actor');
    const answer = outcomeOf(run(actor, ({ ctx }) => ctx.detach(never())));
    await kit.settle();
    await system.stop(actor);
    await kit.settle();
    expect(answer.code).toBe('ACTOR_STOPPED');
  });

  scenario('refuses a spawn from postStop', async ({ system, spawn, spawnFrom, logs, takeHistory, kit }) => {
    await system.stop(await spawn(undefined, 'actor', { postStop: ({ ctx }) => spawnFrom(ctx, 'late') }));
    await kit.settle();
    expect(takeHistory()).not.toContain('late new');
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

  scenario('drops a handler in a restart: its reply is discarded and its ctx throws', async (sim) => {
    const { spawn, run, gate, takeHistory, logs, failures, kit } = sim;
    const [actor, pause] = [await spawn(undefined, 'actor'), gate()];
    let dropped;
    const answer = outcomeOf(
      run(actor, (instance) => {
        dropped = instance;
        return pause.then(() => raise('too late'));
      }),
    );
    const queued = actor.ask.count();
    takeHistory();
    await kit.restart(actor);
    await kit.advance(STOP_TIMEOUT_MS);
    expect(await queued).toBe(1);
    await pause.open();
    expect(answer.code).toBe('ACTOR_STOPPED');
    expect(() => dropped.ctx).toThrow(/dropped/);
    expect(takeHistory()).toEqual(['actor new', 'actor postRestart', 'actor preStart']);
    expect([logs, failures]).toEqual([[expect.stringContaining('/user/actor was dropped: run()')], []]);
  });

  for (const hook of ['preRestart', 'postStop']) {
    scenario(`lets a restart go on past a ${hook} that hangs, without the children`, async (sim) => {
      const { spawn, fail, gate, takeHistory, kit } = sim;
      const stuck = gate();
      const parent = await spawn(undefined, 'parent', { [hook]: () => stuck });
      await spawn(parent, 'child');
      await fail(parent);
      await kit.advance(2 * STOP_TIMEOUT_MS);
      expect(await parent.ask.count()).toBe(1);
      expect(takeHistory().filter((line) => /child postStop|parent postRestart/.test(line))).toEqual([
        'child postStop',
        'parent postRestart',
      ]);
    });
  }

  scenario("is each actor's own, so a child that hangs does not cost its parent's postStop", async (sim) => {
    const { spawn, fail, takeHistory, logs, kit } = sim;
    const parent = await spawn(undefined, 'parent');
    await spawn(parent, 'child', { postStop: never });
    takeHistory();
    await fail(parent);
    await kit.advance(STOP_TIMEOUT_MS);
    expect(takeHistory()).toEqual(restartOf('parent').toSpliced(1, 0, 'child postStop'));
    expect(logs.filter((line) => line.includes('dropped'))).toEqual([expect.stringContaining('/user/parent/child')]);
  });

  scenario('stops the children of a dropped instance', async ({ system, spawn, run, takeHistory, kit }) => {
    const parent = await spawn(undefined, 'parent');
    await spawn(parent, 'child');
    outcomeOf(run(parent, never));
    await kit.settle();
    takeHistory();
    const stop = outcomeOf(system.stop(parent));
    await kit.advance(STOP_TIMEOUT_MS);
    expect([takeHistory(), stop.state]).toEqual([['child postStop'], 'resolved']);
  });
});

describe.each([
  ['throws', () => raise('oops')],
  ['rejects', async () => raise('oops')],
])('a hook that %s is logged, and', (_, misbehave) => {
  scenario('the stop goes on', async ({ system, spawn, takeHistory, logs, failures, kit }) => {
    const parent = await spawn(undefined, 'parent');
    await spawn(parent, 'child', { postStop: misbehave });
    takeHistory();
    await system.stop(parent);
    await kit.settle();
    expect(takeHistory()).toEqual(['child postStop', 'parent postStop']);
    expect([logs, failures]).toEqual([['error /user/parent/child threw in postStop(): oops'], []]);
  });

  for (const hook of ['preRestart', 'postStop']) {
    scenario(`the restart goes on after ${hook}`, async ({ spawn, fail, takeHistory, logs }) => {
      const actor = await spawn(undefined, 'actor', { [hook]: misbehave });
      await fail(actor);
      expect(takeHistory().slice(-3)).toEqual(['actor new', 'actor postRestart', 'actor preStart']);
      expect(logs.slice(1)).toEqual([`error /user/actor threw in ${hook}(): oops`]);
      expect(await actor.ask.count()).toBe(1);
    });
  }

  scenario('the children that preRestart did not get to stop are restarted', async ({ spawn, fail, takeHistory }) => {
    const parent = await spawn(undefined, 'parent', { preRestart: misbehave });
    await spawn(parent, 'child');
    await fail(parent);
    expect(takeHistory().slice(-6)).toEqual(['parent preStart', ...restartOf('child')]);
  });
});
