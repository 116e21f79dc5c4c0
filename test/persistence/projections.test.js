import { AskTimeoutError } from 'corecast';
import { caughtUp, Projection } from 'corecast/persistence';
import { describe, expect } from 'vitest';
import { follow, gate, range, scenario } from './world.js';

/** Its `seen` has the events that `before` has let pass. */
function viewOf(sources, before = () => {}) {
  return class View extends Projection {
    static typeName = 'view';
    static sources = sources;
    static seen = [];

    async handle(event, info) {
      await before(event, info);
      View.seen.push(event);
    }

    ping() {}
  };
}

describe('a projection', () => {
  scenario('gets old and new events of its sources in the order of their commits', async (world) => {
    const { List, list, system, commits, logs } = world;
    const [Second, Unread] = ['second', 'unread'].map((typeName) => Object.assign(class extends List {}, { typeName }));
    const add = (n) => list(`id ${n % 7}`, [List, Second, Unread][n % 3]).ask.add(n, -n - 1);
    await Promise.all(range(20).map(add));
    const View = viewOf([List, Second]);
    system.spawn(View);
    await Promise.all(range(40).map((n) => add(n + 20)));
    await caughtUp(system, View);
    const expected = commits.filter(({ type }) => type !== 'unread').flatMap(({ events }) => events.map(Number));
    expect([View.seen, expected.length, logs]).toEqual([expected, 80, []]);
  });

  scenario('is told where an event is from, and gets it upcast', async (world) => {
    await world.advance(7);
    await world.list('x').ask.add('old', 'older');
    await world.reboot();
    const Later = Object.assign(class extends world.List {}, { version: 2, upcast: (event) => event.toUpperCase() });
    const infos = [];
    const View = viewOf([Later], (_, info) => infos.push(info));
    world.system.spawn(View);
    await world.settle();
    expect(View.seen).toEqual(['OLD', 'OLDER']);
    expect(infos[1]).toEqual({
      type: 'list',
      id: 'x',
      sequence: 2,
      position: 2,
      time: new Date(world.commits[0].time),
    });
  });

  scenario('goes on where it left off, and reads a new source from its start', async (world) => {
    const { List, list } = world;
    const Second = Object.assign(class extends List {}, { typeName: 'second' });
    await list('a', Second).ask.add('early');
    await list().ask.add(...range(600));
    const First = viewOf([List]);
    world.system.spawn(First);
    await caughtUp(world.system, First);
    await world.reboot();
    await list().ask.add('late');
    const Next = viewOf([List, Second]);
    world.system.spawn(Next);
    await caughtUp(world.system, Next);
    expect([First.seen, Next.seen]).toEqual([range(600), ['early', 'late']]);
  });

  scenario('tries an event again with backoff, and neither skips it nor repeats those before', async (world) => {
    let attempts = 0;
    const View = viewOf([world.List], (event) => event === 2 && ++attempts < 3 && Promise.reject(new Error('not yet')));
    await world.list().ask.add(1, 2, 3);
    world.system.spawn(View);
    const done = follow(caughtUp(world.system, View));
    await world.advance(299);
    expect([View.seen, attempts, done]).toEqual([[1], 2, {}]);
    await world.advance(63);
    expect([View.seen, done]).toEqual([[1, 2, 3], { done: true }]);
    expect(world.logged('It threw on event 2 of list "a": not yet')).toHaveLength(2);
  });

  scenario('repeats events whose offset could not be stored', async (world) => {
    const View = viewOf([world.List]);
    world.system.spawn(View);
    const mend = world.fail('commitOffsets');
    await world.list().ask.add(1);
    await world.settle();
    mend();
    await world.advance(1000);
    expect(View.seen).toEqual([1, 1]);
  });

  const mishaps = {
    'a restart': ({ kit }, ref) => kit.restart(ref),
    'the loss of its thread': ({ kit }, ref) => kit.killThreadOf(ref),
    "the loss of the journal's thread": ({ killJournal }) => killJournal(),
  };
  for (const [mishap, befall] of Object.entries(mishaps)) {
    scenario(`goes on after ${mishap}`, async (world) => {
      const View = viewOf([world.List]);
      const ref = world.system.spawn(View, { dispatcher: 'side' });
      await world.list().ask.add(1);
      await world.settle();
      await befall(world, ref);
      await world.list().ask.add(2);
      await caughtUp(world.system, View);
      expect(View.seen).toEqual([1, 2]);
    });
  }

  scenario('sees an event whose commit was reported as failed', async (world) => {
    const View = viewOf([world.List]);
    world.system.spawn(View);
    await world.settle();
    world.failCommit('after');
    world.list().tell.add(1);
    await world.settle();
    expect(View.seen).toEqual([1]);
  });

  scenario(
    'goes on though its bounded mailbox was full',
    async (world) => {
      const { open, passed } = gate();
      const View = viewOf([world.List], () => passed);
      const ref = world.system.spawn(View, { mailbox: 'tiny' });
      await world.list().ask.add(1);
      await world.settle();
      for (const _ of range(3)) ref.tell.ping();
      await world.list().ask.add(2);
      await world.settle();
      open();
      await world.settle();
      expect(View.seen).toEqual([1, 2]);
    },
    'tiny { mailbox-type = bounded, mailbox-capacity = 1 }',
  );

  scenario('is not passivated as an entity', async (world) => {
    const View = viewOf([world.List]);
    await world.system.entity(View, '').ask.ping();
    await world.advance(600_000);
    await world.list().ask.add(1);
    await world.settle();
    expect(View.seen).toEqual([1]);
  });

  scenario('keeps retention from deleting what it has yet to read', async (world) => {
    const Brief = Object.assign(class extends world.List {}, { retention: { snapshotEvery: 1, keepEvents: 0 } });
    const View = viewOf([Brief]);
    const ref = world.system.spawn(View);
    await world.system.ready(ref);
    await world.system.stop(ref);
    for (const n of range(3)) await world.list('a', Brief).ask.add(n);
    world.system.spawn(View);
    await caughtUp(world.system, View);
    await world.list('a', Brief).ask.add(3);
    await world.settle();
    expect([View.seen, await world.stored()]).toEqual([range(4), [3]]);
  });

  scenario('leaves its backlog at a shutdown, and goes on from there', async (world) => {
    const { open, passed } = gate();
    const View = viewOf([world.List], () => passed);
    await world.list().ask.add(1, 2, 3);
    world.system.spawn(View);
    await world.settle();
    const ended = world.system.terminate();
    await world.settle();
    open();
    await ended;
    expect(View.seen).toEqual([1]);
    await world.boot();
    world.system.spawn(View);
    await caughtUp(world.system, View);
    expect(View.seen).toEqual([1, 2, 3]);
  });

  scenario('that is not running makes caughtUp time out, and say so', async ({ system, List, advance }) => {
    const done = follow(caughtUp(system, viewOf([List])));
    await advance(30_000);
    expect(done.error).toBeInstanceOf(AskTimeoutError);
    expect(done.error.message).toContain('View did not catch up within ask-timeout. It has not been spawned');
  });
});
