import { Actor } from 'corecast';
import { describe, expect } from 'vitest';
import { outcomeOf, raise } from '../fixtures/helpers.js';
import { runtimeOf } from '../fixtures/internals.js';
import { restartOf, scenario, threadedScenario } from './fixtures/simulated-tree.js';

const keepChildren = () => {};

describe('a restart', () => {
  scenario(
    'keeps the ref and the mailbox, and does not retry the message',
    async ({ spawn, takeHistory, failures, kit }) => {
      const actor = await spawn(undefined, 'actor');
      takeHistory();
      actor.tell.say('before');
      actor.tell.fail('boom');
      actor.tell.say('first');
      actor.tell.say('second');
      await kit.settle();
      expect(takeHistory()).toEqual(['actor before', ...restartOf('actor'), 'actor first', 'actor second']);
      expect(failures).toHaveLength(1);
    },
  );

  scenario('gives the hooks the error and the message', async ({ spawn, fail }) => {
    const given = [];
    const record = (_, ...args) => void given.push(args);
    await fail(await spawn(undefined, 'actor', { preRestart: record, postRestart: record }));
    expect(given).toEqual([[new Error('boom'), { method: 'fail', args: ['boom'] }], [new Error('boom')]]);
  });

  scenario(
    'stops the children first, so that preStart can use their names',
    async ({ spawn, spawnFrom, fail, takeHistory }) => {
      const parent = await spawn(undefined, 'parent', { preStart: ({ ctx }) => spawnFrom(ctx, 'child') });
      takeHistory();
      await fail(parent);
      expect(takeHistory()).toEqual([
        ...restartOf('parent').toSpliced(1, 0, 'child postStop'),
        'child new',
        'child preStart',
      ]);
    },
  );

  scenario('awaits each hook, and only then resumes the mailbox', async ({ spawn, fail, gate, takeHistory }) => {
    const [leaving, arriving] = [gate(), gate()];
    const actor = await spawn(undefined, 'actor', { preRestart: () => leaving, postRestart: () => arriving });
    takeHistory();
    await fail(actor);
    actor.tell.say('queued');
    expect(takeHistory()).toEqual(['actor preRestart']);
    await leaving.open();
    expect(takeHistory()).toEqual(['actor new', 'actor postRestart']);
    await arriving.open();
    expect(takeHistory()).toEqual(['actor queued']);
  });

  scenario('restarts surviving children after postRestart, before they hear from anyone', async (sim) => {
    const { spawn, fail, run, gate, takeHistory, kit } = sim;
    const arriving = gate();
    const parent = await spawn(undefined, 'parent', { preRestart: keepChildren, postRestart: () => arriving });
    const child = await spawn(parent, 'child');
    takeHistory();
    await fail(parent);
    child.tell.say('from outside');
    const relayed = run(parent, ({ ctx }) => ctx.children[0].ask.say('from its parent'));
    await kit.settle();
    expect(takeHistory()).toEqual(['parent preRestart', 'parent new', 'parent postRestart']);
    await arriving.open();
    await relayed;
    expect(takeHistory()).toEqual([...restartOf('child'), 'child from outside', 'child from its parent']);
  });

  scenario(
    'leaves alone a child that the new instance has spawned',
    async ({ spawn, spawnFrom, fail, takeHistory }) => {
      const script = { preRestart: keepChildren, postRestart: ({ ctx }) => spawnFrom(ctx, 'fresh') };
      await fail(await spawn(undefined, 'parent', script));
      expect(takeHistory().filter((line) => line.startsWith('fresh'))).toEqual(['fresh new', 'fresh preStart']);
    },
  );

  scenario('waits for a child that preRestart stops without awaiting', async ({ spawn, fail, gate, takeHistory }) => {
    const slow = gate();
    const parent = await spawn(undefined, 'parent', { preRestart: ({ ctx }) => void ctx.stop(ctx.children[0]) });
    await spawn(parent, 'child', { postStop: () => slow });
    takeHistory();
    await fail(parent);
    expect(takeHistory()).toEqual(['parent preRestart', 'child postStop']);
    await slow.open();
    expect(takeHistory()).toEqual(['parent new', 'parent postRestart', 'parent preStart']);
  });

  scenario('of a pool goes on once a routee that was stopping has been replaced', async ({ system, gate, kit }) => {
    const slow = gate();
    class Routee extends Actor {
      postStop = () => slow;
      quit() {
        this.ctx.stop();
      }
      ping() {
        return 'pong';
      }
    }
    const pool = system.pool(Routee, { size: 2, router: 'round-robin' });
    pool.tell.quit();
    await kit.restart(pool);
    await slow.open();
    await kit.advance(60_000);
    const answers = outcomeOf(Promise.all([pool.ask.ping(), pool.ask.ping()]));
    await kit.settle();
    expect(answers.value).toEqual(['pong', 'pong']);
  });

  threadedScenario('that a routee missed by stopping does not reach its successor', async ({ system, kit }) => {
    const starts = [];
    class Routee extends Actor {
      preStart = () => starts.push(this.ctx.self);
      quit() {
        this.ctx.stop();
      }
      fail() {
        raise('boom');
      }
    }
    const pool = system.pool(Routee, { size: 1, router: 'round-robin', dispatcher: 't1' });
    await system.ready(pool);
    const [{ address }, main] = [starts[0], runtimeOf(await system.resolve('/user'))];
    // A thread buffers messages for a missing actor only if the actor was re-created on it.
    await kit.killThreadOf(main.refTo(address));
    await pool.ask.quit();
    await kit.settle();
    // In one random tree of thousands, such a signal crosses the notice of the stop.
    main.peers.at(address.slot).signal(address, { kind: 'restart', delayMs: 0 });
    await kit.advance(60_000);
    pool.tell.fail();
    await kit.settle();
    expect(starts).toHaveLength(4);
  });

  scenario('makes the old ctx throw', async ({ spawn, run, fail, spawnFrom }) => {
    const actor = await spawn(undefined, 'actor');
    let old;
    await run(actor, ({ ctx }) => {
      old = ctx;
    });
    await fail(actor);
    expect(() => old.stop()).toThrow(/replaced/);
    expect(() => spawnFrom(old, 'child')).toThrow(/replaced/);
    expect(await actor.ask.count()).toBe(1);
  });

  scenario('still answers an ask that the old instance detached', async ({ spawn, run, fail, gate }) => {
    const [actor, work] = [await spawn(undefined, 'actor'), gate()];
    const answer = run(actor, ({ ctx }) => ctx.detach(work.then(() => 'done')));
    await fail(actor);
    await work.open();
    expect(await answer).toBe('done');
  });

  scenario('whose postRestart throws is a failure to start', async ({ spawn, fail, failures }) => {
    const actor = await spawn(undefined, 'actor', { postRestart: () => raise('again') });
    await fail(actor);
    expect(failures[1].error).toMatchObject({ code: 'ACTOR_INIT', cause: { message: 'again' } });
    await expect(actor.ask.count()).rejects.toMatchObject({ code: 'ACTOR_STOPPED' });
  });
});

describe('a restarting actor rejects the ask of a descendant that it stops', () => {
  async function restartDuring({ spawn, fail, takeHistory, logs }, arrange) {
    const top = await spawn(undefined, 'top');
    await arrange(top, (instance, ref) => ref.ask.count().catch((error) => instance.say(error.code)));
    await fail(top);
    expect(takeHistory()).toEqual(expect.arrayContaining(['asker ACTOR_STOPPED', 'top postRestart']));
    expect(logs.filter((line) => line.startsWith('warn'))).toEqual([]);
  }

  scenario('from postStop', (sim) =>
    restartDuring(sim, (top, ask) =>
      sim.spawn(top, 'asker', { postStop: (instance) => ask(instance, instance.ctx.parent) }),
    ),
  );

  scenario('from a grandchild, after an await, by a ref from its arguments', (sim) =>
    restartDuring(sim, async (top, ask) => {
      const script = {
        construct: (instance, ref) => Object.assign(instance, { ref }),
        postStop: (instance) => Promise.resolve().then(() => ask(instance, instance.ref)),
      };
      await sim.run(await sim.spawn(top, 'middle'), ({ ctx }, ref) => sim.spawnFrom(ctx, 'asker', script, [ref]), top);
    }),
  );

  scenario('after an await, by a ref that it resolved', (sim) =>
    restartDuring(sim, (top, ask) =>
      sim.spawn(top, 'asker', { postStop: async (instance) => ask(instance, await instance.ctx.resolve('/user/top')) }),
    ),
  );

  scenario('after an await, by a ref from a message', (sim) =>
    restartDuring(sim, async (top, ask) => {
      const asker = await sim.spawn(top, 'asker', {
        postStop: (instance) => Promise.resolve().then(() => ask(instance, instance.ref)),
      });
      await sim.run(asker, (instance, ref) => void Object.assign(instance, { ref }), top);
    }),
  );

  scenario('but not a later ask by a ref that the descendant left behind', async ({ spawn, run, fail }) => {
    const parent = await spawn(undefined, 'parent', { on: 'main' });
    const kept = [];
    await run(await spawn(parent, 'child', { on: 'main' }), (_, ref) => kept.push(ref), parent);
    await fail(parent);
    expect(await kept[0].ask.count()).toBe(1);
  });

  scenario('that was queued before the failure', async ({ spawn, run, gate, kit }) => {
    const [parent, pause] = [await spawn(undefined, 'parent'), gate()];
    const child = await spawn(parent, 'child');
    outcomeOf(run(parent, () => pause.then(() => raise('boom'))));
    await kit.settle();
    const answer = outcomeOf(run(child, ({ ctx }) => ctx.parent.ask.count().catch((error) => error.code)));
    await kit.settle();
    await pause.open();
    expect(answer.value).toBe('ACTOR_STOPPED');
    expect(await parent.ask.count()).toBe(1);
  });
});
