import { AskTimeoutError } from 'corecast';
import { caughtUp, Projection } from 'corecast/persistence';
import { describe, expect } from 'vitest';
import { deferred, range, scenario, trackOutcome } from './fixtures/harness.js';

/** A projection that adds each event to `seen`, unless `before` throws. */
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
  scenario('gets old and new events of its sources in the order of their commits', async (harness) => {
    const { List, entity, system, commits, logs } = harness;
    const [Second, Unread] = ['second', 'unread'].map((typeName) => Object.assign(class extends List {}, { typeName }));
    const add = (n) => entity(`id ${n % 7}`, [List, Second, Unread][n % 3]).ask.add(n, -n - 1);
    await Promise.all(range(20).map(add));
    const View = viewOf([List, Second]);
    system.spawn(View);
    await Promise.all(range(40).map((n) => add(n + 20)));
    await caughtUp(system, View);
    const expected = commits.filter(({ type }) => type !== 'unread').flatMap(({ events }) => events.map(Number));
    expect([View.seen, expected.length, logs]).toEqual([expected, 80, []]);
  });

  scenario('is told where an event is from, and gets it upcast', async (harness) => {
    await harness.advance(7);
    await harness.entity('x').ask.add('old', 'older');
    await harness.reboot();
    const Later = Object.assign(class extends harness.List {}, { version: 2, upcast: (event) => event.toUpperCase() });
    const infos = [];
    const View = viewOf([Later], (_, info) => infos.push(info));
    harness.system.spawn(View);
    await harness.settle();
    expect(View.seen).toEqual(['OLD', 'OLDER']);
    expect(infos[1]).toEqual({
      type: 'list',
      id: 'x',
      sequence: 2,
      position: 2,
      time: new Date(harness.commits[0].time),
    });
  });

  scenario('goes on where it left off, and reads a new source from its start', async (harness) => {
    const { List, entity } = harness;
    const Second = Object.assign(class extends List {}, { typeName: 'second' });
    await entity('a', Second).ask.add('early');
    await entity().ask.add(...range(600));
    const First = viewOf([List]);
    harness.system.spawn(First);
    await caughtUp(harness.system, First);
    await harness.reboot();
    await entity().ask.add('late');
    const Next = viewOf([List, Second]);
    harness.system.spawn(Next);
    await caughtUp(harness.system, Next);
    expect([First.seen, Next.seen]).toEqual([range(600), ['early', 'late']]);
  });

  scenario('tries an event again with backoff, and neither skips it nor repeats those before', async (harness) => {
    let attempts = 0;
    const View = viewOf(
      [harness.List],
      (event) => event === 2 && ++attempts < 3 && Promise.reject(new Error('not yet')),
    );
    await harness.entity().ask.add(1, 2, 3);
    harness.system.spawn(View);
    const done = trackOutcome(caughtUp(harness.system, View));
    await harness.advance(299);
    expect([View.seen, attempts, done]).toEqual([[1], 2, {}]);
    await harness.advance(63);
    expect([View.seen, done]).toEqual([[1, 2, 3], { done: true }]);
    expect(harness.logged('It threw on event 2 of list "a": not yet')).toHaveLength(2);
  });

  scenario('repeats events whose offset could not be stored', async (harness) => {
    const View = viewOf([harness.List]);
    harness.system.spawn(View);
    const repair = harness.breakStore('commitOffsets');
    await harness.entity().ask.add(1);
    await harness.settle();
    repair();
    await harness.advance(1000);
    expect(View.seen).toEqual([1, 1]);
  });

  const failures = {
    'a restart': ({ kit }, ref) => kit.restart(ref),
    'the loss of its thread': ({ kit }, ref) => kit.killThreadOf(ref),
    "the loss of the journal's thread": ({ killJournal }) => killJournal(),
  };
  for (const [failure, cause] of Object.entries(failures)) {
    scenario(`goes on after ${failure}`, async (harness) => {
      const View = viewOf([harness.List]);
      const ref = harness.system.spawn(View, { dispatcher: 'side' });
      await harness.entity().ask.add(1);
      await harness.settle();
      await cause(harness, ref);
      await harness.entity().ask.add(2);
      await caughtUp(harness.system, View);
      expect(View.seen).toEqual([1, 2]);
    });
  }

  scenario('sees an event whose commit was reported as failed', async (harness) => {
    const View = viewOf([harness.List]);
    harness.system.spawn(View);
    await harness.settle();
    harness.failCommit('after');
    harness.entity().tell.add(1);
    await harness.settle();
    expect(View.seen).toEqual([1]);
  });

  scenario(
    'goes on though its bounded mailbox was full',
    async (harness) => {
      const { resolve, promise } = deferred();
      const View = viewOf([harness.List], () => promise);
      const ref = harness.system.spawn(View, { mailbox: 'tiny' });
      await harness.entity().ask.add(1);
      await harness.settle();
      for (const _ of range(3)) ref.tell.ping();
      await harness.entity().ask.add(2);
      await harness.settle();
      resolve();
      await harness.settle();
      expect(View.seen).toEqual([1, 2]);
    },
    'tiny { mailbox-type = bounded, mailbox-capacity = 1 }',
  );

  scenario('is not passivated as an entity', async (harness) => {
    const View = viewOf([harness.List]);
    await harness.system.entity(View, '').ask.ping();
    await harness.advance(600_000);
    await harness.entity().ask.add(1);
    await harness.settle();
    expect(View.seen).toEqual([1]);
  });

  scenario('keeps retention from deleting what it has yet to read', async (harness) => {
    const WithRetention = Object.assign(class extends harness.List {}, {
      retention: { snapshotEvery: 1, keepEvents: 0 },
    });
    const View = viewOf([WithRetention]);
    const ref = harness.system.spawn(View);
    await harness.system.ready(ref);
    await harness.system.stop(ref);
    for (const n of range(3)) await harness.entity('a', WithRetention).ask.add(n);
    harness.system.spawn(View);
    await caughtUp(harness.system, View);
    await harness.entity('a', WithRetention).ask.add(3);
    await harness.settle();
    expect([View.seen, await harness.storedEvents()]).toEqual([range(4), [3]]);
  });

  scenario('leaves its backlog at a shutdown, and goes on from there', async (harness) => {
    const { resolve, promise } = deferred();
    const View = viewOf([harness.List], () => promise);
    await harness.entity().ask.add(1, 2, 3);
    harness.system.spawn(View);
    await harness.settle();
    const ended = harness.system.terminate();
    await harness.settle();
    resolve();
    await ended;
    expect(View.seen).toEqual([1]);
    await harness.boot();
    harness.system.spawn(View);
    await caughtUp(harness.system, View);
    expect(View.seen).toEqual([1, 2, 3]);
  });

  scenario('that is not running makes caughtUp time out, and say so', async ({ system, List, advance }) => {
    const done = trackOutcome(caughtUp(system, viewOf([List])));
    await advance(30_000);
    expect(done.error).toBeInstanceOf(AskTimeoutError);
    expect(done.error.message).toContain('View did not catch up within ask-timeout. It has not been spawned');
  });
});
