/** Stored state has one owner. */
import { openJournal } from 'corecast/persistence';
import { describe, expect } from 'vitest';
import { addMessage } from '../../packages/persistence/test/fixtures/store-helpers.js';
import { deferred, range, rejectionOf, scenario, trackOutcome } from './fixtures/harness.js';

describe('a persistenceId', () => {
  const spawn = ({ system, List }, name, options) => system.spawn(List, { name, args: ['a'], ...options });

  scenario('is refused to a second spawned actor, until the first has stopped', async (harness) => {
    const first = spawn(harness, 'first');
    await first.ask.add(1);
    const error = await rejectionOf(harness.system.ready(spawn(harness, 'second', { dispatcher: 'side' })));
    expect(error.cause.code).toBe('DUPLICATE_NAME');
    expect(error.message).toContain('list "a" is already live as /user/first');
    await first.ask.add(2);
    await harness.system.stop(first);
    expect(await spawn(harness, 'third').ask.add(3)).toEqual([1, 2, 3]);
  });

  scenario('goes to one of several that start at once', async (harness) => {
    const starts = await Promise.allSettled(range(5).map((n) => harness.system.ready(spawn(harness, `n${n}`))));
    expect(starts.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  });

  scenario('is not shared by a spawned actor and an entity, whichever comes first', async (harness) => {
    const { system, entity } = harness;
    await entity().ask.add(1);
    await expect(system.ready(spawn(harness, 'early'))).rejects.toThrow('already live as /user/entities/list/a');
    await system.stop(entity());
    const spawned = spawn(harness, 'late');
    await spawned.ask.add(2);
    await expect(entity().ask.get()).rejects.toThrow('already live as /user/late');
    await system.stop(spawned);
    await harness.advance(5000);
    expect(await entity().ask.get()).toEqual([1, 2]);
  });

  scenario('may be that of an actor of another type', async (harness) => {
    await spawn(harness, 'list').ask.add(1);
    expect(await harness.system.spawn(harness.Box, { args: ['a'] }).ask.get()).toEqual({ empty: true });
  });

  const failures = {
    'a restart': (ref, { kit }) => kit.restart(ref),
    'the loss of its thread': (ref, { kit }) => kit.killThreadOf(ref),
    "the loss of the journal's thread": (_, { killJournal }) => killJournal(),
  };
  for (const [failure, cause] of Object.entries(failures)) {
    scenario(`stays with its actor through ${failure}`, async (harness) => {
      const first = spawn(harness, 'first', { dispatcher: 'side' });
      await first.ask.add(1);
      await cause(first, harness);
      await harness.advance(5000);
      await expect(harness.system.ready(spawn(harness, 'second'))).rejects.toThrow('already live as /user/first');
      expect(await first.ask.add(2)).toEqual([1, 2]);
    });
  }
});

/**
 * Makes the kit's store behave as if other processes used it. Returns counts of the system's checks for their writes.
 */
function simulateSharedStore(harness) {
  const checks = { polls: 0, revisions: 0 };
  const { writeExternally } = harness;
  let changed = false;
  harness.store.shared = true;
  harness.writeExternally = (...args) => {
    changed = true;
    return writeExternally(...args);
  };
  harness.intercept('externalChanges', async () => {
    const changes = changed ? ['events', 'state'] : [];
    changed = false;
    checks.polls++;
    return changes;
  });
  harness.intercept('revisions', (real, streams) => {
    checks.revisions += streams.length;
    return real(streams);
  });
  return checks;
}

describe('what another process has written', () => {
  scenario('is in every answer after poll-interval, however busy the actor is', async (harness) => {
    const { entity, Box, List, system, advance } = harness;
    simulateSharedStore(harness);
    const refs = [entity(), entity('a', Box), system.spawn(List, { args: ['b'] })];
    const states = () => Promise.all(refs.map((ref) => ref.ask.get()));
    for (const n of range(4)) {
      await states();
      await advance(270 * n);
      await states();
      for (const id of ['a', 'b']) await harness.writeExternally('list', id, { events: [`${n}`] });
      await harness.writeExternally('box', 'a', { snapshot: `${n}` });
      for (const _ of range(10)) await states().then(() => advance(100));
      expect(await states()).toEqual([range(n + 1), n, range(n + 1)]);
    }
    expect(harness.logs).toEqual([]);
  });

  scenario('is looked for at a cost that does not depend on how many actors are live', async (harness) => {
    const { entity, advance } = harness;
    const checks = simulateSharedStore(harness);
    const askAll = () => Promise.all(range(200).map((n) => entity(`${n}`).ask.get()));
    await askAll();
    await advance(10_000);
    expect(checks).toEqual({ polls: 0, revisions: 0 });
    await askAll();
    expect(checks.revisions).toBe(0);
    expect(checks.polls).toBeLessThanOrEqual(4);
    await harness.writeExternally('list', '7', { events: ['1'] });
    await advance(1000);
    expect([await entity('7').ask.add(2), checks.revisions]).toEqual([[1, 2], 1]);
  });

  scenario('fails detached work on a stored message, which that process may have handled', async (harness) => {
    const { entity, List, run, action, advance } = harness;
    simulateSharedStore(harness);
    const { resolve, promise } = deferred();
    const late = action((self) => self.ctx.detach(promise.then(() => self.persist('handled here'))));
    await run(entity('sender'), (self) => self.reliably(List, 'a').run(late));
    await harness.settle();
    const [{ number }] = await harness.dueMessages();
    await harness.writeExternally('list', 'a', {
      events: ['"handled there"'],
      messages: [{ kind: 'remove', lane: '', number }],
    });
    await advance(1000);
    await entity().ask.get();
    resolve();
    await advance(5000);
    expect(await harness.storedEvents()).toEqual(['handled there']);
  });

  scenario('is found once the store is back, and until then an actor answers from what it has', async (harness) => {
    const { entity, advance } = harness;
    simulateSharedStore(harness);
    await entity().ask.add(1);
    await harness.writeExternally('list', 'a', { events: ['2'] });
    const repair = harness.breakStore('externalChanges');
    await advance(1000);
    expect(await entity().ask.get()).toEqual([1]);
    repair();
    await advance(1000);
    expect(await entity().ask.get()).toEqual([1, 2]);
  });

  scenario('is not waited for again while the store goes on hanging', async (harness) => {
    const { entity, advance } = harness;
    simulateSharedStore(harness);
    await entity().ask.add(1);
    const timeouts = [deferred(), deferred()];
    let polls = 0;
    harness.intercept('externalChanges', () =>
      timeouts[polls++].promise.then(() => Promise.reject(new Error('timeout'))),
    );
    await advance(1000);
    const first = trackOutcome(entity().ask.get());
    await advance(5000);
    expect(first).toEqual({});
    timeouts[0].resolve();
    await harness.settle();
    expect([first.value, await entity().ask.get()]).toEqual([[1], [1]]);
    await harness.settle();
    expect(polls).toBe(2);
    timeouts[1].resolve();
  });

  scenario('includes messages that are dated before those already sent', async (harness) => {
    const { entity, List, run, advance, notes } = harness;
    simulateSharedStore(harness);
    await run(entity(), (self) => self.reliably(List, 'a').note('own'));
    await advance(10);
    await harness.writeExternally('list', 'b', {
      messages: [addMessage({ type: 'list', id: 'a' }, 'x', 1, '{"args":["old"]}', 'note')],
    });
    await advance(1000);
    expect(notes).toEqual(['own', 'old']);
  });
});

scenario('messages that are due for an unknown type are logged once, and go out when it is named', async (harness) => {
  const { system, List, Box, entity, advance, logs } = harness;
  simulateSharedStore(harness);
  const messageFor = (type, due) => addMessage({ type, id: 'a' }, 'x', due, '{"args":[1]}', 'put');
  await harness.writeExternally('list', 'b', { messages: [messageFor('box', 0), messageFor('later', 2 ** 50)] });
  await openJournal(system, { types: [List] });
  await advance(1000);
  expect(logs).toEqual([]);
  await advance(60_000);
  expect(logs).toEqual([expect.stringMatching(/^warn .* for "box" are due.*openJournal/)]);
  await openJournal(system, { types: [Box] });
  await harness.settle();
  expect(await entity('a', Box).ask.get()).toBe(1);
});
