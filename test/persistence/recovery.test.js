import { describe, expect } from 'vitest';
import { range, rejectionOf, scenario } from './world.js';

/** A later release of the class. */
const withStatics = (Base, statics) => Object.assign(class Later extends Base {}, statics);

async function addEach(ref, events) {
  for (const event of events) await ref.ask.add(event);
}

describe('recovery', () => {
  scenario('applies only the events after the latest snapshot', async ({ List, list, reboot }) => {
    const applied = [];
    class Snapped extends List {
      static retention = { snapshotEvery: 3 };
      apply(state, event) {
        applied.push(event);
        return super.apply(state, event);
      }
    }
    await addEach(list('a', Snapped), [0, 1, 2, 3, 4]);
    await list('a', Snapped).ask.add(5, 6);
    await list('a', Snapped).ask.add(7);
    await reboot();
    applied.length = 0;
    expect([await list('a', Snapped).ask.get(), applied]).toEqual([range(8), [7]]);
  });

  scenario(
    'reads a long history page by page',
    async ({ list, reboot, commits }) => {
      await list().ask.add(...range(1201));
      await reboot();
      expect([await list().ask.get(), commits[0].snapshot]).toEqual([range(1201), undefined]);
    },
    'corecast.persistence.snapshot-every = off',
  );

  scenario('needs none of the events that retention has deleted', async ({ List, list, reboot, stored }) => {
    const Brief = withStatics(List, { retention: { snapshotEvery: 4, keepEvents: 2 } });
    await addEach(list('a', Brief), range(9));
    await reboot();
    expect([await stored(), await list('a', Brief).ask.get()]).toEqual([[6, 7, 8], range(9)]);
  });

  scenario('follows a passivation', async ({ List, list, advance }) => {
    let starts = 0;
    class Drowsy extends List {
      static passivation = { idle: 50 };
      preStart() {
        starts++;
      }
    }
    await list('a', Drowsy).ask.add(1);
    await advance(50);
    expect([await list('a', Drowsy).ask.add(2), starts]).toEqual([[1, 2], 2]);
  });

  scenario('of a spawned actor goes by its first argument, or else its path', async (world) => {
    const spawnBoth = () => [{ args: ['id'] }, { name: 'named' }].map((each) => world.system.spawn(world.List, each));
    for (const ref of spawnBoth()) await world.run(ref, (self) => self.persist(self.persistenceId));
    await world.reboot();
    expect(await Promise.all(spawnBoth().map((ref) => ref.ask.get()))).toEqual([['id'], ['/user/named']]);
  });

  scenario('names an event that apply no longer takes', async ({ List, list, reboot }) => {
    await list().ask.add(1, 2);
    await reboot();
    class Stricter extends List {
      apply(state, event) {
        return super.apply(state, event === 2 ? 'bad' : event);
      }
    }
    await expect(list('a', Stricter).ask.get()).rejects.toThrow('Event 2 of list "a" cannot be read: a bad event');
  });
});

describe('a new version of a class', () => {
  const EVERY_TWO = 'corecast.persistence.snapshot-every = 2';
  const upcast = (event, version) => `${event} from ${version}`;

  scenario('upcasts each old event from the version that wrote it', async ({ List, list, reboot }) => {
    await list().ask.add('a');
    await reboot();
    await list('a', withStatics(List, { version: 2, upcast })).ask.add('b');
    await reboot();
    const state = await list('a', withStatics(List, { version: 3, upcast })).ask.add('c');
    expect(state).toEqual(['a from 1', 'b from 2', 'c']);
  });

  scenario(
    'upcasts an old snapshot, or without upcastState replays the events',
    async ({ List, list, reboot }) => {
      await addEach(list(), ['a', 'b', 'c']);
      await reboot();
      const upcastState = (state, version) => [`${state} of ${version}`];
      const Both = withStatics(List, { version: 2, upcast, upcastState });
      expect(await list('a', Both).ask.get()).toEqual(['a,b of 1', 'c from 1']);
      await reboot();
      const EventsOnly = withStatics(List, { version: 2, upcast });
      expect(await list('a', EventsOnly).ask.get()).toEqual(['a from 1', 'b from 1', 'c from 1']);
    },
    EVERY_TWO,
  );

  scenario('says that it needs upcastState if those events are gone', async ({ List, list, reboot }) => {
    await addEach(list('a', withStatics(List, { retention: { snapshotEvery: 2, keepEvents: 0 } })), [1, 2]);
    await reboot();
    const reply = list('a', withStatics(List, { version: 2 })).ask.get();
    await expect(reply).rejects.toThrow('has been deleted, and Later has no static upcastState');
  });

  scenario('leaves what the old one refuses to read', async ({ List, Box, list, reboot }) => {
    await list('a', withStatics(List, { version: 2 })).ask.add(1);
    await list('a', Object.assign(class extends Box {}, { version: 2 })).ask.put(1);
    await reboot();
    for (const type of [List, Box]) {
      const { message } = await rejectionOf(list('a', type).ask.get());
      expect(message).toContain(`it has version 2, and ${type.name} only 1`);
    }
  });

  scenario('needs an upcastState that returns something for a saved state', async ({ Box, list, reboot }) => {
    await list('a', Box).ask.put(1);
    const read = async (statics) => {
      await reboot();
      return list('a', withStatics(Box, { version: 2, ...statics })).ask.get();
    };
    await expect(read({})).rejects.toThrow('Later has no static upcastState');
    await expect(read({ upcastState() {} })).rejects.toThrow('Later.upcastState must return the new value');
    expect(await read({ upcastState: upcast })).toBe('1 from 1');
  });

  scenario('may go from a saved state to events, and not back', async ({ List, Box, list, reboot }) => {
    await list('a', Box).ask.put(['saved']);
    await reboot();
    expect(await list('a', withStatics(List, { typeName: 'box' })).ask.add(1)).toEqual(['saved', 1]);
    await reboot();
    await expect(list('a', Box).ask.get()).rejects.toThrow('it is stored as events');
  });
});
