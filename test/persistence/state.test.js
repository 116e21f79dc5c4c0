/** What is recovered equals what was acknowledged. */
import { Rejection } from 'corecast';
import { describe, expect } from 'vitest';
import { range, scenario } from './world.js';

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
    async ({ List, list, run, reboot }) => {
      const Cart = classOf(
        List,
        () => ({ list: [], byId: new Map() }),
        (state) => void state.byId.set('tea', state.list[state.list.push({ count: 0 }) - 1]),
        (state) => void state.byId.get('tea').count++,
      );
      await list('a', Cart).ask.add(0, 1);
      await reboot();
      await list('a', Cart).ask.add(1, 1, 1);
      await reboot();
      expect(await run(list('a', Cart), ({ state }) => [state.list, state.list[0] === state.byId.get('tea')])).toEqual([
        [{ count: 4 }],
        true,
      ]);
    },
    EVERY_TWO,
  );

  scenario('in an event, a saved state and the arguments of a stored message', async (world) => {
    const { Box, list, run } = world;
    const item = {};
    await run(list(), (self) => {
      self.reliably(Box, 'a').put([item, item]);
      return self.persist([item, item]);
    });
    await world.settle();
    await world.reboot();
    expect(await run(list(), ({ state: [[first, second]] }) => first === second)).toBe(true);
    expect(await run(list('a', Box), ({ state: [first, second] }) => first !== undefined && first === second)).toBe(
      true,
    );
  });
});

describe('a snapshot behaves like the state', () => {
  scenario(
    'with an index that has no prototype',
    async ({ List, list, run, reboot }) => {
      const Words = classOf(
        List,
        () => null,
        () => Object.create(null),
      );
      await list('a', Words).ask.add(0, 0);
      await reboot();
      expect(await run(list('a', Words), ({ state }) => 'constructor' in state)).toBe(false);
    },
    EVERY_TWO,
  );

  scenario(
    'or is left out, with a getter',
    async ({ List, list, run, reboot, logged }) => {
      const initial = () => ({
        items: [],
        get count() {
          return this.items.length;
        },
      });
      const Counted = classOf(List, initial, (state) => void state.items.push(1));
      await list('a', Counted).ask.add(0, 0);
      await reboot();
      await run(list('a', Counted), (self) => self.persist(0));
      expect([
        await run(list('a', Counted), ({ state }) => state.count),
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
  const meddle = ({ state }) => {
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
      `${moment}, and is undone at the next snapshot`,
      async (world) => {
        const { List, list, run, logged } = world;
        const Rich = classOf(List, initial, count, refuse);
        await prepare(list('a', Rich), world);
        const { n } = await list('a', Rich).ask.get();
        await run(list('a', Rich), meddle);
        const expected = { ...initial(), n: n + 2 };
        expect(await list('a', Rich).ask.add(0, 0)).toEqual(expected);
        expect(logged('It was changed outside apply')).toHaveLength(1);
        await world.reboot();
        expect(await list('a', Rich).ask.get()).toEqual(expected);
      },
      EVERY_TWO,
    );
  }

  scenario('nor is one to a saved state, by a handler that then throws', async ({ Box, list, run, reboot }) => {
    const halfway = (self) => {
      self.state.half = true;
      refuse();
    };
    for (const n of [1, 2]) {
      await expect(run(list('a', Box), halfway)).rejects.toThrow('no');
      await run(list('a', Box), (self) => self.save(Object.assign(self.state, { n })));
    }
    await reboot();
    expect(await list('a', Box).ask.get()).toEqual({ empty: true, n: 2 });
  });
});

scenario('within apply, this.state is its argument, in a recovery too', async ({ List, list, reboot }) => {
  const Counter = classOf(
    List,
    () => 0,
    (_, self) => self.state + 1,
  );
  expect(await list('a', Counter).ask.add(0, 0)).toBe(2);
  await reboot();
  expect(await list('a', Counter).ask.get()).toBe(2);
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

  scenario('may be made anew, and share what is frozen', async ({ List, list, run }) => {
    const zero = Object.freeze(new Money());
    const Purse = classOf(
      List,
      () => ({ total: new Money(), zero, format: String }),
      (state) => void state.total.cents++,
    );
    const add = (id) => run(list(id, Purse), (self) => self.persist(0).then(() => self.state.total.cents));
    expect([await add('a'), await add('a'), await add('b')]).toEqual([1, 2, 1]);
  });
});

scenario('an event may reset the state to the constant that initialState returns', async ({ List, list }) => {
  const EMPTY = [];
  const Resetting = classOf(
    List,
    () => EMPTY,
    () => EMPTY,
    (state) => void state.push('x'),
  );
  const states = await Promise.all(range(2).map((id) => list(`${id}`, Resetting).ask.add(1, 0, 1)));
  expect([states, EMPTY]).toEqual([[['x'], ['x']], []]);
});
