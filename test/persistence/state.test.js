/** What is recovered equals what was acknowledged. */
import { Rejection } from 'corecast';
import { describe, expect } from 'vitest';
import { deferred, range, scenario } from './fixtures/harness.js';

const EVERY_TWO = 'corecast.persistence.snapshot-every = 2';

/** A class whose `apply` calls the function that an event numbers, with the state. */
function classOf(List, initialState, ...changes) {
  return class Custom extends List {
    initialState() {
      return initialState();
    }
    apply(state, index) {
      return changes[index](state, this) ?? state;
    }
  };
}

describe('an object that is held in two places is still one', () => {
  scenario(
    'after a snapshot',
    async ({ List, entity, run, reboot }) => {
      const Cart = classOf(
        List,
        () => ({ list: [], byId: new Map() }),
        (state) => void state.byId.set('tea', state.list[state.list.push({ count: 0 }) - 1]),
        (state) => void state.byId.get('tea').count++,
      );
      await entity('a', Cart).ask.add(0, 1);
      await reboot();
      await entity('a', Cart).ask.add(1, 1, 1);
      await reboot();
      expect(
        await run(entity('a', Cart), ({ state }) => [state.list, state.list[0] === state.byId.get('tea')]),
      ).toEqual([[{ count: 4 }], true]);
    },
    EVERY_TWO,
  );

  scenario('in an event, a saved state and the arguments of a stored message', async (harness) => {
    const { Box, entity, run } = harness;
    const item = {};
    await run(entity(), (self) => {
      self.reliably(Box, 'a').put([item, item]);
      return self.persist([item, item]);
    });
    await harness.settle();
    await harness.reboot();
    expect(await run(entity(), ({ state: [[first, second]] }) => first === second)).toBe(true);
    expect(await run(entity('a', Box), ({ state: [first, second] }) => first !== undefined && first === second)).toBe(
      true,
    );
  });
});

describe('a snapshot behaves like the state', () => {
  scenario(
    'with an index that has no prototype',
    async ({ List, entity, run, reboot }) => {
      const Words = classOf(
        List,
        () => null,
        () => Object.create(null),
      );
      await entity('a', Words).ask.add(0, 0);
      await reboot();
      expect(await run(entity('a', Words), ({ state }) => 'constructor' in state)).toBe(false);
    },
    EVERY_TWO,
  );

  scenario(
    'or is left out, with a getter',
    async ({ List, entity, run, reboot, logged }) => {
      const initial = () => ({
        items: [],
        get count() {
          return this.items.length;
        },
      });
      const Counted = classOf(List, initial, (state) => void state.items.push(1));
      await entity('a', Counted).ask.add(0, 0);
      await reboot();
      await run(entity('a', Counted), (self) => self.persist(0));
      expect([
        await run(entity('a', Counted), ({ state }) => state.count),
        logged('state.count: a getter').length,
      ]).toEqual([3, 1]);
    },
    EVERY_TWO,
  );
});

describe('a change to this.state outside apply is never stored', () => {
  const initial = () => ({
    n: 0,
    deep: { list: [2, 1] },
    map: new Map([[1, {}]]),
    set: new Set(),
    at: new Date(0),
    bytes: Buffer.of(0),
  });
  const count = (state) => void state.n++;
  const refuse = () => {
    throw new Rejection('no');
  };
  const mutate = ({ state }) => {
    state.extra = true;
    state.deep.list.sort();
    state.map.get(1).extra = true;
    state.set.add(1);
    state.at.setTime(1);
    state.bytes[0] = 1;
  };
  const moments = {
    'before the first write': () => {},
    'after a write': (ref) => ref.ask.add(0),
    'after a recovery': (ref, { system }) => ref.ask.add(0, 0).then(() => system.stop(ref)),
    'after an event that was refused': (ref) => expect(ref.ask.add(1)).rejects.toThrow('no'),
  };
  for (const [moment, prepare] of Object.entries(moments)) {
    scenario(
      `${moment}, and fails its handler`,
      async (harness) => {
        const { List, entity, run } = harness;
        const Rich = classOf(List, initial, count, refuse);
        await prepare(entity('a', Rich), harness);
        const { n } = await entity('a', Rich).ask.get();
        await expect(run(entity('a', Rich), mutate)).rejects.toThrow('Custom changed this.state outside apply');
        const expected = { ...initial(), n: n + 2 };
        expect(await entity('a', Rich).ask.add(0, 0)).toEqual(expected);
        await harness.reboot();
        expect(await entity('a', Rich).ask.get()).toEqual(expected);
      },
      EVERY_TWO,
    );
  }

  const changes = {
    'a new field': (state) => Object.assign(state, { extra: undefined }),
    'a deleted field': (state) => delete state.n,
    'the order of a list': (state) => state.deep.list.sort(),
    'the length of a list': (state) => state.deep.list.pop(),
    'a Map': (state) => state.map.clear(),
    'a value in a Map': (state) => Object.assign(state.map.get(1), { extra: 1 }),
    'a Set': (state) => state.set.add(1),
    'a Date': (state) => state.at.setTime(1),
    'a Buffer': (state) => state.bytes.fill(1),
  };
  scenario('whatever is changed, and whether or not the handler then throws', async ({ List, Box, entity, run }) => {
    for (const Base of [List, Box]) {
      const ref = entity('a', classOf(Base, initial));
      for (const [what, change] of Object.entries(changes)) {
        await expect(run(ref, ({ state }) => void change(state))).rejects.toThrow('the change has been undone');
        await expect(run(ref, ({ state }) => refuse(change(state)))).rejects.toThrow('no');
        expect(Object.entries(await ref.ask.get()), what).toEqual(Object.entries(initial()));
      }
    }
  });

  scenario('nor is an event that may have been computed from it', async ({ entity, run, storedEvents }) => {
    await expect(run(entity(), (self) => self.persist(self.state.push('x')))).rejects.toThrow('outside apply');
    expect([await storedEvents(), await entity().ask.get()]).toEqual([[], []]);
  });

  scenario('nor does an event build on it, if it is made during or after a write', async ({ entity, run }) => {
    const during = (self) => [self.persist(1), self.state.push('x')][0];
    const after = async (self) => {
      const { state } = self;
      await self.persist(2);
      state.push('x');
    };
    for (const action of [during, after]) await expect(run(entity(), action)).rejects.toThrow('outside apply');
    expect(await entity().ask.get()).toEqual([1, 2]);
  });

  scenario('nor does it fail detached work, if another handler made it', async ({ entity, run }) => {
    const { resolve, promise } = deferred();
    const detached = run(entity(), (self) => self.ctx.detach(promise.then(() => self.persist(1))));
    await expect(run(entity(), ({ state }) => refuse(state.push('x')))).rejects.toThrow('no');
    resolve();
    await detached;
    expect(await entity().ask.get()).toEqual([1]);
  });

  scenario(
    'deep in a large state, it is undone at the next snapshot',
    async ({ List, entity, run, reboot, logged }) => {
      const large = () => ({ n: 0, items: range(5000) });
      const Large = classOf(List, large, count);
      await expect(run(entity('a', Large), ({ state }) => state.n++)).rejects.toThrow('outside apply');
      await run(entity('a', Large), ({ state }) => state.items.pop());
      expect(await entity('a', Large).ask.add(0, 0)).toEqual({ ...large(), n: 2 });
      expect(logged('It was changed outside apply')).toHaveLength(1);
      await reboot();
      expect(await entity('a', Large).ask.get()).toEqual({ ...large(), n: 2 });
    },
    EVERY_TWO,
  );

  scenario('a getter, or an instance that changes as it is read, is no change', async ({ List, entity, run }) => {
    class Lazy {
      get total() {
        this.cached ??= 7;
        return this.cached;
      }
    }
    const lazy = () => ({
      lazy: new Lazy(),
      get fresh() {
        return [];
      },
    });
    expect(await run(entity('a', classOf(List, lazy)), ({ state }) => state.lazy.total)).toBe(7);
  });
});

describe('a change to the state of a Durable', () => {
  const refuse = () => {
    throw new Rejection('no');
  };

  scenario('is stored if its handler saves it, awaited or not', async ({ Box, entity, run, reboot }) => {
    await entity('a', Box).ask.put({ n: 0 });
    await run(entity('a', Box), async (self) => {
      self.state.n++;
      await null;
      await self.save(self.state);
      self.state.n++;
      void self.save(self.state);
    });
    await reboot();
    expect(await entity('a', Box).ask.get()).toEqual({ n: 2 });
  });

  scenario('fails a handler that does not save it, however large the state', async ({ Box, entity, run, reboot }) => {
    await entity('a', Box).ask.put({ items: range(5000) });
    await expect(run(entity('a', Box), ({ state }) => state.items.pop())).rejects.toThrow('did not save it');
    await run(entity('a', Box), (self) => self.save({ ...self.state, n: 1 }));
    await reboot();
    expect(await entity('a', Box).ask.get()).toEqual({ items: range(5000), n: 1 });
  });

  scenario('is undone if its save is refused, and the handler may catch that', async ({ Box, entity, run }) => {
    const action = (self) => self.save(Object.assign(self.state, { format: String })).catch(({ name }) => name);
    expect(await run(entity('a', Box), action)).toBe('SerializationError');
    expect(await entity('a', Box).ask.get()).toEqual({ empty: true });
  });

  scenario('by detached work survives other handlers, and then fails none', async ({ Box, entity, run, logged }) => {
    for (const saves of [true, false]) {
      const { resolve, promise } = deferred();
      const detached = run(entity('a', Box), (self) => {
        self.state.saves = saves;
        return self.ctx.detach(promise.then(() => saves && self.save(self.state)));
      });
      await entity('a', Box).ask.get();
      resolve();
      await detached;
      expect(await entity('a', Box).ask.get()).toEqual({ empty: true, saves: true });
    }
    expect(logged('did not save it')).toHaveLength(1);
  });

  scenario('is undone if its handler throws', async ({ Box, entity, run, reboot }) => {
    const halfway = (self) => {
      self.state.half = true;
      refuse();
    };
    for (const n of [1, 2]) {
      await expect(run(entity('a', Box), halfway)).rejects.toThrow('no');
      await run(entity('a', Box), (self) => self.save(Object.assign(self.state, { n })));
    }
    await reboot();
    expect(await entity('a', Box).ask.get()).toEqual({ empty: true, n: 2 });
  });
});

scenario('within apply, this.state is its argument, in a recovery too', async ({ List, entity, reboot }) => {
  const Counter = classOf(
    List,
    () => 0,
    (_, self) => self.state + 1,
  );
  expect(await entity('a', Counter).ask.add(0, 0)).toBe(2);
  await reboot();
  expect(await entity('a', Counter).ask.get()).toBe(2);
});

describe('an initial state that cannot be copied', () => {
  class Money {
    cents = 0;
  }
  const [money, items] = [new Money(), []];
  const shared = {
    state: money,
    'state.total': () => ({ total: money }),
    'state.items': () => ({ total: new Money(), items }),
    'state.prices': () => ({ prices: new Map([['tea', money]]) }),
    'state.frozen.items': Object.freeze({ frozen: Object.freeze(Object.assign(new Money(), { items })) }),
    'state.seen': Object.freeze({ seen: Object.freeze(new Set()), format: String }),
  };
  scenario('is refused if actors would share a part of it', async ({ List, Box, system }) => {
    for (const [path, initial] of Object.entries(shared)) {
      for (const Base of [List, Box]) {
        const type = classOf(Base, typeof initial === 'function' ? initial : () => initial);
        const refusal = `Custom.initialState() returns the same ${path} at each call`;
        await expect(system.ready(system.spawn(type, { args: [path] }))).rejects.toThrow(refusal);
      }
    }
  });

  scenario('may be made anew, and share what is frozen', async ({ List, entity, run }) => {
    const zero = Object.freeze(new Money());
    const WithFrozenPart = classOf(
      List,
      () => ({ total: new Money(), zero, format: String }),
      (state) => void state.total.cents++,
    );
    const add = (id) => run(entity(id, WithFrozenPart), (self) => self.persist(0).then(() => self.state.total.cents));
    expect([await add('a'), await add('a'), await add('b')]).toEqual([1, 2, 1]);
  });
});

scenario('an event may reset the state to the constant that initialState returns', async ({ List, entity }) => {
  const EMPTY = [];
  const Resetting = classOf(
    List,
    () => EMPTY,
    () => EMPTY,
    (state) => void state.push('x'),
  );
  const states = await Promise.all(range(2).map((id) => entity(`${id}`, Resetting).ask.add(1, 0, 1)));
  expect([states, EMPTY]).toEqual([[['x'], ['x']], []]);
});

scenario('an event may reset the state to a spread of that constant', async ({ List, entity }) => {
  const EMPTY = Object.freeze({ items: [], n: 0 });
  const Resetting = classOf(
    List,
    () => EMPTY,
    () => ({ ...EMPTY, n: 1 }),
    (state) => void state.items.push('x'),
  );
  const states = await Promise.all(range(2).map((id) => entity(`${id}`, Resetting).ask.add(0, 1)));
  expect([...states, EMPTY].map(({ items }) => items)).toEqual([['x'], ['x'], []]);
});
