import { ActorStoppedError, Rejection, SerializationError } from 'corecast';
import { describe, expect } from 'vitest';
import { deferred, range, rejectionOf, scenario, trackOutcome } from './fixtures/harness.js';

describe('persist', () => {
  for (const when of ['before', 'after']) {
    scenario(`changes neither state nor reply while the store holds it ${when} the write`, async (harness) => {
      const { entity, run, holdCommit, settle } = harness;
      const instance = deferred();
      const release = holdCommit(when);
      const reply = trackOutcome(
        run(entity(), async (self) => {
          instance.resolve(self);
          await self.persist(1, 2);
          return self.state;
        }),
      );
      await settle();
      expect([reply, (await instance.promise).state]).toEqual([{}, []]);
      await release();
      expect(reply).toEqual({ value: [1, 2] });
    });
  }

  scenario('survives the process, and leaves nothing in the log', async ({ entity, reboot, logs, commits }) => {
    await entity().ask.add(1, { at: new Date(5) });
    await entity().ask.add();
    await entity('b').ask.add('other');
    await reboot();
    expect(await entity().ask.add(3)).toEqual([1, { at: new Date(5) }, 3]);
    expect([commits.length, logs]).toEqual([3, []]);
  });

  scenario('shares one write among the actors that wait', async ({ entity, intercept, holdCommit, settle }) => {
    const groups = [];
    intercept('commit', (real, commits) => real(commits).finally(() => groups.push(commits.length)));
    const release = holdCommit();
    entity('first').tell.add(0);
    await settle();
    for (const n of range(20)) entity(`id ${n}`).tell.add(n);
    await settle();
    await release();
    expect(groups).toEqual([1, 20]);
  });

  scenario('stores an event as it was at the call', async ({ entity, run, storedEvents }) => {
    await run(entity(), (self) => {
      const event = { n: 1 };
      self.persist(event);
      self.persist(event);
      event.n = 2;
    });
    expect([await storedEvents(), await entity().ask.get()]).toEqual(range(2).map(() => [{ n: 1 }, { n: 1 }]));
  });

  scenario('stores none of its events if apply throws on one', async ({ entity, storedEvents }) => {
    await entity().ask.add(1);
    await expect(entity().ask.add(2, 'bad', 3)).rejects.toThrow('a bad event');
    expect([await storedEvents(), await entity().ask.add(4)]).toEqual([[1], [1, 4]]);
  });

  scenario('stores none if one cannot be encoded, and names the field', async ({ entity, run, storedEvents }) => {
    const error = await rejectionOf(run(entity(), (self) => self.persist(1, { to: [() => {}] })));
    expect(error).toBeInstanceOf(SerializationError);
    expect(error.message).toContain('an event of list "a": event.to[0]');
    expect(await storedEvents()).toEqual([]);
  });

  scenario(
    'lets a handler catch a refusal and go on, with no trace in state or snapshot',
    async ({ entity, run, reboot }) => {
      const state = await run(entity(), async (self) => {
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
      expect([state, await entity().ask.get()]).toEqual(range(2).map(() => [1, 3]));
    },
    'corecast.persistence.snapshot-every = 1',
  );

  scenario('does the same for a state that is an instance of a class', async ({ List, entity, run, logged }) => {
    class Items extends Array {}
    class WithClassState extends List {
      static retention = { snapshotEvery: 2 };
      initialState() {
        return new Items();
      }
    }
    const state = await run(entity('a', WithClassState), async (self) => {
      await self.persist(1);
      await self.persist('bad').catch(() => {});
      await self.persist(2);
      return [self.state instanceof Items, ...self.state];
    });
    expect(state).toEqual([true, 1, 2]);
    expect(logged('Its events are stored without one')).toHaveLength(1);
  });

  scenario('does not mix up actors whose initial state is one constant', async ({ List, entity }) => {
    const EMPTY = [];
    class WithConstantState extends List {
      initialState() {
        return EMPTY;
      }
    }
    await entity('a', WithConstantState).ask.add(1);
    expect(await entity('b', WithConstantState).ask.add(2)).toEqual([2]);
  });
});

describe('a persist that is not awaited', () => {
  scenario('holds the reply and the mailbox, and keeps its order', async (harness) => {
    const { entity, run, holdCommit, settle } = harness;
    const release = holdCommit();
    const replies = [run(entity(), (self) => void [1, 2, 3].map((n) => self.persist(n))), entity().ask.get()].map(
      trackOutcome,
    );
    await settle();
    expect(replies).toEqual([{}, {}]);
    await release();
    expect(replies).toEqual([{ done: true }, { value: [1, 2, 3] }]);
  });

  const unawaitedWrites = {
    alone: (self) => void self.persist('bad'),
    'before another': (self) => void [self.persist('bad'), self.persist(1)],
    'between others': (self) => void [self.persist(1), self.persist('bad'), self.persist(2)],
    'long before the handler ends': async (self) => {
      self.persist('bad');
      await self.ctx.entity(self.constructor, 'b').ask.get();
    },
  };
  for (const [where, action] of Object.entries(unawaitedWrites)) {
    scenario(`fails its handler if it is refused ${where}`, async ({ entity, run, storedEvents }) => {
      await expect(run(entity(), action)).rejects.toThrow('a bad event');
      expect(await storedEvents()).not.toContain('bad');
    });
  }

  scenario('is stored before a rejection is given', async ({ entity, run, holdCommit, settle }) => {
    const release = holdCommit();
    const reply = trackOutcome(
      run(entity(), (self) => {
        self.persist(1);
        throw new Rejection('no');
      }),
    );
    await settle();
    expect(reply).toEqual({});
    await release();
    expect([reply.error.message, await entity().ask.get()]).toEqual(['no', [1]]);
  });
});

describe('persist works', () => {
  const places = {
    'a piped callback': (self) => self.ctx.pipe(Promise.resolve('x'), (event) => void self.persist(event)),
    'detached work': (self) => self.ctx.detach(Promise.resolve().then(() => void self.persist('x'))),
    'a timer': (self) => self.ctx.timers.once('key', 10).add('x'),
    'a handler set by become': (self) => {
      self.ctx.become({ note: (event) => void self.persist(event) });
      self.ctx.self.tell.note('x');
    },
    'a listener': (self) => {
      self.ctx.events.subscribe('topic', (event) => self.persist(event));
      self.ctx.events.publish('topic', 'x');
    },
  };
  for (const [place, action] of Object.entries(places)) {
    scenario(`in ${place}`, async ({ entity, run, advance, storedEvents, logs }) => {
      await run(entity(), action);
      await advance(10);
      expect([await storedEvents(), await entity().ask.get(), logs]).toEqual([['x'], ['x'], []]);
    });
  }

  scenario('in a stream, where an item means stored', async ({ entity, action, holdCommit, settle }) => {
    const release = holdCommit();
    const items = entity().stream.run(
      action(async function* (self) {
        for (const n of [1, 2]) {
          self.persist(n);
          yield n;
        }
      }),
    );
    const first = trackOutcome(items.next());
    await settle();
    expect(first).toEqual({});
    await release();
    expect([first.value.value, (await items.next()).value, await entity().ask.get()]).toEqual([1, 2, [1, 2]]);
  });

  scenario('in the hooks, which see the recovered state, awaited or not', async ({ List, entity, system, kit }) => {
    class WritesInHooks extends List {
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
    const ref = entity('a', WritesInHooks);
    expect(await ref.ask.get()).toEqual(['start 0']);
    await system.stop(ref);
    expect(await ref.ask.get()).toEqual(['start 0', 'stop', 'stopped', 'start 3']);
    await kit.restart(ref);
    expect((await ref.ask.get()).slice(4)).toEqual(['restart', 'stop', 'stopped', 'start 7']);
  });

  scenario('in detached work beside other handlers, each of which answers for its own', async (harness) => {
    const { entity, run, settle } = harness;
    const [first, second] = [deferred(), deferred()];
    const detached = trackOutcome(
      run(entity(), (self) => self.ctx.detach(first.promise.then(() => void self.persist('bad')))),
    );
    const handler = run(entity(), async (self) => {
      await self.persist(1);
      await second.promise;
      await self.persist(2);
      return self.state;
    });
    await settle();
    first.resolve();
    await settle();
    second.resolve();
    expect([await handler, detached.error.message]).toEqual([[1, 2], 'a bad event']);
  });

  scenario('no more once the instance has stopped', async ({ entity, run, system, storedEvents }) => {
    let instance;
    await run(entity(), (self) => {
      instance = self;
    });
    await system.stop(entity());
    await expect(instance.persist(1)).rejects.toBeInstanceOf(ActorStoppedError);
    expect(await storedEvents()).toEqual([]);
  });
});

describe('save', () => {
  scenario('changes the state only after the commit, to a copy that survives the process', async (harness) => {
    const { Box, entity, run, holdCommit, settle, reboot } = harness;
    const release = holdCommit('after');
    let instance;
    run(entity('a', Box), (self) => {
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
    expect(await entity('a', Box).ask.get()).toEqual({ items: new Set([1]) });
  });

  scenario('keeps undefined, and refuses what cannot be stored', async ({ Box, entity, run }) => {
    await entity('a', Box).ask.put(undefined);
    await expect(run(entity('a', Box), (self) => self.save({ at: Symbol() }))).rejects.toThrow('box "a": state.at');
    expect(await entity('a', Box).ask.get()).toBe(undefined);
  });
});
