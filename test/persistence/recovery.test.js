import { describe, expect } from 'vitest';
import { range, rejectionOf, scenario } from './fixtures/harness.js';

/** A later release of the class. */
const withStatics = (Base, statics) => Object.assign(class Later extends Base {}, statics);

async function addEach(ref, events) {
  for (const event of events) await ref.ask.add(event);
}

describe('recovery', () => {
  scenario('applies only the events after the latest snapshot', async ({ List, entity, reboot }) => {
    const applied = [];
    class WithSnapshots extends List {
      static retention = { snapshotEvery: 3 };
      apply(state, event) {
        applied.push(event);
        return super.apply(state, event);
      }
    }
    await addEach(entity('a', WithSnapshots), [0, 1, 2, 3, 4]);
    await entity('a', WithSnapshots).ask.add(5, 6);
    await entity('a', WithSnapshots).ask.add(7);
    await reboot();
    applied.length = 0;
    expect([await entity('a', WithSnapshots).ask.get(), applied]).toEqual([range(8), [7]]);
  });

  scenario(
    'reads a long history page by page',
    async ({ entity, reboot, commits }) => {
      await entity().ask.add(...range(1201));
      await reboot();
      expect([await entity().ask.get(), commits[0].snapshot]).toEqual([range(1201), undefined]);
    },
    'corecast.persistence.snapshot-every = off',
  );

  scenario('needs none of the events that retention has deleted', async ({ List, entity, reboot, storedEvents }) => {
    const WithRetention = withStatics(List, { retention: { snapshotEvery: 4, keepEvents: 2 } });
    await addEach(entity('a', WithRetention), range(9));
    await reboot();
    expect([await storedEvents(), await entity('a', WithRetention).ask.get()]).toEqual([[6, 7, 8], range(9)]);
  });

  scenario('follows a passivation', async ({ List, entity, advance }) => {
    let starts = 0;
    class PassivatesEarly extends List {
      static passivation = { idle: 50 };
      preStart() {
        starts++;
      }
    }
    await entity('a', PassivatesEarly).ask.add(1);
    await advance(50);
    expect([await entity('a', PassivatesEarly).ask.add(2), starts]).toEqual([[1, 2], 2]);
  });

  scenario('of a spawned actor goes by its first argument, or else its path', async (harness) => {
    const spawnBoth = () =>
      [{ args: ['id'] }, { name: 'named' }].map((each) => harness.system.spawn(harness.List, each));
    for (const ref of spawnBoth()) await harness.run(ref, (self) => self.persist(self.persistenceId));
    await harness.reboot();
    expect(await Promise.all(spawnBoth().map((ref) => ref.ask.get()))).toEqual([['id'], ['/user/named']]);
  });

  scenario('names an event that apply no longer takes', async ({ List, entity, reboot }) => {
    await entity().ask.add(1, 2);
    await reboot();
    class Stricter extends List {
      apply(state, event) {
        return super.apply(state, event === 2 ? 'bad' : event);
      }
    }
    await expect(entity('a', Stricter).ask.get()).rejects.toThrow('Event 2 of list "a" cannot be read: a bad event');
  });
});

describe('a new version of a class', () => {
  const EVERY_TWO = 'corecast.persistence.snapshot-every = 2';
  const upcast = (event, version) => `${event} from ${version}`;

  scenario('upcasts each old event from the version that wrote it', async ({ List, entity, reboot }) => {
    await entity().ask.add('a');
    await reboot();
    await entity('a', withStatics(List, { version: 2, upcast })).ask.add('b');
    await reboot();
    const state = await entity('a', withStatics(List, { version: 3, upcast })).ask.add('c');
    expect(state).toEqual(['a from 1', 'b from 2', 'c']);
  });

  scenario(
    'upcasts an old snapshot, or without upcastState replays the events',
    async ({ List, entity, reboot }) => {
      await addEach(entity(), ['a', 'b', 'c']);
      await reboot();
      const upcastState = (state, version) => [`${state} of ${version}`];
      const Both = withStatics(List, { version: 2, upcast, upcastState });
      expect(await entity('a', Both).ask.get()).toEqual(['a,b of 1', 'c from 1']);
      await reboot();
      const EventsOnly = withStatics(List, { version: 2, upcast });
      expect(await entity('a', EventsOnly).ask.get()).toEqual(['a from 1', 'b from 1', 'c from 1']);
    },
    EVERY_TWO,
  );

  scenario('says that it needs upcastState if those events are gone', async ({ List, entity, reboot }) => {
    await addEach(entity('a', withStatics(List, { retention: { snapshotEvery: 2, keepEvents: 0 } })), [1, 2]);
    await reboot();
    const reply = entity('a', withStatics(List, { version: 2 })).ask.get();
    await expect(reply).rejects.toThrow('has been deleted, and Later has no static upcastState');
  });

  scenario('leaves what the old one refuses to read', async ({ List, Box, entity, reboot }) => {
    await entity('a', withStatics(List, { version: 2 })).ask.add(1);
    await entity('a', Object.assign(class extends Box {}, { version: 2 })).ask.put(1);
    await reboot();
    for (const type of [List, Box]) {
      const { message } = await rejectionOf(entity('a', type).ask.get());
      expect(message).toContain(`it has version 2, and ${type.name} only 1`);
    }
  });

  scenario('needs an upcastState that returns something for a saved state', async ({ Box, entity, reboot }) => {
    await entity('a', Box).ask.put(1);
    const read = async (statics) => {
      await reboot();
      return entity('a', withStatics(Box, { version: 2, ...statics })).ask.get();
    };
    await expect(read({})).rejects.toThrow('Later has no static upcastState');
    await expect(read({ upcastState() {} })).rejects.toThrow('Later.upcastState must return the new value');
    expect(await read({ upcastState: upcast })).toBe('1 from 1');
  });

  scenario('may go from a saved state to events, and not back', async ({ List, Box, entity, reboot }) => {
    await entity('a', Box).ask.put(['saved']);
    await reboot();
    expect(await entity('a', withStatics(List, { typeName: 'box' })).ask.add(1)).toEqual(['saved', 1]);
    await reboot();
    await expect(entity('a', Box).ask.get()).rejects.toThrow('it is stored as events');
  });
});
