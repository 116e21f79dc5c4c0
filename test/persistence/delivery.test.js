import { Rejection } from 'corecast';
import { openJournal } from 'corecast/persistence';
import { describe, expect } from 'vitest';
import { addMessage } from '../../packages/persistence/test/fixtures/store-helpers.js';
import { deferred, range, scenario } from './fixtures/harness.js';

/** Has `from` send `to` one message for each list of arguments, in one commit. */
function send({ run, entity, List }, from, to, method, ...calls) {
  return run(entity(from), (self) => {
    for (const args of calls) self.reliably(List, to)[method](...args);
  });
}

describe('a reliable message', () => {
  scenario("is stored in its producer's commit, and removed in its consumer's", async (harness) => {
    const { entity, List, run, settle, commits, logs } = harness;
    await run(entity(), (self) => {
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
    async ({ system, List, Box, entity, run, settle }) => {
      await run(system.spawn(List, { name: 'p' }), (self) => self.reliably(Box, 'b').put(new Map([[1, 2n]])));
      await settle();
      expect(await entity('b', Box).ask.get()).toEqual(new Map([[1, 2n]]));
    },
  );

  scenario('is retried with backoff, and holds up only later ones from its producer', async (harness) => {
    const { action, advance, storedEvents } = harness;
    let attempts = 0;
    const flaky = action((self) => (++attempts < 4 ? Promise.reject(new Error('not yet')) : self.persist('a1')));
    await send(harness, 'a', 'c', 'run', [flaky], [action((self) => self.persist('a2'))]);
    await send(harness, 'b', 'c', 'add', ['b1'], ['b2']);
    // The waits are 100, 200 and 400 ms, and up to a fifth more.
    await advance(699);
    expect([attempts, await storedEvents('c')]).toEqual([3, ['b1', 'b2']]);
    await advance(145);
    expect(await storedEvents('c')).toEqual(['b1', 'b2', 'a1', 'a2']);
  });

  for (const when of ['before', 'after']) {
    scenario(`takes effect once if its consumer's write fails ${when} it is stored`, async (harness) => {
      const { action, failCommit, advance, storedEvents } = harness;
      let armed = true;
      const first = action((self) => {
        if (armed) failCommit(when);
        armed = false;
        return self.persist(1);
      });
      await send(harness, 'a', 'c', 'run', [first], [action((self) => self.persist(2))]);
      await advance(10_000);
      expect(await storedEvents('c')).toEqual([1, 2]);
    });
  }

  scenario('takes effect once if its consumer is slower than the ask timeout', async (harness) => {
    const { resolve, promise } = deferred();
    let runs = 0;
    const slow = harness.action((self) => ++runs && promise.then(() => self.persist('slow')));
    await send(harness, 'a', 'b', 'run', [slow]);
    await send(harness, 'a', 'b', 'add', ['next']);
    await harness.advance(100_000);
    resolve();
    await harness.advance(5000);
    expect([runs, await harness.storedEvents('b'), await harness.dueMessages()]).toEqual([1, ['slow', 'next'], []]);
  });

  scenario('is dropped, with a warning, if its consumer rejects it', async (harness) => {
    const refuse = harness.action(() => Promise.reject(new Rejection('not for me')));
    await send(harness, 'a', 'b', 'run', [refuse], [harness.action((self) => self.persist('next'))]);
    await harness.settle();
    expect(await harness.storedEvents('b')).toEqual(['next']);
    expect(harness.logs).toEqual(['warn The stored run() was rejected, and is dropped: not for me']);
  });

  for (const treatment of ['stash', 'reject']) {
    scenario(`is delivered after a become that says '${treatment}'`, async (harness) => {
      await harness.run(harness.entity('b'), (self) => self.ctx.become({ add: treatment }));
      await send(harness, 'a', 'b', 'add', [1], [2]);
      await harness.advance(70_000);
      expect(await harness.storedEvents('b')).toEqual([]);
      await harness.run(harness.entity('b'), (self) => self.ctx.become({}));
      await harness.advance(5000);
      expect(await harness.storedEvents('b')).toEqual([1, 2]);
    });
  }

  scenario("is not removed by the commit of its consumer's detached work", async (harness) => {
    const { entity, run, action, settle, advance, storedEvents } = harness;
    const [detached, handler] = [deferred(), deferred()];
    const reply = run(entity('b'), (self) => self.ctx.detach(detached.promise.then(() => self.persist('detached'))));
    let attempts = 0;
    const flaky = action(async (self) => {
      await handler.promise;
      if (++attempts === 1) throw new Error('not yet');
      await self.persist('delivered');
    });
    await send(harness, 'a', 'b', 'run', [flaky]);
    await settle();
    detached.resolve();
    await reply;
    handler.resolve();
    await advance(1000);
    expect(await storedEvents('b')).toEqual(['detached', 'delivered']);
  });

  scenario("is removed by its handler's own commit, beside detached work that waits for it", async (harness) => {
    const { entity, run, action, commits } = harness;
    const arrived = deferred();
    const reply = run(entity('b'), (self) => self.ctx.detach(arrived.promise));
    const handle = async (self) => {
      await entity('other').ask.get();
      await self.persist(1);
      arrived.resolve();
    };
    await send(harness, 'a', 'b', 'run', [action(handle)]);
    await reply;
    expect(commits.at(-1)).toMatchObject({ events: ['1'], messages: [{ kind: 'remove' }] });
  });

  scenario(
    'frees the mailbox if its handler detaches, and is handled once however long that takes',
    async (harness) => {
      const { resolve, promise } = deferred();
      let runs = 0;
      const slow = harness.action((self) => ++runs && self.ctx.detach(promise.then(() => self.persist('slow'))));
      await send(harness, 'a', 'c', 'run', [slow]);
      await send(harness, 'a', 'c', 'add', ['behind']);
      await send(harness, 'b', 'c', 'add', ['beside']);
      await harness.advance(100_000);
      expect(await harness.storedEvents('c')).toEqual(['beside']);
      resolve();
      await harness.advance(5000);
      expect([runs, await harness.storedEvents('c')]).toEqual([1, ['beside', 'slow', 'behind']]);
    },
  );

  scenario(
    'is tried again if its detached work fails, and dropped with its outbox if that rejects',
    async (harness) => {
      const errors = [new Error('not yet'), new Rejection('never')];
      const work = async (self) => {
        self.reliably(harness.List, 'a').add('answer');
        throw errors.shift();
      };
      await send(harness, 'a', 'b', 'run', [harness.action((self) => self.ctx.detach(work(self)))]);
      await harness.advance(1000);
      expect([errors, await harness.dueMessages(), await harness.storedEvents('a')]).toEqual([[], [], []]);
    },
  );

  scenario('is not stored by detached work that began before another writer came between', async (harness) => {
    const { resolve, promise } = deferred();
    const late = harness.action((self) => {
      const seen = self.state.length;
      return self.ctx.detach(promise.then(() => self.persist(`saw ${seen}`)));
    });
    await send(harness, 'a', 'b', 'run', [late]);
    await harness.settle();
    await harness.writeExternally('list', 'b', { events: ['"other"'] });
    await harness.run(harness.entity('b'), (self) => self.ctx.detach(self.persist('refused'))).catch(() => {});
    await harness.entity('b').ask.get();
    resolve();
    await harness.advance(1000);
    expect(await harness.storedEvents('b')).toEqual(['other', 'saw 1']);
  });

  scenario('is not held up for long by hundreds that wait for a stuck consumer', async (harness) => {
    const { resolve, promise } = deferred();
    harness.run(harness.entity('stuck'), () => promise);
    await Promise.all(range(300).map((n) => send(harness, `p${n}`, 'stuck', 'add', [n])));
    await send(harness, 'a', 'well', 'add', ['through']);
    await harness.advance(1000);
    expect(await harness.storedEvents('well')).toEqual(['through']);
    resolve();
    await harness.settle();
    expect(new Set(await harness.storedEvents('stuck'))).toEqual(new Set(range(300)));
  });

  scenario('costs no more among thousands for one slow consumer, and none of them times out', async (harness) => {
    const { List, Box, entity, intercept, advance, writeExternally, logs, notes } = harness;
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
    await harness.run(entity('timer'), (self) => self.ctx.become({ get: 'stash' }));
    const count = 2000;
    const to = { type: 'slow', id: 'hub' };
    const messages = range(count).map((n) => addMessage(to, `from ${n}`, 0, `{"args":[${n}]}`, 'take'));
    await writeExternally('list', 'senders', { messages });
    let read = 0;
    intercept('dueMessages', async (real, ...args) => {
      const page = await real(...args);
      read += page.length;
      return page;
    });
    await openJournal(harness.system, { types: [Slow] });
    await advance(20 * count);
    expect(notes).toEqual(range(count));
    expect(logs.filter((line) => line.includes('tried again'))).toEqual([]);
    expect(read).toBeLessThan(3 * count);
  });

  scenario('reaches a consumer that has stashed a hundred from other producers', async (harness) => {
    await harness.run(harness.entity('b'), (self) => self.ctx.become({ add: 'stash' }));
    await Promise.all(range(100).map((n) => send(harness, `p${n}`, 'b', 'add', [n])));
    await send(harness, 'a', 'b', 'run', [harness.action((self) => self.ctx.become({}))]);
    await harness.advance(5000);
    expect(new Set(await harness.storedEvents('b'))).toEqual(new Set(range(100)));
  });

  scenario('does not wait for the detached work of a hundred before it', async (harness) => {
    const { resolve, promise } = deferred();
    let begun = 0;
    const slow = harness.action((self) => ++begun && self.ctx.detach(promise));
    await Promise.all(range(100).map((n) => send(harness, `p${n}`, 'b', 'run', [slow])));
    await harness.settle();
    expect(begun).toBe(100);
    resolve();
  });

  scenario('that a shutdown leaves goes out after the next start', async (harness) => {
    const { entity, List, action, system, storedEvents } = harness;
    entity().tell.run(action((self) => void range(3).map((n) => self.reliably(List, 'b').add(n))));
    await system.terminate();
    expect([await storedEvents('b'), harness.logs]).toEqual([[], []]);
    await harness.boot();
    await openJournal(harness.system, { types: [List] });
    await harness.settle();
    expect(await storedEvents('b')).toEqual([0, 1, 2]);
  });
});
