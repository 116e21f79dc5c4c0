import { Actor, ActorInitError, oneForOne, Rejection } from 'corecast';
import { openJournal, PersistenceError, query } from 'corecast/persistence';
import { describe, expect } from 'vitest';
import { follow, gate, range, rejectionOf, scenario } from './world.js';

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
])('when a write fails %s it is stored,', (when, truth) => {
  scenario('an entity refuses the ask, waits, and recovers for its next message', async (world) => {
    const { list, failCommit, advance } = world;
    await list().ask.add(1);
    failCommit(when);
    const [failed, next] = [list().ask.add(2), list().ask.add(3)].map(follow);
    await advance(99);
    expect(failed.error).toBeInstanceOf(PersistenceError);
    expect(failed.error).toMatchObject({ code: 'STORE_FAILED' });
    expect(failed.error.message).toMatch(/list "a" may or may not be stored.*the disk is on fire/);
    expect(next).toEqual({});
    await advance(21);
    expect(next).toEqual({ value: [...truth, 3] });
  });

  for (const directive of ['restart', 'resume']) {
    scenario(`an actor that is told to ${directive} waits and recovers`, async (world) => {
      const { ref, starts } = await supervised(world, directive);
      world.failCommit(when);
      const [failed, next] = [ref.ask.add(2), ref.ask.add(3)].map(follow);
      await world.advance(99);
      expect([failed.error.code, next]).toEqual(['STORE_FAILED', {}]);
      await world.advance(21);
      expect([next.value, starts]).toEqual([[...truth, 3], directive === 'restart' ? [[], truth] : [[]]]);
    });
  }

  for (const directive of ['stop', 'escalate']) {
    scenario(`an actor whose parent says ${directive} stops, and its successor recovers`, async (world) => {
      const { parent, ref } = await supervised(world, directive);
      world.failCommit(when);
      ref.tell.add(2);
      await world.kit.probe().expectTerminated(ref);
      await world.advance(120);
      const successor =
        directive === 'stop' ? world.system.spawn(world.List, { args: ['a'] }) : await parent.ask.child();
      expect(await successor.ask.get()).toEqual(truth);
    });
  }

  const evasions = {
    'swallows the error': (self) => self.persist(2).catch(() => {}),
    'makes a rejection of it': (self) => self.persist(2).catch(() => Promise.reject(new Rejection('no'))),
    'tries again': (self) => self.persist(2).catch(() => self.persist(2)),
    'never looks': (self) => void [self.persist(2), self.persist('never')],
    'has detached the work': (self) => self.ctx.detach(Promise.resolve().then(() => void self.persist(2))),
  };
  for (const [evasion, deed] of Object.entries(evasions)) {
    scenario(`a handler that ${evasion} fails all the same`, async ({ list, run, failCommit, advance }) => {
      await list().ask.add(1);
      failCommit(when);
      expect(await rejectionOf(run(list(), deed))).toMatchObject({ code: 'STORE_FAILED' });
      await advance(120);
      expect(await list().ask.get()).toEqual(truth);
    });
  }

  scenario('detached work fails even if the actor has recovered meanwhile', async (world) => {
    const { list, run, failCommit, advance } = world;
    await list().ask.add(1);
    failCommit(when);
    const { open, passed } = gate();
    const reply = run(list(), (self) => self.ctx.detach(self.persist(2).catch(() => passed)));
    await advance(120);
    expect(await list().ask.get()).toEqual(truth);
    open();
    expect(await rejectionOf(reply)).toMatchObject({ code: 'STORE_FAILED' });
  });
});

describe('while the store is down', () => {
  scenario('a restarting actor keeps its mailbox, and tries ever more slowly', async (world) => {
    const { ref } = await supervised(world, 'restart');
    const mend = world.fail('head');
    world.failCommit('before');
    const [, next] = [ref.ask.add(2), ref.ask.add(3)].map(follow);
    await world.advance(3000);
    expect(world.logged('Recovery is tried again')).toHaveLength(4);
    mend();
    await world.advance(1000);
    expect(next).toEqual({ value: [1, 3] });
  });

  scenario("that holds for the store's own kind of error too", async (world) => {
    const { ref } = await supervised(world, 'restart');
    let reads = 0;
    const mend = world.wrap('head', (real, stream) =>
      ++reads > 50 ? real(stream) : Promise.reject(new PersistenceError('STORE_FAILED', 'gone')),
    );
    await world.kit.restart(ref);
    await world.advance(250);
    expect(reads).toBe(2);
    mend();
    await world.advance(1000);
  });

  scenario('an entity tells its callers why, and works once the store does', async ({ list, fail, advance }) => {
    const mend = fail('head');
    await expect(list().ask.get()).rejects.toThrow(/Cannot read list "a".*the disk is on fire/);
    mend();
    await advance(120);
    expect(await list().ask.add(1)).toEqual([1]);
  });

  scenario('a query that times out is no reason for a recovery to wait', async ({ system, list, fail, settle }) => {
    fail('query');
    await expect(query(system, 'SELECT 1')).rejects.toMatchObject({ code: 'STORE_FAILED' });
    const state = follow(list().ask.get());
    await settle();
    expect(state).toEqual({ value: [] });
  });

  scenario('a spawned actor fails to start, and openJournal rejects', async ({ system, List, fail }) => {
    fail('head');
    fail('lastPosition');
    await expect(system.ready(system.spawn(List, { name: 'a' }))).rejects.toBeInstanceOf(ActorInitError);
    await expect(openJournal(system)).rejects.toMatchObject({ code: 'STORE_FAILED' });
  });

  scenario('a restarting actor does not hold up the shutdown', async (world) => {
    const ref = world.system.spawn(world.List, { name: 'a' });
    await world.system.ready(ref);
    world.fail('head');
    await world.kit.restart(ref);
    const ended = follow(world.system.terminate());
    await world.advance(500);
    expect(ended).toEqual({ done: true });
  });
});

describe('a second writer', () => {
  scenario('is refused, never merged, and then sees what the first wrote', async (world) => {
    const { system, List, writeElsewhere, stored } = world;
    const other = system.spawn(List, { args: ['a'] });
    await system.ready(other);
    await writeElsewhere('list', 'a', { events: ['"first"'] });
    await expect(other.ask.add('second')).rejects.toMatchObject({ code: 'STORE_CONFLICT' });
    expect([await stored(), await other.ask.add('third')]).toEqual([['first'], ['first', 'third']]);
  });

  scenario('of a saved state is refused too', async ({ Box, list, writeElsewhere }) => {
    await list('a', Box).ask.put(1);
    await writeElsewhere('box', 'a', { snapshot: '2' });
    await expect(list('a', Box).ask.put(3)).rejects.toMatchObject({ code: 'STORE_CONFLICT' });
    expect(await list('a', Box).ask.get()).toBe(2);
  });
});

describe('a lost thread', () => {
  scenario("of an entity leaves a write that the entity's successor waits for", async (world) => {
    const { list, holdCommit, settle, kit } = world;
    const release = holdCommit();
    const lost = follow(list().ask.add(1));
    await settle();
    await kit.killThreadOf(list());
    const next = follow(list().ask.add(2));
    await settle();
    await release();
    expect([lost.error.code, next]).toEqual(['THREAD_LOST', { value: [1, 2] }]);
  });

  scenario('of the journal fails the writes under way, and the actors recover', async (world) => {
    const { list, holdCommit, settle, killJournal } = world;
    await list('idle').ask.add(1);
    holdCommit('after');
    const lost = follow(list().ask.add(1));
    await settle();
    await killJournal();
    expect(lost.error.message).toContain('may or may not be stored');
    expect([await list().ask.add(2), await list('idle').ask.add(2)]).toEqual(range(2).map(() => [1, 2]));
  });

  scenario('of the journal delays no reminder, though nobody writes', async (world) => {
    await world.run(world.list(), (self) => self.reminders.once('key', 500).note('due'));
    await world.killJournal();
    await world.advance(500);
    expect(world.notes).toEqual(['due']);
  });
});

describe('a shutdown', () => {
  scenario('waits for the writes under way, and stores what was told before it', async (world) => {
    const { list, holdCommit, settle, system, stored, logs } = world;
    const release = holdCommit();
    const reply = follow(list().ask.add(0));
    for (const n of [1, 2]) list().tell.add(n);
    list('b').tell.add('cold');
    const ended = follow(system.terminate());
    await settle();
    expect(ended).toEqual({});
    await release();
    expect([ended, reply, logs]).toEqual([{ done: true }, { value: [0] }, []]);
    expect([await stored(), await stored('b')]).toEqual([[0, 1, 2], ['cold']]);
  });

  scenario('stores what postStop writes', async ({ List, list, system, stored }) => {
    class Parting extends List {
      postStop() {
        return this.persist('bye');
      }
    }
    await Promise.all([list('a', Parting).ask.get(), system.spawn(Parting, { args: ['b'] }).ask.get()]);
    await system.terminate();
    expect([await stored('a'), await stored('b')]).toEqual([['bye'], ['bye']]);
  });

  scenario('ends by its deadline if the store hangs, and acknowledges nothing', async (world) => {
    world.holdCommit();
    const reply = follow(world.list().ask.add(1));
    const ended = follow(world.system.terminate({ timeout: 2000 }));
    await world.advance(2000);
    expect([ended, Object.keys(reply)]).toEqual([{ done: true }, ['error']]);
  });
});
