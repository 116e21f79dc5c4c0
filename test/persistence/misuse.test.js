import { Actor } from 'corecast';
import { caughtUp, openJournal, Projection, query } from 'corecast/persistence';
import { describe, expect } from 'vitest';
import { scenario } from './fixtures/harness.js';

class Plain extends Actor {}

describe('hooks and base methods', () => {
  scenario('are no messages, even where a class declares them', async ({ List, Box, entity, system, commits }) => {
    class Open extends List {
      persist(...events) {
        return super.persist(...events);
      }
    }
    class View extends Projection {
      static typeName = 'view';
      static sources = [List];
      handle() {}
    }
    const common = ['initialState', 'state', 'reminders', 'reliably', 'persistenceId', 'postStop'];
    const refs = [
      [entity('a', Open), [...common, 'apply', 'persist']],
      [entity('a', Box), [...common, 'save']],
      [system.spawn(View), ['handle', 'sql']],
    ];
    for (const [ref, names] of refs) {
      for (const name of names) await expect(ref.ask[name](1), name).rejects.toMatchObject({ code: 'UNKNOWN_METHOD' });
    }
    expect(commits).toEqual([]);
  });

  scenario('cannot be stored as messages, and nor can a misspelt name', async ({ List, Box, entity, run, commits }) => {
    for (const name of ['ad', 'apply', 'persist', 'initialState', 'state', 'reliably', 'preStart']) {
      const refusal = `List has no message ${name}()`;
      await expect(run(entity(), (self) => self.reminders.once('key', 1)[name]())).rejects.toThrow(refusal);
      await expect(run(entity(), (self) => self.reliably(List, 'b')[name]())).rejects.toThrow(refusal);
    }
    await expect(run(entity(), (self) => self.reliably(Box, 'b').save())).rejects.toThrow('Box has no message save()');
    expect(commits).toEqual([]);
  });
});

describe('a clear error', () => {
  const statics = {
    'needs a typeName': { typeName: undefined },
    'version must be a whole number': { version: 0 },
    'retention.snapshotEvery must be a whole number': { retention: { snapshotEvery: 0 } },
    'retention.keepEvents must be a whole number': { retention: { keepEvents: 1.5 } },
    snapshotEvry: { retention: { snapshotEvry: 1 } },
  };
  scenario('is given for a class with wrong statics', async ({ List, system }) => {
    for (const [text, wrong] of Object.entries(statics)) {
      const ref = system.spawn(Object.assign(class extends List {}, wrong), { args: ['a'] });
      await expect(system.ready(ref)).rejects.toThrow(text);
    }
  });

  scenario('is given for a spawned actor with no lasting id, or with reminders', async ({ List, system, run }) => {
    await expect(system.ready(system.spawn(List))).rejects.toThrow('List needs a lasting id');
    const reply = run(system.spawn(List, { name: 'a' }), (self) => self.reminders.cancel('key'));
    await expect(reply).rejects.toMatchObject({ code: 'NOT_AN_ENTITY' });
  });

  scenario('is given for a constructor that uses the state', async ({ List, entity }) => {
    class ReadsStateEarly extends List {
      size = this.state.length;
    }
    await expect(entity('a', ReadsStateEarly).ask.get()).rejects.toThrow('This ReadsStateEarly has yet to recover');
  });

  scenario(
    'is given for an apply that returns no state, or that stores something',
    async ({ List, system, commits }) => {
      const applies = [
        [() => {}, 'must return the new state at once'],
        [async (_, state) => state, 'must return the new state at once'],
        [(self) => self.persist(2), 'apply must only return the new state'],
        [(self) => self.reliably(List, 'b').add(2), 'apply must only return the new state'],
      ];
      for (const [index, [apply, text]] of applies.entries()) {
        class Wrong extends List {
          apply(state) {
            return apply(this, state);
          }
        }
        await expect(system.spawn(Wrong, { args: [`a${index}`] }).ask.add(1)).rejects.toThrow(text);
      }
      expect(commits).toEqual([]);
    },
  );

  scenario('is given for a wrong reminder or delivery', async ({ List, entity, run }) => {
    const actions = [
      [(self) => self.reminders.once({}, 1), 'key is a string or a number'],
      [(self) => self.reminders.once('key', Number.NaN), 'delay must be from 0 ms'],
      [(self) => self.reminders.every('key', 0), 'delay must be from 1 ms'],
      [(self) => self.reminders.every('key', 1, { fixedrate: true }), 'fixedrate'],
      [(self) => self.reminders.once('key', 1).note(self.ctx.self), 'Cannot store note() for list "a"'],
      [(self) => self.reliably(Plain, 'b'), 'reliably takes classes that extend EventSourced or Durable'],
      [(self) => self.reliably(List, 1), 'must be a string'],
    ];
    for (const [action, text] of actions) await expect(run(entity(), action)).rejects.toThrow(text);
  });

  scenario('is given for a wrong projection', async ({ List, Box, system }) => {
    const viewOf = (sources) =>
      class View extends Projection {
        static typeName = 'view';
        static sources = sources;
        write() {
          this.sql('SELECT 1');
        }
      };
    for (const sources of [undefined, [], [Box]]) {
      await expect(system.ready(system.spawn(viewOf(sources)))).rejects.toThrow('View needs static sources');
    }
    await expect(system.spawn(viewOf([List])).ask.write()).rejects.toThrow('only in preStart and in handle');
  });

  scenario('is given for a wrong call of an operation', async ({ List, system }) => {
    await expect(openJournal({ types: [List] })).rejects.toThrow('openJournal takes a system or a ctx');
    await expect(openJournal(system, { types: List })).rejects.toThrow('a list of classes');
    await expect(openJournal(system, { types: [Plain] })).rejects.toThrow('extend EventSourced or Durable');
    await expect(caughtUp(system, List)).rejects.toThrow('caughtUp takes a class that extends Projection');
    await expect(query('SELECT 1')).rejects.toThrow('query takes a system or a ctx');
    await expect(query(system, 'SELECT $1', true)).rejects.toThrow('$1 must be a string');
    await expect(query(system, 'SELECT 1')).rejects.toThrow("The test kit's store runs no SQL");
  });
});
