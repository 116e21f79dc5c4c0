import { Rejection } from 'corecast';
import { openJournal } from 'corecast/persistence';
import { describe, expect } from 'vitest';
import { post } from '../../packages/persistence/test/store-fixture.js';
import { gate, range, scenario } from './world.js';

/** Has `from` send `to` one message for each list of arguments, in one commit. */
function send({ run, list, List }, from, to, method, ...calls) {
  return run(list(from), (self) => {
    for (const args of calls) self.reliably(List, to)[method](...args);
  });
}

describe('a reliable message', () => {
  scenario("is stored in its producer's commit, and removed in its consumer's", async (world) => {
    const { list, List, run, settle, commits, logs } = world;
    await run(list(), (self) => {
      self.reliably(List, 'b').add('got');
      return self.persist('sent');
    });
    await settle();
    expect(commits).toMatchObject([
      { id: 'a', events: ['"sent"'], messages: [{ kind: 'add' }] },
      { id: 'b', events: ['"got"'], messages: [{ kind: 'remove' }] },
    ]);
    expect(logs).toEqual([]);
  });

  scenario(
    'may come from a spawned actor, and go to a saved state',
    async ({ system, List, Box, list, run, settle }) => {
      await run(system.spawn(List, { name: 'p' }), (self) => self.reliably(Box, 'b').put(new Map([[1, 2n]])));
      await settle();
      expect(await list('b', Box).ask.get()).toEqual(new Map([[1, 2n]]));
    },
  );

  scenario('is retried with backoff, and holds up only later ones from its producer', async (world) => {
    const { deed, advance, stored } = world;
    let attempts = 0;
    const flaky = deed((self) => (++attempts < 4 ? Promise.reject(new Error('not yet')) : self.persist('a1')));
    await send(world, 'a', 'c', 'run', [flaky], [deed((self) => self.persist('a2'))]);
    await send(world, 'b', 'c', 'add', ['b1'], ['b2']);
    // The waits are 100, 200 and 400 ms, and up to a fifth more.
    await advance(699);
    expect([attempts, await stored('c')]).toEqual([3, ['b1', 'b2']]);
    await advance(145);
    expect(await stored('c')).toEqual(['b1', 'b2', 'a1', 'a2']);
  });

  for (const when of ['before', 'after']) {
    scenario(`takes effect once if its consumer's write fails ${when} it is stored`, async (world) => {
      const { deed, failCommit, advance, stored } = world;
      let armed = true;
      const first = deed((self) => {
        if (armed) failCommit(when);
        armed = false;
        return self.persist(1);
      });
      await send(world, 'a', 'c', 'run', [first], [deed((self) => self.persist(2))]);
      await advance(10_000);
      expect(await stored('c')).toEqual([1, 2]);
    });
  }

  scenario('takes effect once if its consumer is slower than the ask timeout', async (world) => {
    const { open, passed } = gate();
    let runs = 0;
    const slow = world.deed((self) => ++runs && passed.then(() => self.persist('slow')));
    await send(world, 'a', 'b', 'run', [slow]);
    await send(world, 'a', 'b', 'add', ['next']);
    await world.advance(100_000);
    open();
    await world.advance(5000);
    expect([runs, await world.stored('b'), await world.waiting()]).toEqual([1, ['slow', 'next'], []]);
  });

  scenario('is dropped, with a warning, if its consumer rejects it', async (world) => {
    const refuse = world.deed(() => Promise.reject(new Rejection('not for me')));
    await send(world, 'a', 'b', 'run', [refuse], [world.deed((self) => self.persist('next'))]);
    await world.settle();
    expect(await world.stored('b')).toEqual(['next']);
    expect(world.logs).toEqual(['warn The stored run() was rejected, and is dropped: not for me']);
  });

  for (const treatment of ['stash', 'reject']) {
    scenario(`outwaits an overlay that says '${treatment}'`, async (world) => {
      await world.run(world.list('b'), (self) => self.ctx.become({ add: treatment }));
      await send(world, 'a', 'b', 'add', [1], [2]);
      await world.advance(70_000);
      expect(await world.stored('b')).toEqual([]);
      await world.run(world.list('b'), (self) => self.ctx.become({}));
      await world.advance(5000);
      expect(await world.stored('b')).toEqual([1, 2]);
    });
  }

  scenario("is not removed by the commit of its consumer's detached work", async (world) => {
    const { list, run, deed, settle, advance, stored } = world;
    const [detached, handler] = [gate(), gate()];
    const reply = run(list('b'), (self) => self.ctx.detach(detached.passed.then(() => self.persist('detached'))));
    let attempts = 0;
    const flaky = deed(async (self) => {
      await handler.passed;
      if (++attempts === 1) throw new Error('not yet');
      await self.persist('delivered');
    });
    await send(world, 'a', 'b', 'run', [flaky]);
    await settle();
    detached.open();
    await reply;
    handler.open();
    await advance(1000);
    expect(await stored('b')).toEqual(['detached', 'delivered']);
  });

  scenario("is removed by its handler's own commit, beside detached work that waits for it", async (world) => {
    const { list, run, deed, commits } = world;
    const arrived = gate();
    const reply = run(list('b'), (self) => self.ctx.detach(arrived.passed));
    const handle = async (self) => {
      await list('other').ask.get();
      await self.persist(1);
      arrived.open();
    };
    await send(world, 'a', 'b', 'run', [deed(handle)]);
    await reply;
    expect(commits.at(-1)).toMatchObject({ events: ['1'], messages: [{ kind: 'remove' }] });
  });

  scenario('frees the mailbox if its handler detaches, and is handled once however long that takes', async (world) => {
    const { open, passed } = gate();
    let runs = 0;
    const slow = world.deed((self) => ++runs && self.ctx.detach(passed.then(() => self.persist('slow'))));
    await send(world, 'a', 'c', 'run', [slow]);
    await send(world, 'a', 'c', 'add', ['behind']);
    await send(world, 'b', 'c', 'add', ['beside']);
    await world.advance(100_000);
    expect(await world.stored('c')).toEqual(['beside']);
    open();
    await world.advance(5000);
    expect([runs, await world.stored('c')]).toEqual([1, ['beside', 'slow', 'behind']]);
  });

  scenario('is tried again if its detached work fails, and dropped with its posts if that rejects', async (world) => {
    const errors = [new Error('not yet'), new Rejection('never')];
    const work = async (self) => {
      self.reliably(world.List, 'a').add('answer');
      throw errors.shift();
    };
    await send(world, 'a', 'b', 'run', [world.deed((self) => self.ctx.detach(work(self)))]);
    await world.advance(1000);
    expect([errors, await world.waiting(), await world.stored('a')]).toEqual([[], [], []]);
  });

  scenario('is not stored by detached work that began before another writer came between', async (world) => {
    const { open, passed } = gate();
    const late = world.deed((self) => {
      const seen = self.state.length;
      return self.ctx.detach(passed.then(() => self.persist(`saw ${seen}`)));
    });
    await send(world, 'a', 'b', 'run', [late]);
    await world.settle();
    await world.writeElsewhere('list', 'b', { events: ['"other"'] });
    await world.run(world.list('b'), (self) => self.ctx.detach(self.persist('refused'))).catch(() => {});
    await world.list('b').ask.get();
    open();
    await world.advance(1000);
    expect(await world.stored('b')).toEqual(['other', 'saw 1']);
  });

  scenario('is not held up for long by hundreds that wait for a stuck consumer', async (world) => {
    const { open, passed } = gate();
    world.run(world.list('stuck'), () => passed);
    await Promise.all(range(300).map((n) => send(world, `p${n}`, 'stuck', 'add', [n])));
    await send(world, 'a', 'well', 'add', ['through']);
    await world.advance(1000);
    expect(await world.stored('well')).toEqual(['through']);
    open();
    await world.settle();
    expect(new Set(await world.stored('stuck'))).toEqual(new Set(range(300)));
  });

  scenario('costs no more among thousands for one slow consumer, and none of them times out', async (world) => {
    const { List, Box, list, wrap, advance, writeElsewhere, logs, notes } = world;
    class Slow extends Box {
      static typeName = 'slow';
      async take(n) {
        await this.ctx
          .entity(List, 'timer')
          .with({ timeout: 20 })
          .ask.get()
          .catch(() => {});
        notes.push(n);
      }
    }
    await world.run(list('timer'), (self) => self.ctx.become({ get: 'stash' }));
    const count = 2000;
    const to = { type: 'slow', id: 'hub' };
    const messages = range(count).map((n) => post(to, `from ${n}`, 0, `{"args":[${n}]}`, 'take'));
    await writeElsewhere('list', 'senders', { messages });
    let read = 0;
    wrap('dueMessages', async (real, ...args) => {
      const page = await real(...args);
      read += page.length;
      return page;
    });
    await openJournal(world.system, { types: [Slow] });
    await advance(20 * count);
    expect(notes).toEqual(range(count));
    expect(logs.filter((line) => line.includes('tried again'))).toEqual([]);
    expect(read).toBeLessThan(3 * count);
  });

  scenario('reaches a consumer that has stashed a hundred from other producers', async (world) => {
    await world.run(world.list('b'), (self) => self.ctx.become({ add: 'stash' }));
    await Promise.all(range(100).map((n) => send(world, `p${n}`, 'b', 'add', [n])));
    await send(world, 'a', 'b', 'run', [world.deed((self) => self.ctx.become({}))]);
    await world.advance(5000);
    expect(new Set(await world.stored('b'))).toEqual(new Set(range(100)));
  });

  scenario('does not wait for the detached work of a hundred before it', async (world) => {
    const { open, passed } = gate();
    let begun = 0;
    const slow = world.deed((self) => ++begun && self.ctx.detach(passed));
    await Promise.all(range(100).map((n) => send(world, `p${n}`, 'b', 'run', [slow])));
    await world.settle();
    expect(begun).toBe(100);
    open();
  });

  scenario('that a shutdown leaves goes out after the next start', async (world) => {
    const { list, List, deed, system, stored } = world;
    list().tell.run(deed((self) => void range(3).map((n) => self.reliably(List, 'b').add(n))));
    await system.terminate();
    expect([await stored('b'), world.logs]).toEqual([[], []]);
    await world.boot();
    await openJournal(world.system, { types: [List] });
    await world.settle();
    expect(await stored('b')).toEqual([0, 1, 2]);
  });
});
