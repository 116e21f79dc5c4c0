import { Rejection } from 'corecast';
import { openJournal } from 'corecast/persistence';
import { describe, expect } from 'vitest';
import { follow, gate, scenario } from './world.js';

const kinds = ({ events, messages = [] }) => [...events, ...messages.map(({ kind }) => kind)];

describe('a reminder is stored', () => {
  scenario('with the next persist, even one that waits behind another', async ({ list, run, commits }) => {
    await run(list(), (self) => {
      self.persist(1);
      self.persist(2);
      self.reminders.once('key', 10).note('x');
      self.persist(3);
    });
    expect(commits.map(kinds)).toEqual([['1'], ['2'], ['3', 'clear', 'add']]);
  });

  scenario('with the next save', async ({ Box, list, run, commits, advance }) => {
    await run(list('a', Box), (self) => {
      self.reminders.once('key', 10).put('later');
      return self.save('now');
    });
    expect(commits).toMatchObject([{ snapshot: '"now"', messages: [{ kind: 'clear' }, { kind: 'add' }] }]);
    await advance(10);
    expect(await list('a', Box).ask.get()).toBe('later');
  });

  scenario('or else before the reply', async ({ list, run, holdCommit, settle, waiting }) => {
    const release = holdCommit();
    const reply = follow(run(list(), (self) => self.reminders.once('key', 10).note('x')));
    await settle();
    expect(reply).toEqual({});
    await release();
    expect([reply, (await waiting()).length]).toEqual([{ done: true }, 1]);
  });

  const undoings = {
    'its handler fails': () => Promise.reject(new Error('no')),
    'its handler rejects': () => Promise.reject(new Rejection('no')),
    'its persist is refused': (self) => self.persist('bad').catch(() => {}),
  };
  for (const [undoing, undo] of Object.entries(undoings)) {
    scenario(`never if ${undoing}`, async ({ list, run, waiting }) => {
      const deed = (self) => {
        self.reminders.once('key', 10).note('x');
        return undo(self);
      };
      await run(list(), deed).catch(() => {});
      await list().ask.add(1);
      expect(await waiting()).toEqual([]);
    });
  }

  scenario('from detached work, whatever other handlers do meanwhile', async ({ list, run, advance, notes }) => {
    const { open, passed } = gate();
    const work = async (self) => {
      self.reminders.once('detached', 10).note('kept');
      await passed;
    };
    const reply = run(list(), (self) => self.ctx.detach(work(self)));
    await run(list(), () => Promise.reject(new Rejection('no'))).catch(open);
    await reply;
    await advance(10);
    expect(notes).toEqual(['kept']);
  });

  scenario('from postStop, and from a listener', async ({ List, list, run, system, advance, notes }) => {
    class Parting extends List {
      postStop() {
        if (notes.length === 0) this.reminders.once('stop', 20).note('postStop');
      }
    }
    const ref = list('a', Parting);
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
  scenario('comes once, at its time, and wakes a passivated entity', async (world) => {
    const { list, run, system, advance, stored, waiting, logs } = world;
    await run(list(), (self) => self.reminders.once('key', 3_600_000).add('due'));
    await system.stop(list());
    await advance(3_599_999);
    expect(await stored()).toEqual([]);
    await advance(1);
    expect([await stored(), await waiting(), logs]).toEqual([['due'], [], []]);
  });

  const endings = {
    cancelled: [(self) => self.reminders.cancel(1), []],
    replaced: [(self) => self.reminders.once('1', 50).note('new'), ['new']],
  };
  for (const [ending, [end, expected]] of Object.entries(endings)) {
    for (const [state, ms] of Object.entries({ pending: 5, queued: 30 })) {
      scenario(`is not handled if it was ${ending} while ${state}`, async ({ list, run, advance, notes }) => {
        const { open, passed } = gate();
        await run(list(), (self) => self.reminders.every(1, 10).note('old'));
        run(list(), (self) => passed.then(() => end(self)));
        await advance(ms);
        open();
        await advance(1000);
        expect(notes).toEqual(expected);
      });
    }
  }

  for (const [fixedRate, next] of [
    [false, 350],
    [true, 300],
  ]) {
    scenario(`with fixedRate ${fixedRate}, after a tick from 100 to 250, is next due at ${next}`, async (world) => {
      const { list, run, deed, advance } = world;
      const { open, passed } = gate();
      let ticks = 0;
      const tick = deed(() => ++ticks && passed);
      await run(list(), (self) => self.reminders.every('key', 100, { fixedRate }).run(tick));
      await advance(250);
      open();
      await advance(next - 251);
      expect(ticks).toBe(1);
      await advance(1);
      expect(ticks).toBe(2);
    });
  }

  scenario('that repeats goes on after a rejection, and may cancel itself', async (world) => {
    const { list, run, deed, advance, waiting } = world;
    let ticks = 0;
    const tick = deed((self) => (++ticks < 3 ? Promise.reject(new Rejection('no')) : self.reminders.cancel('key')));
    await run(list(), (self) => self.reminders.every('key', 10).run(tick));
    await advance(100);
    expect([ticks, await waiting()]).toEqual([3, []]);
  });

  scenario('that detached work cancels during a tick stays cancelled', async (world) => {
    const { list, run, deed, advance, waiting } = world;
    const [cancel, tick] = [gate(), gate()];
    await run(list(), (self) => self.reminders.every('key', 10).run(deed(() => tick.passed)));
    const reply = run(list(), (self) => self.ctx.detach(cancel.passed.then(() => self.reminders.cancel('key'))));
    await advance(10);
    cancel.open();
    await reply;
    tick.open();
    await advance(0);
    expect(await waiting()).toEqual([]);
  });

  scenario('comes again if its handler fails, or its commit does', async (world) => {
    const { list, run, deed, advance, failCommit, stored } = world;
    let attempts = 0;
    const flaky = deed((self) => {
      if (++attempts === 1) throw new Error('not yet');
      if (attempts < 4) failCommit(attempts === 2 ? 'before' : 'after');
      return self.persist(attempts);
    });
    await run(list(), (self) => self.reminders.once('key', 0).run(flaky));
    await advance(10_000);
    expect([attempts, await stored()]).toEqual([3, [3]]);
  });

  scenario('waits while the store cannot be read', async ({ list, run, fail, advance, notes, logged }) => {
    await run(list(), (self) => self.reminders.once('key', 10).note('due'));
    const mend = fail('dueMessages');
    await advance(1000);
    mend();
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
    'another entity of its class is used': ({ list }) => list('b').ask.get(),
    'its class is spawned, and then used as an entity': async ({ system, List, list, settle }) => {
      await system.spawn(List, { name: 'spawned' }).ask.get();
      await settle();
      await list('b').ask.get();
    },
  };
  for (const [use, act] of Object.entries(uses)) {
    scenario(`outlasts the process, and comes once ${use}`, async (world) => {
      await world.run(world.list(), (self) => self.reminders.once('key', 100).note('due'));
      await world.reboot();
      await world.advance(200);
      expect(world.notes).toEqual([]);
      await act(world);
      await world.settle();
      expect(world.notes).toEqual(['due']);
    });
  }
});

scenario(
  "a kit goes on at the date where its store's last kit left off",
  async ({ list, run, advance, reboot, stored }) => {
    await advance(3_600_000);
    await run(list(), (self) => self.reminders.once('key', 10).add(7));
    await reboot();
    await run(list(), () => {});
    await advance(9);
    expect(await stored()).toEqual([]);
    await advance(1);
    expect(await stored()).toEqual([7]);
  },
);
