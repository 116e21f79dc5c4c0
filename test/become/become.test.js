import { Actor, Rejection } from 'corecast';
import { describe, expect } from 'vitest';
import { outcomeOf, range, states } from '../fixtures/helpers.js';
import { scenario } from '../fixtures/simulated-processors.js';

const SMALL_STASH = 'corecast.actor.default-mailbox.stash-capacity = 3';

describe('the stash', () => {
  scenario('holds a message with its ask until the next become', async ({ kit, spawn, done }) => {
    const processor = await spawn();
    processor.tell.become({ work: 'stash' });
    const ask = outcomeOf(processor.ask.work('held'));
    processor.tell.other('passes');
    await kit.settle();
    expect([ask.state, done]).toEqual(['pending', ['passes']]);
    processor.tell.become({});
    await kit.settle();
    expect(ask.value).toBe('held');
  });

  scenario('runs oldest first over all methods, ahead of the mailbox', async ({ kit, spawn, done }) => {
    const processor = await spawn();
    processor.tell.become({ work: 'stash', other: 'stash' });
    for (const item of range(6)) processor.tell[item % 3 === 0 ? 'other' : 'work'](item);
    processor.tell.become({});
    processor.tell.work(6);
    await kit.settle();
    expect(done).toEqual(range(7));
  });

  scenario('keeps the order of what is stashed again', async ({ kit, spawn, done }) => {
    const processor = await spawn();
    processor.tell.become({ work: 'stash', other: 'stash' });
    for (const item of range(4)) processor.tell[item % 2 === 0 ? 'work' : 'other'](item);
    processor.tell.become({ work: 'stash' });
    processor.tell.work(4);
    processor.tell.become({});
    await kit.settle();
    expect(done).toEqual([1, 3, 0, 2, 4]);
  });

  scenario('replays 20,000 in order, and a neighbour has its turns meanwhile', async ({ kit, spawn, run, done }) => {
    const [processor, turns] = [await spawn(), []];
    class Neighbour extends Actor {
      look() {
        turns.push(done.length);
        if (done.length < 20_000) this.ctx.self.tell.look();
      }
    }
    const neighbour = await spawn({}, Neighbour);
    processor.tell.become({ work: 'stash' });
    for (const item of range(20_000)) processor.tell.work(item);
    await kit.settle();
    const release = ({ ctx }, ref) => {
      ctx.become({});
      ref.tell.look();
    };
    await run(processor, release, neighbour);
    expect(done).toEqual(range(20_000));
    const throughput = 5;
    expect(Math.max(...turns.map((count, index) => count - (turns[index - 1] ?? 0)))).toBe(throughput);
  });

  scenario(
    'is bounded',
    async ({ kit, spawn, done, dead }) => {
      const processor = await spawn();
      processor.tell.become({ work: 'stash' });
      const asks = range(4).map((item) => outcomeOf(processor.ask.work(item)));
      processor.tell.become({});
      await kit.settle();
      expect(states(asks)).toEqual(['resolved', 'resolved', 'resolved', 'MAILBOX_FULL']);
      expect([done, dead]).toEqual([range(3), ['3 stash-full']]);
    },
    SMALL_STASH,
  );

  scenario(
    'gives the room of asks that were given up to others',
    async ({ kit, spawn, done }) => {
      const processor = await spawn();
      processor.tell.become({ work: 'stash' });
      processor.tell.work(0);
      for (const _ of range(50)) {
        for (const item of ['late', 'later']) outcomeOf(processor.with({ timeout: 10 }).ask.work(item));
        await kit.advance(10);
      }
      for (const item of [1, 2, 3]) processor.tell.work(item);
      processor.tell.become({});
      await kit.settle();
      expect(done).toEqual([0, 1, 2]);
    },
    SMALL_STASH,
  );

  scenario(
    'has room for a tick when it is full',
    async ({ kit, spawn, run, done }) => {
      const processor = await spawn();
      processor.tell.become({ work: 'stash' });
      for (const item of range(3)) processor.tell.work(item);
      await run(processor, ({ ctx }) => ctx.timers.once('key', 5).work('tick'));
      await kit.advance(5);
      processor.tell.become({});
      await kit.settle();
      expect(done).toEqual([0, 1, 2, 'tick']);
    },
    SMALL_STASH,
  );

  scenario('returns to the mailbox at a restart, which undoes the become', async ({ kit, spawn, done }) => {
    const processor = await spawn();
    processor.tell.become({ work: 'stash', other: 'reject' });
    processor.tell.work(0);
    processor.tell.fail();
    processor.tell.other(1);
    await kit.settle();
    expect(done).toEqual([0, 1]);
  });

  scenario('becomes dead letters at a stop', async ({ kit, system, spawn, dead }) => {
    const processor = await spawn();
    processor.tell.become({ work: 'stash' });
    const ask = outcomeOf(processor.ask.work('held'));
    await system.stop(processor, { drain: true });
    await kit.settle();
    expect([ask.code, dead]).toEqual(['ACTOR_STOPPED', ['held stopped']]);
  });
});

describe('become', () => {
  scenario("answers 'reject' with a Rejection that names the method, and no failure", async (sim) => {
    const { kit, spawn, dead, logs } = sim;
    const processor = await spawn();
    processor.tell.become({ work: 'reject' });
    const ask = outcomeOf(processor.ask.work('asked'));
    processor.tell.work('told');
    await kit.settle();
    expect(ask.error).toBeInstanceOf(Rejection);
    expect(ask.error.message).toContain('work()');
    expect(dead).toEqual(['asked rejected', 'told rejected']);
    expect(logs.filter((line) => line.startsWith('error'))).toEqual([]);
  });

  scenario('replaces a method until the next become, which does not build on it', async ({ spawn, run }) => {
    const processor = await spawn();
    await run(processor, ({ ctx }) => ctx.become({ work: (item) => `new ${item}` }));
    expect(await processor.ask.work(1)).toBe('new 1');
    processor.tell.become({ other: 'reject' });
    expect(await processor.ask.work(1)).toBe(1);
  });

  scenario('refuses what is not a method or not a handler', async ({ spawn }) => {
    const processor = await spawn();
    for (const bad of [{ wrok: 'stash' }, { preStart: 'stash' }, { work: 'later' }, null]) {
      await expect(processor.ask.become(bad)).rejects.toThrow(TypeError);
    }
  });
});
