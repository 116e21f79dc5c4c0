import { caughtUp, entityIds, openJournal, Projection, storedMessages } from 'corecast/persistence';
import { describe, expect } from 'vitest';
import { erase as eraseInStore } from '../../packages/persistence/test/fixtures/store-helpers.js';
import { collect } from './fixtures/collect.js';
import { deferred, range, scenario, trackOutcome } from './fixtures/harness.js';

const erase = (actor) => actor.erase();

describe('an erased actor', () => {
  scenario(
    'goes on from its initial state, also after a restart and a new snapshot',
    async (harness) => {
      const { entity, run, reboot, List } = harness;
      await entity().ask.add(1, 2, 3, 4);
      await entity('b').ask.add(1);
      await run(entity(), erase);
      expect([await entity().ask.get(), await collect(entityIds(harness.system, List))]).toEqual([[], ['b']]);
      for (const count of range(5)) {
        await reboot();
        expect(await entity().ask.add(count)).toEqual(range(count + 1));
      }
      expect(await collect(entityIds(harness.system, List))).toEqual(['a', 'b']);
    },
    'corecast.persistence.snapshot-every = 4',
  );

  scenario('does so with a plain state too', async ({ entity, run, reboot, Box }) => {
    const box = () => entity('a', Box);
    await box().ask.put('secret');
    await run(box(), erase);
    expect(await box().ask.get()).toEqual({ empty: true });
    await reboot();
    expect(await box().ask.get()).toEqual({ empty: true });
    await box().ask.put('new');
    await reboot();
    expect(await box().ask.get()).toBe('new');
  });

  scenario('keeps what its handler does afterwards, and what it has sent', async (harness) => {
    const { entity, run, advance, notes, List } = harness;
    await run(entity(), (list) => {
      list.persist('before');
      list.reminders.once('before', 10).note('before');
      list.reliably(List, 'b').note('sent');
      list.erase();
      list.reminders.once('after', 10).note('after');
      list.persist('after');
    });
    await advance(10);
    expect([await entity().ask.get(), notes]).toEqual([['after'], ['sent', 'after']]);
  });

  scenario('takes erase as a message only if its class declares that', async ({ entity, run, settle, List }) => {
    class Erasable extends List {
      static typeName = 'erasable';

      erase() {
        return super.erase();
      }
    }
    await expect(entity().ask.erase()).rejects.toMatchObject({ code: 'UNKNOWN_METHOD' });
    await entity('a', Erasable).ask.add(1);
    await run(entity(), (list) => {
      expect(() => list.reliably(List, 'a').erase()).toThrow('has no message erase()');
      list.reliably(Erasable, 'a').erase();
    });
    await settle();
    expect(await entity('a', Erasable).ask.get()).toEqual([]);
  });

  scenario('finds out whether an erase that failed was stored', async ({ entity, run, failCommit, advance }) => {
    for (const [when, state] of [
      ['before', [1]],
      ['after', []],
    ]) {
      if (when === 'before') await entity().ask.add(1);
      failCommit(when);
      await expect(run(entity(), erase)).rejects.toMatchObject({ code: 'STORE_FAILED' });
      const recovered = trackOutcome(entity().ask.get());
      await advance(1000);
      expect(recovered).toEqual({ value: state });
    }
  });
});

describe('an erase is not undone', () => {
  scenario('by a repeating reminder, even the one that erases', async (harness) => {
    const { entity, run, action, advance, system } = harness;
    await run(entity(), (list) => {
      list.reminders.every('write', 20).add('tick');
      list.reminders.every('erase', 30).run(action(erase));
    });
    await advance(100);
    expect([await entity().ask.get(), await collect(storedMessages(system))]).toEqual([[], []]);
  });

  scenario('by a reliable message that is already in the mailbox', async (harness) => {
    const { entity, run, settle, List } = harness;
    const gate = deferred();
    const erasing = run(entity(), (list) => gate.promise.then(() => list.erase()));
    await run(entity('b'), (list) => list.reliably(List, 'a').add('old'));
    await settle();
    gate.resolve();
    await erasing;
    await settle();
    expect([await entity().ask.get(), await harness.dueMessages()]).toEqual([[], []]);
  });

  scenario('by a handler that began before it', async ({ entity, run, Box, settle }) => {
    const [box, gate] = [entity('a', Box), deferred()];
    await box.ask.put('secret');
    const stale = trackOutcome(
      run(box, (actor) => {
        const { state } = actor;
        return actor.ctx.detach(gate.promise.then(() => actor.save(state)));
      }),
    );
    await run(box, erase);
    gate.resolve();
    await settle();
    expect(stale.error).toMatchObject({ code: 'STORE_CONFLICT', message: expect.stringContaining('was erased') });
    expect(await box.ask.get()).toEqual({ empty: true });
  });
});

scenario('a recovery starts again if another process erases between two of its reads', async (harness) => {
  const { entity, reboot, intercept, store } = harness;
  await entity().ask.add('old');
  await reboot();
  const undo = intercept('events', async (real, stream, after) => {
    undo();
    await eraseInStore(store, stream);
    return real(stream, after);
  });
  expect(await entity().ask.add('new')).toEqual(['new']);
});

scenario('what a sender sends after the message that erases still arrives', async (harness) => {
  const { entity, run, action, settle, List } = harness;
  await run(entity('b'), (list) => {
    const a = list.reliably(List, 'a');
    a.add('old');
    a.run(action((actor) => actor.persist('last').then(() => actor.erase())));
    a.add('new');
  });
  await settle();
  expect(await entity().ask.get()).toEqual(['new']);
});

scenario('a projection is told in order, whether it runs or not', async ({ entity, run, system, List }) => {
  const seen = { early: [], late: [] };
  const projectionNamed = (name) =>
    class extends Projection {
      static typeName = name;
      static sources = [List];

      handle(event) {
        seen[name].push(event);
      }

      onErased({ type, id, sequence }) {
        seen[name].push(`${type} ${id} erased at ${sequence}`);
      }
    };
  const [Early, Late] = Object.keys(seen).map(projectionNamed);
  system.spawn(Early);
  await entity().ask.add('old');
  await caughtUp(system, Early);
  await run(entity(), erase);
  await entity().ask.add('new');
  system.spawn(Late);
  for (const type of [Early, Late]) await caughtUp(system, type);
  expect(seen).toEqual({ early: ['old', 'list a erased at 2', 'new'], late: ['list a erased at 2', 'new'] });
});

scenario('an erase waits for the purge, and after the timeout warns and leaves it to go on', async (harness) => {
  const { entity, run, breakStore, intercept, advance, logged } = harness;
  await entity().ask.add(1);
  const repair = breakStore('purge');
  const erasing = trackOutcome(run(entity().with({ timeout: Infinity }), erase));
  await advance(9000);
  expect(erasing).toEqual({});
  await advance(1000);
  expect([erasing, logged("still in the store's files").length]).toEqual([{ done: true }, 1]);
  repair();
  let purges = 0;
  intercept('purge', async () => void purges++);
  await advance(60_000);
  expect(purges).toBe(1);
  await harness.reboot();
  await entity().ask.get();
  expect(purges).toBe(2);
});

/** Each purge waits until the test resolves its entry in the list: with an error, to make it fail. */
function holdPurges({ intercept }) {
  const purges = [];
  intercept('purge', async () => {
    purges.push(deferred());
    const error = await purges.at(-1).promise;
    if (error !== undefined) throw error;
  });
  return purges;
}

scenario(
  'after a long purge, commits go on for as long, and the erases of that time share the next',
  async (harness) => {
    const { entity, run, advance, settle } = harness;
    await entity().ask.add(1);
    const purges = holdPurges(harness);
    trackOutcome(run(entity(), erase));
    await advance(15_000);
    purges[0].resolve();
    await settle();
    const later = ['b', 'c'].map((id) => trackOutcome(run(entity(id), erase)));
    await advance(14_999);
    expect([await entity().ask.add(2), purges.length, later]).toEqual([[2], 1, [{}, {}]]);
    await advance(1);
    purges[1].resolve();
    await settle();
    expect([purges.length, later]).toEqual([2, [{ done: true }, { done: true }]]);
  },
);

scenario('a purge that keeps failing late is tried ever more seldom', async (harness) => {
  const { entity, run, advance } = harness;
  await entity().ask.add(1);
  const purges = holdPurges(harness);
  trackOutcome(run(entity(), erase));
  for (const [attempt, delayMs] of [60_000, 120_000, 240_000].entries()) {
    await advance(60_000);
    purges[attempt].resolve(new Error('disk full'));
    await advance(delayMs - 1);
    expect(purges.length).toBe(attempt + 1);
    await advance(1);
    expect(purges.length).toBe(attempt + 2);
  }
  purges.at(-1).resolve();
});

scenario('openJournal outlasts ask-timeout while the store is busy, as with a purge', async (harness) => {
  const { intercept, advance, settle, system } = harness;
  const gate = deferred();
  intercept('lastPosition', (real) => gate.promise.then(real));
  const opening = trackOutcome(openJournal(system));
  await advance(60_000);
  expect(opening).toEqual({});
  gate.resolve();
  await settle();
  expect(opening).toEqual({ done: true });
});
