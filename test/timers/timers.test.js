import { SerializationError } from 'corecast';
import { describe, expect } from 'vitest';
import { outcomeOf, range } from '../fixtures/helpers.js';
import { scenario } from '../fixtures/simulated-processors.js';

describe('a timer', () => {
  scenario('fires once, at its time, with its arguments as they were', async ({ kit, spawn, run, done }) => {
    await run(await spawn(), ({ ctx }) => {
      const value = ['then'];
      ctx.timers.once('first', 100).work(value);
      ctx.timers.once('second', 200).work('other key');
      value[0] = 'later';
    });
    await kit.advance(99);
    expect(done).toEqual([]);
    await kit.advance(1);
    expect(done).toEqual([['then']]);
    await kit.advance(1000);
    expect(done).toEqual([['then'], 'other key']);
  });

  const endings = {
    'a cancel': [({ ctx }) => ctx.timers.cancel('key'), []],
    'a replacement': [({ ctx }) => ctx.timers.once('key', 50).work('new'), ['new']],
    'a restart': [(self) => self.fail(), []],
    'a stop': [(self) => self.quit(), []],
  };
  for (const [ending, [end, expected]] of Object.entries(endings)) {
    for (const [tick, ms] of [
      ['pending', 5],
      ['queued', 30],
    ]) {
      scenario(`has no ${tick} tick handled after ${ending}`, async (sim) => {
        const { kit, spawn, run, whenOpen, open, done, dead } = sim;
        const action = async (self) => {
          self.ctx.timers.every('key', 10).work('old');
          await whenOpen('end');
          end(self);
        };
        outcomeOf(run(await spawn(), action));
        await kit.advance(ms);
        await open('end');
        await kit.advance(1000);
        expect([done, dead]).toEqual([expected, []]);
      });
    }
  }

  scenario('has no stashed tick handled after a cancel', async ({ kit, spawn, run, done }) => {
    const processor = await spawn();
    processor.tell.become({ work: 'stash' });
    await run(processor, ({ ctx }) => ctx.timers.every('key', 10).work('old'));
    await kit.advance(50);
    await run(processor, ({ ctx }) => ctx.timers.cancel('key'));
    processor.tell.become({});
    await kit.advance(50);
    expect(done).toEqual([]);
  });

  scenario('can be set again from its own tick', async ({ kit, spawn, run, done }) => {
    await run(await spawn(), ({ ctx }) => {
      ctx.become({ other: () => ctx.timers.once('key', 10).work('second') });
      ctx.timers.once('key', 10).other();
    });
    await kit.advance(100);
    expect(done).toEqual(['second']);
  });

  for (const [fixedRate, times] of [
    [false, [100, 450, 550]],
    [true, [100, 400, 500, 600]],
  ]) {
    scenario(`with fixedRate ${fixedRate} and a first tick that takes 250 ms ticks at ${times}`, async (sim) => {
      const { kit, spawn, run, whenOpen, open } = sim;
      const ticks = [];
      let now = 0;
      await run(await spawn(), ({ ctx }) => {
        ctx.become({ work: () => ticks.push(now) && whenOpen('slow') });
        ctx.timers.every('key', 100, { fixedRate }).work();
      });
      for (now of range(12, 1).map((step) => step * 50)) {
        await kit.advance(50);
        if (now === 350) await open('slow');
      }
      expect(ticks).toEqual(times);
    });

    scenario(`with fixedRate ${fixedRate} queues at most one tick`, async ({ kit, spawn, run, open, done }) => {
      const processor = await spawn();
      await run(processor, ({ ctx }) => ctx.timers.every('key', 10, { fixedRate }).work('tick'));
      processor.tell.wait('busy');
      await kit.advance(1005);
      await open('busy');
      expect(done).toEqual(['tick']);
    });
  }

  scenario('refuses bad delays and values', async ({ spawn, run }) => {
    const processor = await spawn();
    await expect(run(processor, ({ ctx }) => ctx.timers.once('key', -1))).rejects.toThrow(RangeError);
    await expect(run(processor, ({ ctx }) => ctx.timers.once('key'))).rejects.toThrow(RangeError);
    await expect(run(processor, ({ ctx }) => ctx.timers.every('key', 0))).rejects.toThrow(RangeError);
    await expect(run(processor, ({ ctx }) => ctx.timers.once('key', 1).work(() => {}))).rejects.toThrow(
      SerializationError,
    );
  });
});

describe('a receive timeout', () => {
  scenario('comes after each quiet spell, until it is turned off', async ({ kit, spawn, run, done }) => {
    const processor = await spawn();
    await run(processor, ({ ctx }) => ctx.setReceiveTimeout(100));
    await kit.advance(99);
    processor.tell.work('message');
    await kit.advance(99);
    expect(done).toEqual(['message']);
    await kit.advance(101);
    await run(processor, ({ ctx }) => ctx.setReceiveTimeout(Infinity));
    await kit.advance(1000);
    expect(done).toEqual(['message', 'quiet', 'quiet']);
  });

  scenario('counts from the end of a long handler, and ends with the instance', async (sim) => {
    const { kit, spawn, run, open, done } = sim;
    const processor = await spawn();
    await run(processor, ({ ctx }) => ctx.setReceiveTimeout(100));
    processor.tell.wait('busy');
    await kit.advance(350);
    await open('busy');
    await kit.advance(99);
    expect(done).toEqual([]);
    await kit.advance(1);
    await kit.restart(processor);
    await kit.advance(1000);
    expect(done).toEqual(['quiet']);
  });
});

describe('pipe', () => {
  const piping = (promise) => (self) => self.ctx.pipe(promise, self.work);

  scenario('runs its callback in turn with the messages', async ({ kit, spawn, run, whenOpen, open, done }) => {
    const processor = await spawn();
    await run(processor, piping(whenOpen('value').then(() => 'piped')));
    processor.tell.wait('busy');
    processor.tell.work('before');
    await kit.settle();
    await open('value');
    processor.tell.work('after');
    expect(done).toEqual([]);
    await open('busy');
    expect(done).toEqual(['before', 'piped', 'after']);
  });

  scenario('gives a rejection to onError, or else fails the actor', async ({ spawn, run, done, logs }) => {
    const processor = await spawn();
    await run(processor, (self) => self.ctx.pipe(Promise.reject('caught'), () => {}, self.work));
    expect([done, logs]).toEqual([['caught'], []]);
    await run(processor, (self) => self.ctx.pipe(Promise.reject(new Error('loose')), self.work));
    expect(logs).toEqual([expect.stringContaining('failed in pipe(): loose')]);
  });

  for (const [reason, end] of [
    ['stopped', ({ system }, processor) => system.stop(processor)],
    ['restarted', ({ kit }, processor) => kit.restart(processor)],
  ]) {
    scenario(`is a dead letter once the actor has ${reason}`, async (sim) => {
      const { spawn, run, whenOpen, open, done, dead } = sim;
      const processor = await spawn();
      await run(processor, piping(whenOpen('value').then(() => 'piped')));
      await end(sim, processor);
      await open('value');
      expect([done, dead]).toEqual([[], [`piped ${reason}`]]);
    });
  }
});
