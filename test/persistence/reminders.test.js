import { Rejection } from 'corecast';
import { openJournal } from 'corecast/persistence';
import { describe, expect } from 'vitest';
import { deferred, scenario, trackOutcome } from './fixtures/harness.js';

const kinds = ({ events, messages = [] }) => [...events, ...messages.map(({ kind }) => kind)];

describe('a reminder is stored', () => {
  scenario('with the next persist, even one that waits behind another', async ({ entity, run, commits }) => {
    await run(entity(), (self) => {
      self.persist(1);
      self.persist(2);
      self.reminders.once('key', 10).note('x');
      self.persist(3);
    });
    expect(commits.map(kinds)).toEqual([['1'], ['2'], ['3', 'clear', 'add']]);
  });

  scenario('with the next save', async ({ Box, entity, run, commits, advance }) => {
    await run(entity('a', Box), (self) => {
      self.reminders.once('key', 10).put('later');
      return self.save('now');
    });
    expect(commits).toMatchObject([{ snapshot: '"now"', messages: [{ kind: 'clear' }, { kind: 'add' }] }]);
    await advance(10);
    expect(await entity('a', Box).ask.get()).toBe('later');
  });

  scenario('or else before the reply', async ({ entity, run, holdCommit, settle, dueMessages }) => {
    const release = holdCommit();
    const reply = trackOutcome(run(entity(), (self) => self.reminders.once('key', 10).note('x')));
    await settle();
    expect(reply).toEqual({});
    await release();
    expect([reply, (await dueMessages()).length]).toEqual([{ done: true }, 1]);
  });

  const failures = {
    'its handler fails': () => Promise.reject(new Error('no')),
    'its handler rejects': () => Promise.reject(new Rejection('no')),
    'its persist is refused': (self) => self.persist('bad').catch(() => {}),
  };
  for (const [failure, undo] of Object.entries(failures)) {
    scenario(`never if ${failure}`, async ({ entity, run, dueMessages }) => {
      const action = (self) => {
        self.reminders.once('key', 10).note('x');
        return undo(self);
      };
      await run(entity(), action).catch(() => {});
      await entity().ask.add(1);
      expect(await dueMessages()).toEqual([]);
    });
  }

  scenario('from detached work, whatever other handlers do meanwhile', async ({ entity, run, advance, notes }) => {
    const { resolve, promise } = deferred();
    const work = async (self) => {
      self.reminders.once('detached', 10).note('kept');
      await promise;
    };
    const reply = run(entity(), (self) => self.ctx.detach(work(self)));
    await run(entity(), () => Promise.reject(new Rejection('no'))).catch(resolve);
    await reply;
    await advance(10);
    expect(notes).toEqual(['kept']);
  });

  scenario('from postStop, and from a listener', async ({ List, entity, run, system, advance, notes }) => {
    class WritesOnStop extends List {
      postStop() {
        if (notes.length === 0) this.reminders.once('stop', 20).note('postStop');
      }
    }
    const ref = entity('a', WritesOnStop);
    await run(
      ref,
      (self) => void self.ctx.events.subscribe('topic', () => self.reminders.once(1, 10).note('listener')),
    );
    system.events.publish('topic', undefined);
    await advance(0);
    await system.stop(ref);
    await advance(20);
    expect(notes).toEqual(['listener', 'postStop']);
  });
});

describe('a reminder', () => {
  scenario('comes once, at its time, and wakes a passivated entity', async (harness) => {
    const { entity, run, system, advance, storedEvents, dueMessages, logs } = harness;
    await run(entity(), (self) => self.reminders.once('key', 3_600_000).add('due'));
    await system.stop(entity());
    await advance(3_599_999);
    expect(await storedEvents()).toEqual([]);
    await advance(1);
    expect([await storedEvents(), await dueMessages(), logs]).toEqual([['due'], [], []]);
  });

  const endings = {
    cancelled: [(self) => self.reminders.cancel(1), []],
    replaced: [(self) => self.reminders.once('1', 50).note('new'), ['new']],
  };
  for (const [ending, [end, expected]] of Object.entries(endings)) {
    for (const [state, ms] of Object.entries({ pending: 5, queued: 30 })) {
      scenario(`is not handled if it was ${ending} while ${state}`, async ({ entity, run, advance, notes }) => {
        const { resolve, promise } = deferred();
        await run(entity(), (self) => self.reminders.every(1, 10).note('old'));
        run(entity(), (self) => promise.then(() => end(self)));
        await advance(ms);
        resolve();
        await advance(1000);
        expect(notes).toEqual(expected);
      });
    }
  }

  for (const [fixedRate, next] of [
    [false, 350],
    [true, 300],
  ]) {
    scenario(`with fixedRate ${fixedRate}, after a tick from 100 to 250, is next due at ${next}`, async (harness) => {
      const { entity, run, action, advance } = harness;
      const { resolve, promise } = deferred();
      let ticks = 0;
      const tick = action(() => ++ticks && promise);
      await run(entity(), (self) => self.reminders.every('key', 100, { fixedRate }).run(tick));
      await advance(250);
      resolve();
      await advance(next - 251);
      expect(ticks).toBe(1);
      await advance(1);
      expect(ticks).toBe(2);
    });
  }

  scenario('that repeats goes on after a rejection, and may cancel itself', async (harness) => {
    const { entity, run, action, advance, dueMessages } = harness;
    let ticks = 0;
    const tick = action((self) => (++ticks < 3 ? Promise.reject(new Rejection('no')) : self.reminders.cancel('key')));
    await run(entity(), (self) => self.reminders.every('key', 10).run(tick));
    await advance(100);
    expect([ticks, await dueMessages()]).toEqual([3, []]);
  });

  scenario('that detached work cancels during a tick stays cancelled', async (harness) => {
    const { entity, run, action, advance, dueMessages } = harness;
    const [cancel, tick] = [deferred(), deferred()];
    await run(entity(), (self) => self.reminders.every('key', 10).run(action(() => tick.promise)));
    const reply = run(entity(), (self) => self.ctx.detach(cancel.promise.then(() => self.reminders.cancel('key'))));
    await advance(10);
    cancel.resolve();
    await reply;
    tick.resolve();
    await advance(0);
    expect(await dueMessages()).toEqual([]);
  });

  scenario('comes again if its handler fails, or its commit does', async (harness) => {
    const { entity, run, action, advance, failCommit, storedEvents } = harness;
    let attempts = 0;
    const flaky = action((self) => {
      if (++attempts === 1) throw new Error('not yet');
      if (attempts < 4) failCommit(attempts === 2 ? 'before' : 'after');
      return self.persist(attempts);
    });
    await run(entity(), (self) => self.reminders.once('key', 0).run(flaky));
    await advance(10_000);
    expect([attempts, await storedEvents()]).toEqual([3, [3]]);
  });

  scenario('waits while the store cannot be read', async ({ entity, run, breakStore, advance, notes, logged }) => {
    await run(entity(), (self) => self.reminders.once('key', 10).note('due'));
    const repair = breakStore('dueMessages');
    await advance(1000);
    repair();
    await advance(1000);
    expect([notes, logged('Reminders and deliveries must wait').length]).toEqual([['due'], 1]);
  });

  const uses = {
    'openJournal names its class': ({ system, List }) => openJournal(system, { types: [List] }),
    'the journal is open, and then is told its class': async ({ system, List, settle }) => {
      await openJournal(system);
      await settle();
      await openJournal(system, { types: [List] });
    },
    'another entity of its class is used': ({ entity }) => entity('b').ask.get(),
    'its class is spawned, and then used as an entity': async ({ system, List, entity, settle }) => {
      await system.spawn(List, { name: 'spawned' }).ask.get();
      await settle();
      await entity('b').ask.get();
    },
  };
  for (const [use, act] of Object.entries(uses)) {
    scenario(`survives the process, and comes once ${use}`, async (harness) => {
      await harness.run(harness.entity(), (self) => self.reminders.once('key', 100).note('due'));
      await harness.reboot();
      await harness.advance(200);
      expect(harness.notes).toEqual([]);
      await act(harness);
      await harness.settle();
      expect(harness.notes).toEqual(['due']);
    });
  }
});

scenario(
  "a kit goes on at the date where its store's last kit left off",
  async ({ entity, run, advance, reboot, storedEvents }) => {
    await advance(3_600_000);
    await run(entity(), (self) => self.reminders.once('key', 10).add(7));
    await reboot();
    await run(entity(), () => {});
    await advance(9);
    expect(await storedEvents()).toEqual([]);
    await advance(1);
    expect(await storedEvents()).toEqual([7]);
  },
);
