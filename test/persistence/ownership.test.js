/** Stored state has one owner. */
import { openJournal } from 'corecast/persistence';
import { describe, expect } from 'vitest';
import { post } from '../../packages/persistence/test/store-fixture.js';
import { follow, gate, range, rejectionOf, scenario } from './world.js';

describe('a persistenceId', () => {
  const spawn = ({ system, List }, name, options) => system.spawn(List, { name, args: ['a'], ...options });

  scenario('is refused to a second spawned actor, until the first has stopped', async (world) => {
    const first = spawn(world, 'first');
    await first.ask.add(1);
    const error = await rejectionOf(world.system.ready(spawn(world, 'second', { dispatcher: 'side' })));
    expect(error.cause.code).toBe('DUPLICATE_NAME');
    expect(error.message).toContain('list "a" is already live as /user/first');
    await first.ask.add(2);
    await world.system.stop(first);
    expect(await spawn(world, 'third').ask.add(3)).toEqual([1, 2, 3]);
  });

  scenario('goes to one of several that start at once', async (world) => {
    const starts = await Promise.allSettled(range(5).map((n) => world.system.ready(spawn(world, `n${n}`))));
    expect(starts.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  });

  scenario('is not shared by a spawned actor and an entity, whichever comes first', async (world) => {
    const { system, list } = world;
    await list().ask.add(1);
    await expect(system.ready(spawn(world, 'early'))).rejects.toThrow('already live as /user/entities/list/a');
    await system.stop(list());
    const spawned = spawn(world, 'late');
    await spawned.ask.add(2);
    await expect(list().ask.get()).rejects.toThrow('already live as /user/late');
    await system.stop(spawned);
    await world.advance(5000);
    expect(await list().ask.get()).toEqual([1, 2]);
  });

  scenario('may be that of an actor of another type', async (world) => {
    await spawn(world, 'list').ask.add(1);
    expect(await world.system.spawn(world.Box, { args: ['a'] }).ask.get()).toEqual({ empty: true });
  });

  const mishaps = {
    'a restart': (ref, { kit }) => kit.restart(ref),
    'the loss of its thread': (ref, { kit }) => kit.killThreadOf(ref),
    "the loss of the journal's thread": (_, { killJournal }) => killJournal(),
  };
  for (const [mishap, bringAbout] of Object.entries(mishaps)) {
    scenario(`stays with its actor through ${mishap}`, async (world) => {
      const first = spawn(world, 'first', { dispatcher: 'side' });
      await first.ask.add(1);
      await bringAbout(first, world);
      await world.advance(5000);
      await expect(world.system.ready(spawn(world, 'second'))).rejects.toThrow('already live as /user/first');
      expect(await first.ask.add(2)).toEqual([1, 2]);
    });
  }
});

/** Has the kit's store pass for one that other processes use. Returns the calls by which the system looks for them. */
function share(world) {
  const looks = { polls: 0, revisions: 0 };
  const { writeElsewhere } = world;
  let changed = false;
  world.store.shared = true;
  world.writeElsewhere = (...args) => {
    changed = true;
    return writeElsewhere(...args);
  };
  world.wrap('externalChanges', async () => {
    const changes = changed ? ['events', 'state'] : [];
    changed = false;
    looks.polls++;
    return changes;
  });
  world.wrap('revisions', (real, streams) => {
    looks.revisions += streams.length;
    return real(streams);
  });
  return looks;
}

describe('what another process has written', () => {
  scenario('is in every answer after poll-interval, however busy the actor is', async (world) => {
    const { list, Box, List, system, advance } = world;
    share(world);
    const refs = [list(), list('a', Box), system.spawn(List, { args: ['b'] })];
    const states = () => Promise.all(refs.map((ref) => ref.ask.get()));
    for (const n of range(4)) {
      await states();
      await advance(270 * n);
      await states();
      for (const id of ['a', 'b']) await world.writeElsewhere('list', id, { events: [`${n}`] });
      await world.writeElsewhere('box', 'a', { snapshot: `${n}` });
      for (const _ of range(10)) await states().then(() => advance(100));
      expect(await states()).toEqual([range(n + 1), n, range(n + 1)]);
    }
    expect(world.logs).toEqual([]);
  });

  scenario('is looked for at a cost that does not depend on how many actors are live', async (world) => {
    const { list, advance } = world;
    const looks = share(world);
    const askAll = () => Promise.all(range(200).map((n) => list(`${n}`).ask.get()));
    await askAll();
    await advance(10_000);
    expect(looks).toEqual({ polls: 0, revisions: 0 });
    await askAll();
    expect(looks.revisions).toBe(0);
    expect(looks.polls).toBeLessThanOrEqual(4);
    await world.writeElsewhere('list', '7', { events: ['1'] });
    await advance(1000);
    expect([await list('7').ask.add(2), looks.revisions]).toEqual([[1, 2], 1]);
  });

  scenario('fails detached work on a stored message, which that process may have handled', async (world) => {
    const { list, List, run, deed, advance } = world;
    share(world);
    const { open, passed } = gate();
    const late = deed((self) => self.ctx.detach(passed.then(() => self.persist('handled here'))));
    await run(list('sender'), (self) => self.reliably(List, 'a').run(late));
    await world.settle();
    const [{ number }] = await world.waiting();
    await world.writeElsewhere('list', 'a', {
      events: ['"handled there"'],
      messages: [{ kind: 'remove', lane: '', number }],
    });
    await advance(1000);
    await list().ask.get();
    open();
    await advance(5000);
    expect(await world.stored()).toEqual(['handled there']);
  });

  scenario('is found once the store is back, and until then an actor answers from what it has', async (world) => {
    const { list, advance } = world;
    share(world);
    await list().ask.add(1);
    await world.writeElsewhere('list', 'a', { events: ['2'] });
    const mend = world.fail('externalChanges');
    await advance(1000);
    expect(await list().ask.get()).toEqual([1]);
    mend();
    await advance(1000);
    expect(await list().ask.get()).toEqual([1, 2]);
  });

  scenario('is not waited for again while the store goes on hanging', async (world) => {
    const { list, advance } = world;
    share(world);
    await list().ask.add(1);
    const timeouts = [gate(), gate()];
    let polls = 0;
    world.wrap('externalChanges', () => timeouts[polls++].passed.then(() => Promise.reject(new Error('timeout'))));
    await advance(1000);
    const first = follow(list().ask.get());
    await advance(5000);
    expect(first).toEqual({});
    timeouts[0].open();
    await world.settle();
    expect([first.value, await list().ask.get()]).toEqual([[1], [1]]);
    await world.settle();
    expect(polls).toBe(2);
    timeouts[1].open();
  });

  scenario('includes messages that are dated before those already sent', async (world) => {
    const { list, List, run, advance, notes } = world;
    share(world);
    await run(list(), (self) => self.reliably(List, 'a').note('own'));
    await advance(10);
    await world.writeElsewhere('list', 'b', {
      messages: [post({ type: 'list', id: 'a' }, 'x', 1, '{"args":["old"]}', 'note')],
    });
    await advance(1000);
    expect(notes).toEqual(['own', 'old']);
  });
});

scenario('messages that are due for an unknown type are logged once, and go out when it is named', async (world) => {
  const { system, List, Box, list, advance, logs } = world;
  share(world);
  const messageFor = (type, due) => post({ type, id: 'a' }, 'x', due, '{"args":[1]}', 'put');
  await world.writeElsewhere('list', 'b', { messages: [messageFor('box', 0), messageFor('later', 2 ** 50)] });
  await openJournal(system, { types: [List] });
  await advance(1000);
  expect(logs).toEqual([]);
  await advance(60_000);
  expect(logs).toEqual([expect.stringMatching(/^warn .* for "box" are due.*openJournal/)]);
  await openJournal(system, { types: [Box] });
  await world.settle();
  expect(await list('a', Box).ask.get()).toBe(1);
});
