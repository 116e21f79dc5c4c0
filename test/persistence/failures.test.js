import { Actor, ActorInitError, oneForOne, Rejection } from 'corecast';
import { openJournal, PersistenceError, query } from 'corecast/persistence';
import { describe, expect } from 'vitest';
import { deferred, range, rejectionOf, scenario, trackOutcome } from './fixtures/harness.js';

/** Spawns a list under a parent that gives it that directive. */
async function supervised({ system, List }, directive) {
  const starts = [];
  class Counted extends List {
    preStart() {
      starts.push([...this.state]);
    }
  }
  class Parent extends Actor {
    supervisorStrategy = oneForOne({ decide: () => directive });
    #child = this.ctx.spawn(Counted, { args: ['a'] });
    child() {
      return this.#child;
    }
  }
  const parent = system.spawn(Parent);
  const ref = await parent.ask.child();
  await ref.ask.add(1);
  return { parent, ref, starts };
}

describe.each([
  ['before', [1]],
  ['after', [1, 2]],
])('when a write fails %s it is stored,', (when, expected) => {
  scenario('an entity refuses the ask, waits, and recovers for its next message', async (harness) => {
    const { entity, failCommit, advance } = harness;
    await entity().ask.add(1);
    failCommit(when);
    const [failed, next] = [entity().ask.add(2), entity().ask.add(3)].map(trackOutcome);
    await advance(99);
    expect(failed.error).toBeInstanceOf(PersistenceError);
    expect(failed.error).toMatchObject({ code: 'STORE_FAILED' });
    expect(failed.error.message).toMatch(/list "a" may or may not be stored.*simulated disk failure/);
    expect(next).toEqual({});
    await advance(21);
    expect(next).toEqual({ value: [...expected, 3] });
  });

  for (const directive of ['restart', 'resume']) {
    scenario(`an actor that is told to ${directive} waits and recovers`, async (harness) => {
      const { ref, starts } = await supervised(harness, directive);
      harness.failCommit(when);
      const [failed, next] = [ref.ask.add(2), ref.ask.add(3)].map(trackOutcome);
      await harness.advance(99);
      expect([failed.error.code, next]).toEqual(['STORE_FAILED', {}]);
      await harness.advance(21);
      expect([next.value, starts]).toEqual([[...expected, 3], directive === 'restart' ? [[], expected] : [[]]]);
    });
  }

  for (const directive of ['stop', 'escalate']) {
    scenario(`an actor whose parent says ${directive} stops, and its successor recovers`, async (harness) => {
      const { parent, ref } = await supervised(harness, directive);
      harness.failCommit(when);
      ref.tell.add(2);
      await harness.kit.probe().expectTerminated(ref);
      await harness.advance(120);
      const successor =
        directive === 'stop' ? harness.system.spawn(harness.List, { args: ['a'] }) : await parent.ask.child();
      expect(await successor.ask.get()).toEqual(expected);
    });
  }

  const handlers = {
    'swallows the error': (self) => self.persist(2).catch(() => {}),
    'makes a rejection of it': (self) => self.persist(2).catch(() => Promise.reject(new Rejection('no'))),
    'tries again': (self) => self.persist(2).catch(() => self.persist(2)),
    'never looks': (self) => void [self.persist(2), self.persist('never')],
    'has detached the work': (self) => self.ctx.detach(Promise.resolve().then(() => void self.persist(2))),
  };
  for (const [behaviour, action] of Object.entries(handlers)) {
    scenario(`a handler that ${behaviour} fails all the same`, async ({ entity, run, failCommit, advance }) => {
      await entity().ask.add(1);
      failCommit(when);
      expect(await rejectionOf(run(entity(), action))).toMatchObject({ code: 'STORE_FAILED' });
      await advance(120);
      expect(await entity().ask.get()).toEqual(expected);
    });
  }

  scenario('detached work fails even if the actor has recovered meanwhile', async (harness) => {
    const { entity, run, failCommit, advance } = harness;
    await entity().ask.add(1);
    failCommit(when);
    const { resolve, promise } = deferred();
    const reply = run(entity(), (self) => self.ctx.detach(self.persist(2).catch(() => promise)));
    await advance(120);
    expect(await entity().ask.get()).toEqual(expected);
    resolve();
    expect(await rejectionOf(reply)).toMatchObject({ code: 'STORE_FAILED' });
  });
});

describe('while the store is down', () => {
  scenario('a restarting actor keeps its mailbox, and tries ever more slowly', async (harness) => {
    const { ref } = await supervised(harness, 'restart');
    const repair = harness.breakStore('head');
    harness.failCommit('before');
    const [, next] = [ref.ask.add(2), ref.ask.add(3)].map(trackOutcome);
    await harness.advance(3000);
    expect(harness.logged('Recovery is tried again')).toHaveLength(4);
    repair();
    await harness.advance(1000);
    expect(next).toEqual({ value: [1, 3] });
  });

  scenario("that holds for the store's own kind of error too", async (harness) => {
    const { ref } = await supervised(harness, 'restart');
    let reads = 0;
    const repair = harness.intercept('head', (real, stream) =>
      ++reads > 50 ? real(stream) : Promise.reject(new PersistenceError('STORE_FAILED', 'gone')),
    );
    await harness.kit.restart(ref);
    await harness.advance(250);
    expect(reads).toBe(2);
    repair();
    await harness.advance(1000);
  });

  scenario(
    'an entity tells its callers why, and works once the store does',
    async ({ entity, breakStore, advance }) => {
      const repair = breakStore('head');
      await expect(entity().ask.get()).rejects.toThrow(/Cannot read list "a".*simulated disk failure/);
      repair();
      await advance(120);
      expect(await entity().ask.add(1)).toEqual([1]);
    },
  );

  scenario(
    'a query that times out is no reason for a recovery to wait',
    async ({ system, entity, breakStore, settle }) => {
      breakStore('query');
      await expect(query(system, 'SELECT 1')).rejects.toMatchObject({ code: 'STORE_FAILED' });
      const state = trackOutcome(entity().ask.get());
      await settle();
      expect(state).toEqual({ value: [] });
    },
  );

  scenario('a spawned actor fails to start, and openJournal rejects', async ({ system, List, breakStore }) => {
    breakStore('head');
    breakStore('lastPosition');
    await expect(system.ready(system.spawn(List, { name: 'a' }))).rejects.toBeInstanceOf(ActorInitError);
    await expect(openJournal(system)).rejects.toMatchObject({ code: 'STORE_FAILED' });
  });

  scenario('a restarting actor does not hold up the shutdown', async (harness) => {
    const ref = harness.system.spawn(harness.List, { name: 'a' });
    await harness.system.ready(ref);
    harness.breakStore('head');
    await harness.kit.restart(ref);
    const ended = trackOutcome(harness.system.terminate());
    await harness.advance(500);
    expect(ended).toEqual({ done: true });
  });
});

describe('a second writer', () => {
  scenario('is refused, never merged, and then sees what the first wrote', async (harness) => {
    const { system, List, writeExternally, storedEvents } = harness;
    const other = system.spawn(List, { args: ['a'] });
    await system.ready(other);
    await writeExternally('list', 'a', { events: ['"first"'] });
    await expect(other.ask.add('second')).rejects.toMatchObject({ code: 'STORE_CONFLICT' });
    expect([await storedEvents(), await other.ask.add('third')]).toEqual([['first'], ['first', 'third']]);
  });

  scenario('of a saved state is refused too', async ({ Box, entity, writeExternally }) => {
    await entity('a', Box).ask.put(1);
    await writeExternally('box', 'a', { snapshot: '2' });
    await expect(entity('a', Box).ask.put(3)).rejects.toMatchObject({ code: 'STORE_CONFLICT' });
    expect(await entity('a', Box).ask.get()).toBe(2);
  });
});

describe('a lost thread', () => {
  scenario("of an entity leaves a write that the entity's successor waits for", async (harness) => {
    const { entity, holdCommit, settle, kit } = harness;
    const release = holdCommit();
    const lost = trackOutcome(entity().ask.add(1));
    await settle();
    await kit.killThreadOf(entity());
    const next = trackOutcome(entity().ask.add(2));
    await settle();
    await release();
    expect([lost.error.code, next]).toEqual(['THREAD_LOST', { value: [1, 2] }]);
  });

  scenario('of the journal fails the writes under way, and the actors recover', async (harness) => {
    const { entity, holdCommit, settle, killJournal } = harness;
    await entity('idle').ask.add(1);
    holdCommit('after');
    const lost = trackOutcome(entity().ask.add(1));
    await settle();
    await killJournal();
    expect(lost.error.message).toContain('may or may not be stored');
    expect([await entity().ask.add(2), await entity('idle').ask.add(2)]).toEqual(range(2).map(() => [1, 2]));
  });

  scenario('of the journal delays no reminder, though nobody writes', async (harness) => {
    await harness.run(harness.entity(), (self) => self.reminders.once('key', 500).note('due'));
    await harness.killJournal();
    await harness.advance(500);
    expect(harness.notes).toEqual(['due']);
  });
});

describe('a shutdown', () => {
  scenario('waits for the writes under way, and stores what was told before it', async (harness) => {
    const { entity, holdCommit, settle, system, storedEvents, logs } = harness;
    const release = holdCommit();
    const reply = trackOutcome(entity().ask.add(0));
    for (const n of [1, 2]) entity().tell.add(n);
    entity('b').tell.add('cold');
    const ended = trackOutcome(system.terminate());
    await settle();
    expect(ended).toEqual({});
    await release();
    expect([ended, reply, logs]).toEqual([{ done: true }, { value: [0] }, []]);
    expect([await storedEvents(), await storedEvents('b')]).toEqual([[0, 1, 2], ['cold']]);
  });

  scenario('stores what postStop writes', async ({ List, entity, system, storedEvents }) => {
    class WritesOnStop extends List {
      postStop() {
        return this.persist('bye');
      }
    }
    await Promise.all([entity('a', WritesOnStop).ask.get(), system.spawn(WritesOnStop, { args: ['b'] }).ask.get()]);
    await system.terminate();
    expect([await storedEvents('a'), await storedEvents('b')]).toEqual([['bye'], ['bye']]);
  });

  scenario('ends by its deadline if the store hangs, and acknowledges nothing', async (harness) => {
    harness.holdCommit();
    const reply = trackOutcome(harness.entity().ask.add(1));
    const ended = trackOutcome(harness.system.terminate({ timeout: 2000 }));
    await harness.advance(2000);
    expect([ended, Object.keys(reply)]).toEqual([{ done: true }, ['error']]);
  });
});
