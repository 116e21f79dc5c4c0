import { MailboxFullError, OverloadedError, SerializationError, transfer } from 'corecast';
import { describe, expect } from 'vitest';
import { needsChannel, outcomeOf, range, states } from '../fixtures/helpers.js';
import { scenario, threadedScenario } from '../fixtures/simulated-processors.js';

const BUSY = ['busy 0', 'busy 1', 'busy 2'];
const TINY = 'corecast.wire.ring-size = 1KiB';
const sorted = (items) => items.toSorted((a, b) => a - b);
const tellAll = (_, pool, items) => {
  for (const item of items) pool.tell.work(item);
};

describe('a balancing pool', () => {
  scenario('gives all that waits to the first routee that is free, in order', async (sim) => {
    const pool = await sim.busyPool();
    tellAll(undefined, pool, range(20));
    await sim.open('busy 1');
    expect(sim.done).toEqual(range(20));
  });

  scenario(
    'takes more than fits its shared memory, in order',
    async ({ busyPool, open, done }) => {
      tellAll(undefined, await busyPool(), range(3000));
      await open('busy 0');
      expect(done).toEqual(range(3000));
    },
    TINY,
  );

  scenario(
    'throws OverloadedError once a sender holds back too much',
    async ({ busyPool }) => {
      const pool = await busyPool();
      expect(() => tellAll(undefined, pool, range(3000))).toThrow(OverloadedError);
    },
    `${TINY}\ncorecast.wire.overflow-limit = 16KiB`,
  );

  scenario(
    'carries values that need the channel, to a free routee',
    async ({ kit, pool }) => {
      const [ref, moved, large] = [await pool(), new Uint8Array([1, 2]), 'x'.repeat(5000)];
      const answer = ref.ask.work(transfer(moved, [moved.buffer]));
      expect([moved.length, await answer]).toEqual([0, new Uint8Array([1, 2])]);
      await kit.settle();
      for (const _ of range(2)) ref.tell.wait('busy', needsChannel());
      expect(await ref.ask.work(large)).toBe(large);
      expect(() => ref.tell.work(() => {})).toThrow(SerializationError);
    },
    TINY,
  );

  scenario(
    'takes back asks that are given up, and goes on with those behind them',
    async ({ kit, busyPool, open, done, dead }) => {
      const pool = await busyPool();
      pool.tell.work('first');
      for (const _ of range(40)) outcomeOf(pool.with({ timeout: 10 }).ask.work('late'));
      pool.tell.work('x'.repeat(400));
      await kit.advance(10);
      expect(dead).toEqual(Array(40).fill('late asker-gave-up'));
      await open('busy 0');
      expect(done).toEqual(['first', 'x'.repeat(400)]);
    },
    TINY,
  );

  scenario('aborts the messageSignal of the routee that has taken an ask', async ({ kit, pool, run, whenOpen }) => {
    let signal;
    const action = ({ ctx }) => {
      signal = ctx.messageSignal;
      return whenOpen('end');
    };
    outcomeOf(run((await pool()).with({ timeout: 10 }), action));
    await kit.advance(9);
    expect(signal.aborted).toBe(false);
    await kit.advance(1);
    expect(signal.aborted).toBe(true);
  });

  scenario('keeps its queue while its only routee is being replaced', async ({ kit, pool, done, dead }) => {
    const ref = await pool({ size: 1 });
    ref.tell.quit();
    tellAll(undefined, ref, range(5));
    await kit.advance(1000);
    expect([done, dead]).toEqual([range(5), []]);
  });

  threadedScenario("loses only what a routee had taken when that routee's thread dies", async (sim) => {
    const { kit, system, pool, open, done } = sim;
    const ref = await pool();
    const taken = range(3).map(() => outcomeOf(ref.ask.wait('busy')));
    const queued = range(10).map((item) => outcomeOf(ref.ask.work(item)));
    await kit.settle();
    await kit.killThreadOf(await system.resolve(`${ref.path}/$2`));
    expect(states(taken).sort()).toEqual(['THREAD_LOST', 'pending', 'pending']);
    expect([done, states(queued)]).toEqual([range(10), Array(10).fill('resolved')]);
    await open('busy');
    expect(taken.map(({ value }) => value).sort()).toEqual(['$1', '$3', undefined]);
  });

  threadedScenario('handles the tells of a sender whose thread has died, and not its asks', async (sim) => {
    const { kit, busyPool, spawn, run, open, done, dead } = sim;
    const [pool, sender] = [await busyPool(), await spawn()];
    await run(sender, (_, ref) => void ref.ask.work('asked'), pool);
    await run(sender, tellAll, pool, range(3));
    await kit.killThreadOf(sender);
    await run(sender, tellAll, pool, range(3, 3));
    await open('busy 0');
    expect([sorted(done), dead]).toEqual([range(6), ['asked asker-gave-up']]);
  });

  threadedScenario('that stops makes dead letters of what a dead sender had queued', async (sim) => {
    const { kit, system, pool, spawn, run, open, dead } = sim;
    const [ref, sender] = [await pool({ size: 1 }), await spawn()];
    await run(sender, (_, target) => target.tell.wait('busy'), ref);
    await run(sender, tellAll, ref, range(2));
    await kit.killThreadOf(sender);
    void system.stop(ref);
    await kit.settle();
    await open('busy');
    expect(dead).toEqual(['0 stopped', '1 stopped']);
  });

  threadedScenario("rejects what waits when its spawner's thread dies", async (sim) => {
    const { kit, spawn, run, open, Processor, dead } = sim;
    const parent = await spawn();
    const pool = await run(parent, ({ ctx }) => ctx.pool(Processor, { dispatcher: 'trio', size: 1 }));
    pool.tell.wait('busy');
    const queued = outcomeOf(pool.ask.work(1));
    await kit.settle();
    await run(parent, tellAll, pool, ['own']);
    await kit.killThreadOf(parent);
    expect([queued.code, dead.sort()]).toEqual(['THREAD_LOST', ['1 stopped', 'own stopped']]);
    await open('busy');
    await expect(pool.ask.work(2)).rejects.toMatchObject({ code: 'ACTOR_STOPPED' });
  });

  threadedScenario(
    'serves more sending threads than it has lanes',
    async ({ pool, spawn, run, done }) => {
      const ref = await pool({ maxQueue: 100 });
      for (const item of range(66)) await run(await spawn({ dispatcher: 'pinned' }), tellAll, ref, [item]);
      expect(done).toEqual(range(66));
    },
    TINY,
  );

  threadedScenario('gets the waiting pushes of a pinned sender that has stopped, and outlives it', async (sim) => {
    const { kit, system, busyPool, spawn, run, open, done } = sim;
    const [pool, sender] = [await busyPool({ maxQueue: 1 }), await spawn({ dispatcher: 'pinned' })];
    await run(sender, (_, ref) => void range(3).map((item) => outcomeOf(ref.push.work(item))), pool);
    await system.stop(sender);
    await kit.settle();
    await open('busy 0');
    expect(done).toEqual(range(3));
    expect((await system.stats()).threads.map(({ dispatcher }) => dispatcher)).not.toContain('pinned');
    expect(await pool.ask.work('still open')).toBe('still open');
  });
});

describe.each([
  ['a balancing pool', { maxQueue: 4 }, () => 0],
  ['a balancing pool, with values that need the channel,', { maxQueue: 4 }, needsChannel],
  ['a round-robin pool', { maxQueue: 4, router: 'round-robin' }, () => 0],
])('maxQueue of %s', (_, options, extra) => {
  const askAll = (pool, items) => items.map((item) => outcomeOf(pool.ask.work(item, extra())));
  const accepted = async ({ kit }, pool) => {
    const asks = askAll(pool, range(10, 100));
    await kit.settle();
    return asks.filter(({ code }) => code === undefined).length;
  };

  scenario('counts over all senders, and refuses at once', async (sim) => {
    const { kit, busyPool, spawn, spawnSecond, run, open, done, dead } = sim;
    const pool = await busyPool(options);
    const tell = (_, ref, item) => ref.tell.work(item, extra());
    await run(await spawn(), tell, pool, 0);
    await run(await spawnSecond(), tell, pool, 1);
    askAll(pool, [2, 3]);
    const refused = await pool.ask.work(4).catch((error) => error);
    expect(refused).toBeInstanceOf(MailboxFullError);
    pool.tell.work(5);
    await kit.settle();
    await open(...BUSY);
    expect([sorted(done), dead]).toEqual([range(4), ['4 mailbox-full', '5 mailbox-full']]);
  });

  scenario('reports the crossing of 70% once', async (sim) => {
    const pool = await sim.busyPool(options);
    await accepted(sim, pool);
    expect(sim.highWater).toEqual([{ actor: pool, size: 3, capacity: 4 }]);
  });

  scenario('does not count asks that were given up', async (sim) => {
    const pool = await sim.busyPool(options);
    pool.tell.work('first', extra());
    askAll(pool.with({ timeout: 10 }), range(3));
    await sim.kit.advance(10);
    expect(await accepted(sim, pool)).toBe(3);
  });

  scenario('makes pushes wait, from all senders, and drops none', async (sim) => {
    const { kit, busyPool, spawnSecond, run, open, done, dead } = sim;
    const [pool, pushes] = [await busyPool(options), []];
    const pushAll = (_, ref, items) =>
      void pushes.push(...items.map((item) => outcomeOf(ref.push.work(item, extra()))));
    pushAll(undefined, pool, range(10));
    await run(await spawnSecond(), pushAll, pool, range(10, 10));
    await kit.settle();
    expect(states(pushes)).toEqual([...Array(4).fill('resolved'), ...Array(16).fill('pending')]);
    await open(...BUSY);
    expect([sorted(done), dead, states(pushes)]).toEqual([range(20), [], Array(20).fill('resolved')]);
  });

  scenario('rejects a push past its timeout, or at a stop', async ({ kit, system, busyPool }) => {
    const pool = await busyPool(options);
    const timedOut = range(5).map((item) => outcomeOf(pool.push.work(item, extra())))[4];
    await kit.advance(10_000);
    const stopped = outcomeOf(pool.push.work(5, extra()));
    void system.stop(pool);
    await kit.settle();
    expect(states([timedOut, stopped])).toEqual(['MAILBOX_FULL', 'ACTOR_STOPPED']);
  });

  threadedScenario('has its full capacity again after the deaths of a sender and of a routee', async (sim) => {
    const { kit, system, busyPool, spawn, run, open } = sim;
    const [pool, sender] = [await busyPool(options), await spawn()];
    await run(sender, (_, ref) => void askAll(ref, range(4)), pool);
    await kit.killThreadOf(sender);
    await kit.killThreadOf(await system.resolve(`${pool.path}/$1`));
    await open(...BUSY);
    for (const _ of range(3)) pool.tell.wait('again');
    await kit.settle();
    expect(await accepted(sim, pool)).toBe(4);
  });
});

describe('maxQueue', () => {
  const accepted = async (kit, pool, count) => {
    const asks = range(count).map((item) => outcomeOf(pool.ask.work(item)));
    await kit.settle();
    return asks.filter(({ code }) => code === undefined).length;
  };

  scenario('does not count what idle routees are about to take', async ({ kit, pool }) => {
    const ref = await pool({ maxQueue: 1 });
    const asks = range(5).map(() => outcomeOf(ref.ask.wait('busy')));
    await kit.settle();
    expect(states(asks)).toEqual(['pending', 'pending', 'pending', 'pending', 'MAILBOX_FULL']);
  });

  scenario(
    'comes from a deployment, or else from a bounded mailbox',
    async ({ kit, busyPool }) => {
      expect(await accepted(kit, await busyPool({ name: 'p', maxQueue: 9 }), 10)).toBe(2);
      expect(await accepted(kit, await busyPool({ mailbox: 'three' }), 10)).toBe(3);
    },
    'corecast.actor.deployment./p.max-queue = 2',
  );

  scenario('lets the thread sleep while a push waits for one routee and another is idle', async (sim) => {
    const ref = (await sim.pool({ router: 'consistent-hashing', maxQueue: 1 })).with({ hashKey: 'key' });
    ref.tell.wait('busy');
    const last = range(5).map((item) => outcomeOf(ref.push.work(item)))[4];
    await sim.kit.settle();
    expect(last.state).toBe('pending');
    await sim.open('busy');
    expect(sim.done).toEqual(range(5));
  });

  threadedScenario('counts what waits for one routee while others are idle', async ({ kit, pool }) => {
    const ref = (await pool({ router: 'consistent-hashing', maxQueue: 2 })).with({ hashKey: 'key' });
    ref.tell.wait('busy');
    await kit.settle();
    expect(await accepted(kit, ref, 10)).toBe(2);
  });

  threadedScenario(
    'holds after a burst that did not fit the ring',
    async ({ kit, pool }) => {
      const ref = await pool({ router: 'round-robin', size: 1, maxQueue: 100 });
      expect(await accepted(kit, ref, 100)).toBe(100);
      ref.tell.wait('busy');
      await kit.settle();
      expect(await accepted(kit, ref, 200)).toBe(100);
    },
    TINY,
  );

  threadedScenario("holds after routees have passed another sender's withdrawn asks", async (sim) => {
    const { kit, busyPool, spawn, run, open } = sim;
    const pool = await busyPool({ size: 1, maxQueue: 5 });
    const send = (_, ref) => {
      ref.tell.work('first');
      for (const item of range(2)) outcomeOf(ref.with({ timeout: 10 }).ask.work(item));
      ref.tell.wait('again');
      ref.tell.work('waits');
    };
    await run(await spawn(), send, pool);
    await kit.advance(10);
    await open('busy 0');
    expect(await accepted(kit, pool, 10)).toBe(4);
  });
});
