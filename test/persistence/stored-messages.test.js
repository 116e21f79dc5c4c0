import { caughtUp, entityIds, Projection, storedMessages } from 'corecast/persistence';
import { describe, expect } from 'vitest';
import { collect } from './fixtures/collect.js';
import { deferred, range, scenario } from './fixtures/harness.js';

const PARKING = 'corecast.persistence.park-after = 3';

/** Has `b` send `a` a message that fails until `healed` is set, and then one that notes 'next'. */
async function sendFailing({ entity, run, action, List, notes }) {
  const failing = { attempts: 0, healed: false };
  const attempt = action(() => {
    failing.attempts++;
    if (!failing.healed) throw new Error('no\0luck', { cause: new Error('refused') });
    notes.push('first');
  });
  await run(entity('b'), (list) => {
    list.reliably(List, 'a').run(attempt);
    list.reliably(List, 'a').note('next');
  });
  return failing;
}

describe('reminders.at', () => {
  scenario('rings at its date, and at once for a past one', async ({ entity, run, advance, settle, notes }) => {
    await run(entity(), (list) => {
      list.reminders.at('soon', new Date(list.ctx.now() + 50)).note('soon');
      list.reminders.at('later', list.ctx.now() + 60).note('later');
      list.reminders.at('past', new Date(0)).note('past');
    });
    await settle();
    for (const [ms, rung] of [
      [49, 1],
      [1, 2],
      [10, 3],
    ]) {
      await advance(ms);
      expect(notes).toEqual(['past', 'soon', 'later'].slice(0, rung));
    }
  });

  scenario('refuses what is no date', async ({ entity, run }) => {
    await run(entity(), (list) => {
      for (const date of [new Date(Number.NaN), '2030-01-01', undefined, Infinity]) {
        expect(() => list.reminders.at('key', date)).toThrow('takes a valid Date');
      }
    });
  });
});

describe('storedMessages', () => {
  scenario('describes each message, and filters', async (harness) => {
    const { entity, run, system, settle, Box, List } = harness;
    const key = 'k'.repeat(300);
    const now = await run(entity('c', Box), (box) => {
      box.reminders.once(key, 500).put(new Set([1]));
      return box.ctx.now();
    });
    await sendFailing(harness);
    await settle();
    const sender = { type: 'list', id: 'b' };
    expect(await collect(storedMessages(system))).toMatchObject([
      { type: 'box', id: 'c', reminder: key, method: 'put', args: [new Set([1])], due: new Date(now + 500) },
      { type: 'list', id: 'a', sender, method: 'run', state: 'waiting', attempts: 1, lastError: 'no luck: refused' },
      { sender, method: 'note', args: ['next'], state: 'waiting', due: undefined, attempts: 0, lastError: undefined },
    ]);
    const methods = async (filter) => (await collect(storedMessages(system, filter))).map(({ method }) => method);
    const filters = [{ type: List }, { type: 'box' }, { id: 'c' }, { failed: true }, { state: 'due' }];
    expect(await Promise.all(filters.map(methods))).toEqual([['run', 'note'], ['put'], ['put'], ['run'], []]);
  });

  scenario('reads on while its messages are dropped', async ({ entity, run, system }) => {
    await run(entity(), (list) => {
      for (const key of range(510)) list.reminders.once(key, 1000).note(key);
    });
    for await (const message of storedMessages(system)) expect(await message.drop()).toBe(true);
    expect(await collect(storedMessages(system))).toEqual([]);
  });

  scenario('drops a repeating reminder for good, even while its handler runs', async (harness) => {
    const { entity, run, action, advance, system, notes } = harness;
    const gate = deferred();
    const ring = action((list) => gate.promise.then(() => list.note('rung')));
    await run(entity(), (list) => list.reminders.every('key', 10).run(ring));
    await advance(10);
    const [reminder] = await collect(storedMessages(system));
    expect(await reminder.drop()).toBe(true);
    gate.resolve();
    await advance(100);
    expect([notes, await collect(storedMessages(system))]).toEqual([['rung'], []]);
  });

  scenario('and entityIds refuse bad arguments', async ({ system }) => {
    for (const filter of [{ typ: 'list' }, { type: Object }, { id: 1 }, { state: 'stuck' }]) {
      expect(() => storedMessages(system, filter)).toThrow(TypeError);
    }
    expect(() => entityIds(system, 'list')).toThrow('takes classes that extend');
  });
});

describe('a message that keeps failing', () => {
  scenario('is by default tried without end, and counted as failing', async (harness) => {
    const failing = await sendFailing(harness);
    await harness.advance(200_000);
    expect(failing.attempts).toBeGreaterThan(30);
    expect((await harness.system.stats()).persistence.messages).toMatchObject([{ parked: 0, failing: 1 }]);
  });

  for (const [remedy, expected] of [
    ['retry', ['first', 'next']],
    ['drop', ['next']],
  ]) {
    scenario(
      `is parked, and holds up the next until a ${remedy}`,
      async (harness) => {
        const { advance, reboot, entity, logged, notes } = harness;
        const failing = await sendFailing(harness);
        await advance(60_000);
        failing.healed = true;
        await reboot();
        await entity().ask.get();
        await advance(60_000);
        expect([failing.attempts, notes]).toEqual([3, []]);
        expect(logged('is parked')).toEqual([
          expect.stringMatching(/^error run\(\) .* 3 attempts: no.luck.*corecast retry 1/),
        ]);
        expect((await harness.system.stats()).persistence.messages).toEqual([
          { type: 'list', waiting: 1, due: 0, parked: 1, failing: 0, overdueMs: 0 },
        ]);
        const [parked] = await collect(storedMessages(harness.system, { state: 'parked' }));
        expect(await parked[remedy]()).toBe(true);
        await harness.settle();
        expect([notes, await parked[remedy]()]).toEqual([expected, false]);
      },
      PARKING,
    );
  }

  scenario(
    'is not parked by an attempt that began before a retry',
    async ({ entity, run, action, advance, system, List, notes, logged }) => {
      const gate = deferred();
      let attempts = 0;
      const attempt = action(async (list) => {
        if (++attempts === 3) await gate.promise;
        if (attempts <= 3) throw new Error('no luck');
        list.note('handled');
      });
      await run(entity('b'), (list) => list.reliably(List, 'a').run(attempt));
      while (attempts < 3) await advance(100);
      const [message] = await collect(storedMessages(system));
      expect(await message.retry()).toBe(true);
      await advance(100);
      gate.resolve();
      await advance(60_000);
      expect([notes, logged('is parked')]).toEqual([['handled'], []]);
    },
    PARKING,
  );

  scenario(
    'is parked if its own handler is too slow, and not for waiting behind another',
    async ({ entity, run, action, advance, system, List, notes }) => {
      const gate = deferred();
      await run(entity('b'), (list) => list.reliably(List, 'a').run(action(() => gate.promise)));
      await run(entity('c'), (list) => list.reliably(List, 'a').note('behind'));
      await advance(60_000);
      expect(await collect(storedMessages(system, { state: 'parked' }))).toMatchObject([{ method: 'run' }]);
      gate.resolve();
      await advance(60_000);
      expect([notes, await collect(storedMessages(system))]).toEqual([['behind'], []]);
    },
    'corecast { persistence.park-after = 1, ask-timeout = 1s }',
  );

  for (const askTimeout of ['30s', '1s']) {
    scenario(
      `is not parked for the store's failures, with an ask timeout of ${askTimeout}`,
      async ({ entity, run, List, breakStore, advance, notes }) => {
        await entity('b').ask.get();
        const repair = breakStore('head');
        await run(entity('b'), (list) => list.reliably(List, 'a').note('sent'));
        await advance(100_000);
        repair();
        await advance(60_000);
        expect(notes).toEqual(['sent']);
      },
      `${PARKING}, corecast.ask-timeout = ${askTimeout}`,
    );
  }
});

describe('stats', () => {
  scenario('have no figures of a store that is not in use', async ({ system }) => {
    expect((await system.stats()).persistence).toBeUndefined();
  });

  scenario('count overdue messages, and keep the last figures while the store is down', async (harness) => {
    const { entity, run, system, breakStore, advance } = harness;
    await run(entity(), (list) => list.reminders.once('key', 10).note());
    breakStore('dueMessages');
    await advance(35);
    const { persistence } = await system.stats();
    expect(persistence.messages).toEqual([{ type: 'list', waiting: 0, due: 1, parked: 0, failing: 0, overdueMs: 25 }]);
    breakStore('countMessages');
    await advance(35);
    expect((await system.stats()).persistence).toEqual(persistence);
  });

  scenario("give a projection's lag, also while it is stopped", async ({ entity, system, List, advance }) => {
    class Reader extends Projection {
      static typeName = 'reader';
      static sources = [List];
      handle() {}
    }
    const projections = async () => (await system.stats()).persistence.projections;
    const reader = system.spawn(Reader);
    await entity().ask.add(1);
    await caughtUp(system, Reader);
    expect(await projections()).toEqual([{ name: 'reader', lag: 0, lagMs: 0 }]);
    await system.stop(reader);
    await entity().ask.add(2, 3);
    await advance(40);
    expect(await projections()).toEqual([{ name: 'reader', lag: 2, lagMs: 40 }]);
  });
});
