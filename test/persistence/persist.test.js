import { ActorStoppedError, Rejection, SerializationError } from 'corecast';
import { describe, expect } from 'vitest';
import { follow, gate, range, rejectionOf, scenario } from './world.js';

describe('persist', () => {
  for (const when of ['before', 'after']) {
    scenario(`changes neither state nor reply while the store holds it ${when} the write`, async (world) => {
      const { list, run, holdCommit, settle } = world;
      const instance = gate();
      const release = holdCommit(when);
      const reply = follow(
        run(list(), async (self) => {
          instance.open(self);
          await self.persist(1, 2);
          return self.state;
        }),
      );
      await settle();
      expect([reply, (await instance.passed).state]).toEqual([{}, []]);
      await release();
      expect(reply).toEqual({ value: [1, 2] });
    });
  }

  scenario('outlasts the process, and leaves nothing in the log', async ({ list, reboot, logs, commits }) => {
    await list().ask.add(1, { at: new Date(5) });
    await list().ask.add();
    await list('b').ask.add('other');
    await reboot();
    expect(await list().ask.add(3)).toEqual([1, { at: new Date(5) }, 3]);
    expect([commits.length, logs]).toEqual([3, []]);
  });

  scenario('shares one write among the actors that wait', async ({ list, wrap, holdCommit, settle }) => {
    const groups = [];
    wrap('commit', (real, commits) => real(commits).finally(() => groups.push(commits.length)));
    const release = holdCommit();
    list('first').tell.add(0);
    await settle();
    for (const n of range(20)) list(`id ${n}`).tell.add(n);
    await settle();
    await release();
    expect(groups).toEqual([1, 20]);
  });

  scenario('stores an event as it was at the call', async ({ list, run, stored }) => {
    await run(list(), (self) => {
      const event = { n: 1 };
      self.persist(event);
      self.persist(event);
      event.n = 2;
    });
    expect([await stored(), await list().ask.get()]).toEqual(range(2).map(() => [{ n: 1 }, { n: 1 }]));
  });

  scenario('stores none of its events if apply throws on one', async ({ list, stored }) => {
    await list().ask.add(1);
    await expect(list().ask.add(2, 'bad', 3)).rejects.toThrow('a bad event');
    expect([await stored(), await list().ask.add(4)]).toEqual([[1], [1, 4]]);
  });

  scenario('stores none if one cannot be encoded, and names the field', async ({ list, run, stored }) => {
    const error = await rejectionOf(run(list(), (self) => self.persist(1, { to: [() => {}] })));
    expect(error).toBeInstanceOf(SerializationError);
    expect(error.message).toContain('an event of list "a": event.to[0]');
    expect(await stored()).toEqual([]);
  });

  scenario(
    'lets a handler catch a refusal and go on, with no trace in state or snapshot',
    async ({ list, run, reboot }) => {
      const state = await run(list(), async (self) => {
        await self.persist(1);
        try {
          await self.persist(2, 'bad');
        } catch {
          await self.persist(3);
        }
        await self.persist('bad').catch(() => {});
        return self.state;
      });
      await reboot();
      expect([state, await list().ask.get()]).toEqual(range(2).map(() => [1, 3]));
    },
    'corecast.persistence.snapshot-every = 1',
  );

  scenario('does the same for a state that is an instance of a class', async ({ List, list, run, logged }) => {
    class Items extends Array {}
    class Classy extends List {
      static retention = { snapshotEvery: 2 };
      initialState() {
        return new Items();
      }
    }
    const state = await run(list('a', Classy), async (self) => {
      await self.persist(1);
      await self.persist('bad').catch(() => {});
      await self.persist(2);
      return [self.state instanceof Items, ...self.state];
    });
    expect(state).toEqual([true, 1, 2]);
    expect(logged('Its events are stored without one')).toHaveLength(1);
  });

  scenario('does not mix up actors whose initial state is one constant', async ({ List, list }) => {
    const EMPTY = [];
    class Sharing extends List {
      initialState() {
        return EMPTY;
      }
    }
    await list('a', Sharing).ask.add(1);
    expect(await list('b', Sharing).ask.add(2)).toEqual([2]);
  });
});

describe('a persist that is not awaited', () => {
  scenario('holds the reply and the mailbox, and keeps its order', async (world) => {
    const { list, run, holdCommit, settle } = world;
    const release = holdCommit();
    const replies = [run(list(), (self) => void [1, 2, 3].map((n) => self.persist(n))), list().ask.get()].map(follow);
    await settle();
    expect(replies).toEqual([{}, {}]);
    await release();
    expect(replies).toEqual([{ done: true }, { value: [1, 2, 3] }]);
  });

  const careless = {
    alone: (self) => void self.persist('bad'),
    'before another': (self) => void [self.persist('bad'), self.persist(1)],
    'between others': (self) => void [self.persist(1), self.persist('bad'), self.persist(2)],
    'long before the handler ends': async (self) => {
      self.persist('bad');
      await self.ctx.entity(self.constructor, 'b').ask.get();
    },
  };
  for (const [where, deed] of Object.entries(careless)) {
    scenario(`fails its handler if it is refused ${where}`, async ({ list, run, stored }) => {
      await expect(run(list(), deed)).rejects.toThrow('a bad event');
      expect(await stored()).not.toContain('bad');
    });
  }

  scenario('is stored before a rejection is given', async ({ list, run, holdCommit, settle }) => {
    const release = holdCommit();
    const reply = follow(
      run(list(), (self) => {
        self.persist(1);
        throw new Rejection('no');
      }),
    );
    await settle();
    expect(reply).toEqual({});
    await release();
    expect([reply.error.message, await list().ask.get()]).toEqual(['no', [1]]);
  });
});

describe('persist works', () => {
  const places = {
    'a piped callback': (self) => self.ctx.pipe(Promise.resolve('x'), (event) => void self.persist(event)),
    'detached work': (self) => self.ctx.detach(Promise.resolve().then(() => void self.persist('x'))),
    'a timer': (self) => self.ctx.timers.once('key', 10).add('x'),
    'an overlay': (self) => {
      self.ctx.become({ note: (event) => void self.persist(event) });
      self.ctx.self.tell.note('x');
    },
    'a listener': (self) => {
      self.ctx.events.subscribe('topic', (event) => self.persist(event));
      self.ctx.events.publish('topic', 'x');
    },
  };
  for (const [place, deed] of Object.entries(places)) {
    scenario(`in ${place}`, async ({ list, run, advance, stored, logs }) => {
      await run(list(), deed);
      await advance(10);
      expect([await stored(), await list().ask.get(), logs]).toEqual([['x'], ['x'], []]);
    });
  }

  scenario('in a stream, where an item means stored', async ({ list, deed, holdCommit, settle }) => {
    const release = holdCommit();
    const items = list().stream.run(
      deed(async function* (self) {
        for (const n of [1, 2]) {
          self.persist(n);
          yield n;
        }
      }),
    );
    const first = follow(items.next());
    await settle();
    expect(first).toEqual({});
    await release();
    expect([first.value.value, (await items.next()).value, await list().ask.get()]).toEqual([1, 2, [1, 2]]);
  });

  scenario('in the hooks, which see the recovered state, awaited or not', async ({ List, list, system, kit }) => {
    class Hooked extends List {
      preStart() {
        this.persist(`start ${this.state.length}`);
      }
      preRestart() {
        this.persist('restart');
        return super.preRestart();
      }
      postStop() {
        this.persist('stop');
        this.persist('stopped');
      }
    }
    const ref = list('a', Hooked);
    expect(await ref.ask.get()).toEqual(['start 0']);
    await system.stop(ref);
    expect(await ref.ask.get()).toEqual(['start 0', 'stop', 'stopped', 'start 3']);
    await kit.restart(ref);
    expect((await ref.ask.get()).slice(4)).toEqual(['restart', 'stop', 'stopped', 'start 7']);
  });

  scenario('in detached work beside other handlers, each of which answers for its own', async (world) => {
    const { list, run, settle } = world;
    const [first, second] = [gate(), gate()];
    const detached = follow(run(list(), (self) => self.ctx.detach(first.passed.then(() => void self.persist('bad')))));
    const handler = run(list(), async (self) => {
      await self.persist(1);
      await second.passed;
      await self.persist(2);
      return self.state;
    });
    await settle();
    first.open();
    await settle();
    second.open();
    expect([await handler, detached.error.message]).toEqual([[1, 2], 'a bad event']);
  });

  scenario('no more once the instance has stopped', async ({ list, run, system, stored }) => {
    let instance;
    await run(list(), (self) => {
      instance = self;
    });
    await system.stop(list());
    await expect(instance.persist(1)).rejects.toBeInstanceOf(ActorStoppedError);
    expect(await stored()).toEqual([]);
  });
});

describe('save', () => {
  scenario('changes the state only after the commit, to a copy that outlasts the process', async (world) => {
    const { Box, list, run, holdCommit, settle, reboot } = world;
    const release = holdCommit('after');
    let instance;
    run(list('a', Box), (self) => {
      instance = self;
      const state = { items: new Set([1]) };
      self.save(state);
      state.items.add(2);
    });
    await settle();
    expect(instance.state).toEqual({ empty: true });
    await release();
    expect(instance.state).toEqual({ items: new Set([1]) });
    await reboot();
    expect(await list('a', Box).ask.get()).toEqual({ items: new Set([1]) });
  });

  scenario('keeps undefined, and refuses what cannot be stored', async ({ Box, list, run }) => {
    await list('a', Box).ask.put(undefined);
    await expect(run(list('a', Box), (self) => self.save({ at: Symbol() }))).rejects.toThrow('box "a": state.at');
    expect(await list('a', Box).ask.get()).toBe(undefined);
  });
});
