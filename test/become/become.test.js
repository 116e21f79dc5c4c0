import { Actor, Rejection } from 'corecast';
import { describe, expect } from 'vitest';
import { outcomeOf, range, scenario, states } from '../fixtures/simulated-workers.js';

const SMALL_STASH = 'corecast.actor.default-mailbox.stash-capacity = 3';

describe('the stash', () => {
  scenario('holds a message with its ask until the next become', async ({ kit, spawn, done }) => {
    const clerk = await spawn();
    clerk.tell.become({ work: 'stash' });
    const ask = outcomeOf(clerk.ask.work('held'));
    clerk.tell.other('passes');
    await kit.settle();
    expect([ask.state, done]).toEqual(['pending', ['passes']]);
    clerk.tell.become({});
    await kit.settle();
    expect(ask.value).toBe('held');
  });

  scenario('runs oldest first over all methods, ahead of the mailbox', async ({ kit, spawn, done }) => {
    const clerk = await spawn();
    clerk.tell.become({ work: 'stash', other: 'stash' });
    for (const item of range(6)) clerk.tell[item % 3 === 0 ? 'other' : 'work'](item);
    clerk.tell.become({});
    clerk.tell.work(6);
    await kit.settle();
    expect(done).toEqual(range(7));
  });

  scenario('keeps the order of what is stashed again', async ({ kit, spawn, done }) => {
    const clerk = await spawn();
    clerk.tell.become({ work: 'stash', other: 'stash' });
    for (const item of range(4)) clerk.tell[item % 2 === 0 ? 'work' : 'other'](item);
    clerk.tell.become({ work: 'stash' });
    clerk.tell.work(4);
    clerk.tell.become({});
    await kit.settle();
    expect(done).toEqual([1, 3, 0, 2, 4]);
  });

  scenario('replays 20,000 in order, and a neighbour has its turns meanwhile', async ({ kit, spawn, run, done }) => {
    const [clerk, turns] = [await spawn(), []];
    class Neighbour extends Actor {
      look() {
        turns.push(done.length);
        if (done.length < 20_000) this.ctx.self.tell.look();
      }
    }
    const neighbour = await spawn({}, Neighbour);
    clerk.tell.become({ work: 'stash' });
    for (const item of range(20_000)) clerk.tell.work(item);
    await kit.settle();
    const release = ({ ctx }, ref) => {
      ctx.become({});
      ref.tell.look();
    };
    await run(clerk, release, neighbour);
    expect(done).toEqual(range(20_000));
    const throughput = 5;
    expect(Math.max(...turns.map((count, index) => count - (turns[index - 1] ?? 0)))).toBe(throughput);
  });

  scenario(
    'is bounded',
    async ({ kit, spawn, done, dead }) => {
      const clerk = await spawn();
      clerk.tell.become({ work: 'stash' });
      const asks = range(4).map((item) => outcomeOf(clerk.ask.work(item)));
      clerk.tell.become({});
      await kit.settle();
      expect(states(asks)).toEqual(['resolved', 'resolved', 'resolved', 'MAILBOX_FULL']);
      expect([done, dead]).toEqual([range(3), ['3 stash-full']]);
    },
    SMALL_STASH,
  );

  scenario(
    'gives the room of asks that were given up to others',
    async ({ kit, spawn, done }) => {
      const clerk = await spawn();
      clerk.tell.become({ work: 'stash' });
      clerk.tell.work(0);
      for (const _ of range(50)) {
        for (const item of ['late', 'later']) outcomeOf(clerk.with({ timeout: 10 }).ask.work(item));
        await kit.advance(10);
      }
      for (const item of [1, 2, 3]) clerk.tell.work(item);
      clerk.tell.become({});
      await kit.settle();
      expect(done).toEqual([0, 1, 2]);
    },
    SMALL_STASH,
  );

  scenario(
    'has room for a tick when it is full',
    async ({ kit, spawn, run, done }) => {
      const clerk = await spawn();
      clerk.tell.become({ work: 'stash' });
      for (const item of range(3)) clerk.tell.work(item);
      await run(clerk, ({ ctx }) => ctx.timers.once('key', 5).work('tick'));
      await kit.advance(5);
      clerk.tell.become({});
      await kit.settle();
      expect(done).toEqual([0, 1, 2, 'tick']);
    },
    SMALL_STASH,
  );

  scenario('returns to the mailbox at a restart, which clears the overlay', async ({ kit, spawn, done }) => {
    const clerk = await spawn();
    clerk.tell.become({ work: 'stash', other: 'reject' });
    clerk.tell.work(0);
    clerk.tell.fail();
    clerk.tell.other(1);
    await kit.settle();
    expect(done).toEqual([0, 1]);
  });

  scenario('becomes dead letters at a stop', async ({ kit, system, spawn, dead }) => {
    const clerk = await spawn();
    clerk.tell.become({ work: 'stash' });
    const ask = outcomeOf(clerk.ask.work('held'));
    await system.stop(clerk, { drain: true });
    await kit.settle();
    expect([ask.code, dead]).toEqual(['ACTOR_STOPPED', ['held stopped']]);
  });
});

describe('become', () => {
  scenario("answers 'reject' with a Rejection that names the method, and no failure", async (office) => {
    const { kit, spawn, dead, logs } = office;
    const clerk = await spawn();
    clerk.tell.become({ work: 'reject' });
    const ask = outcomeOf(clerk.ask.work('asked'));
    clerk.tell.work('told');
    await kit.settle();
    expect(ask.error).toBeInstanceOf(Rejection);
    expect(ask.error.message).toContain('work()');
    expect(dead).toEqual(['asked rejected', 'told rejected']);
    expect(logs.filter((line) => line.startsWith('error'))).toEqual([]);
  });

  scenario('replaces a method until the next become, which does not build on it', async ({ spawn, run }) => {
    const clerk = await spawn();
    await run(clerk, ({ ctx }) => ctx.become({ work: (item) => `new ${item}` }));
    expect(await clerk.ask.work(1)).toBe('new 1');
    clerk.tell.become({ other: 'reject' });
    expect(await clerk.ask.work(1)).toBe(1);
  });

  scenario('refuses what is no method or no treatment', async ({ spawn }) => {
    const clerk = await spawn();
    for (const bad of [{ wrok: 'stash' }, { preStart: 'stash' }, { work: 'later' }, null]) {
      await expect(clerk.ask.become(bad)).rejects.toThrow(TypeError);
    }
  });
});
