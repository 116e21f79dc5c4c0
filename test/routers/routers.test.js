import { Actor, allForOne } from 'corecast';
import { describe, expect } from 'vitest';
import { nameOf, outcomeOf, range, states } from '../fixtures/helpers.js';
import { scenario, threadedScenario } from '../fixtures/simulated-processors.js';

const ROUTERS = ['balancing', 'round-robin', 'random', 'consistent-hashing', 'broadcast'];
const ROUTEES = ['$1', '$2', '$3'];

/** Identifies a router by what it does with messages of one key while one routee is busy. */
async function routerOf({ kit, open, done }, pool) {
  const first = await pool.with({ hashKey: 'key' }).ask.name();
  (await kit.system.resolve(`${pool.path}/${first}`)).tell.wait('busy');
  await kit.settle();
  for (const item of range(60)) pool.with({ hashKey: 'key' }).tell.workWithName(item);
  await kit.settle();
  const early = done.length;
  await open('busy');
  const routeeByItem = new Map(done.map((line) => line.split(' by ')));
  if (done.length === 180) return 'broadcast';
  if (early === 60) return 'balancing';
  if (early === 0) return 'consistent-hashing';
  return range(57).every((item) => routeeByItem.get(`${item}`) === routeeByItem.get(`${item + 3}`))
    ? 'round-robin'
    : 'random';
}

describe("a pool's router", () => {
  for (const router of [undefined, ...ROUTERS]) {
    scenario(`is ${router ?? 'balancing by default'} in code`, async (sim) => {
      expect(await routerOf(sim, await sim.pool({ router }))).toBe(router ?? 'balancing');
    });
  }

  const spellings = [...ROUTERS.map((name) => [`${name}-pool`, name]), ['smallest-mailbox-pool', 'balancing']];
  for (const [spelling, router] of [...spellings, ['random', 'random']]) {
    threadedScenario(
      `is ${router} for ${spelling} in config, whatever the code says`,
      async (sim) => {
        const pool = await sim.pool({ name: 'p', size: 1, router: router === 'random' ? 'broadcast' : 'random' });
        expect(await routerOf(sim, pool)).toBe(router);
      },
      `akka.actor.deployment./p { router = ${spelling}, nr-of-instances = 3 }`,
    );
  }

  threadedScenario(
    "is round-robin by default where the routees' mailbox has priorities",
    async (sim) => expect(await routerOf(sim, await sim.pool({ mailbox: 'ranked' }))).toBe('round-robin'),
    'ranked.mailbox-type = priority',
  );
});

describe('consistent-hashing', () => {
  scenario('gives a key to one routee from every thread, in order', async ({ pool, spawnSecond, run, done }) => {
    const [ref, sender] = [await pool({ router: 'consistent-hashing' }), await spawnSecond()];
    const names = (_, target) => Promise.all(range(40).map((hashKey) => target.with({ hashKey }).ask.name()));
    const here = await names(undefined, ref);
    expect(await run(sender, names, ref)).toEqual(here);
    expect(new Set(here)).toEqual(new Set(ROUTEES));
    await Promise.all(range(90).map((item) => ref.with({ hashKey: item % 9 }).ask.work(item)));
    for (const key of range(9))
      expect(done.filter((item) => item % 9 === key)).toEqual(range(10).map((n) => n * 9 + key));
  });

  scenario('refuses a message with no key', async ({ kit, pool, dead }) => {
    const ask = outcomeOf((await pool({ router: 'consistent-hashing' })).ask.work('keyless'));
    await kit.settle();
    expect([ask.code, dead]).toEqual(['NO_ROUTEE', ['keyless no-routee']]);
  });
});

describe('broadcast', () => {
  scenario('answers an ask with the first reply, and the other routees still get it', async (sim) => {
    const { kit, system, pool, open, done } = sim;
    const ref = await pool({ router: 'broadcast' });
    (await system.resolve(`${ref.path}/$1`)).tell.wait('busy');
    await kit.settle();
    expect(await ref.ask.work('all')).toBe('all');
    await open('busy');
    expect(done).toEqual(['all', 'all', 'all']);
  });

  scenario('rejects an ask that all routees fail', async ({ pool }) => {
    await expect((await pool({ router: 'broadcast' })).ask.fail()).rejects.toThrow('boom');
  });

  scenario('takes back every copy of an ask that is given up', async ({ kit, pool, dead }) => {
    const ref = await pool({ router: 'broadcast' });
    ref.tell.wait('busy');
    outcomeOf(ref.with({ timeout: 10 }).ask.work('late'));
    await kit.advance(10);
    expect(dead).toEqual(Array(3).fill('late asker-gave-up'));
  });

  scenario('resolves a push once every routee has taken it', async ({ kit, system, pool, open }) => {
    const ref = await pool({ router: 'broadcast', mailbox: 'three' });
    (await system.resolve(`${ref.path}/$2`)).tell.wait('busy');
    await kit.settle();
    const pushes = range(4).map((item) => outcomeOf(ref.push.work(item)));
    await kit.settle();
    expect(states(pushes)).toEqual(['resolved', 'resolved', 'resolved', 'pending']);
    await open('busy');
    expect(pushes[3].state).toBe('resolved');
  });
});

describe('routees', () => {
  const starting = (Processor, onStart) =>
    class extends Processor {
      preStart() {
        onStart(nameOf(this.ctx.self));
      }
    };

  threadedScenario("are the pool's children, as many as the dispatcher has threads", async (sim) => {
    const parents = [];
    class Routee extends Actor {
      preStart() {
        parents.push(this.ctx.parent.path);
      }
    }
    const ref = await sim.pool({ size: undefined }, Routee);
    expect(parents).toEqual([ref.path, ref.path, ref.path]);
  });

  scenario('restart one for one', async ({ kit, pool, Processor }) => {
    const starts = [];
    const ref = await pool({}, starting(Processor, starts.push.bind(starts)));
    ref.tell.fail();
    await kit.advance(10_000);
    expect(starts).toHaveLength(4);
  });

  for (const router of ['balancing', 'round-robin']) {
    scenario(
      `of a ${router} pool are replaced when they stop, with backoff`,
      async ({ kit, pool, Processor }) => {
        const starts = [];
        const ref = await pool({ router, size: 1 }, starting(Processor, starts.push.bind(starts)));
        for (const [round, delayMs] of [100, 200, 400, 400].entries()) {
          ref.tell.quit();
          await kit.advance(delayMs * 0.7);
          expect(starts).toHaveLength(round + 1);
          await kit.advance(delayMs * 0.6);
          expect(starts).toHaveLength(round + 2);
        }
        expect(await ref.ask.name()).toBe('$1');
      },
      'corecast.actor.routee-restart-backoff { min = 100ms, max = 400ms }',
    );
  }

  scenario('that cannot start have asks rejected with the cause, and serve once they can', async (sim) => {
    const { kit, pool, Processor } = sim;
    let broken = true;
    const ref = await pool(
      {},
      starting(Processor, () => broken && JSON.parse('{')),
    );
    const ask = outcomeOf(ref.ask.work(1));
    await kit.advance(1000);
    expect([ask.code, ask.error.cause.code]).toEqual(['ACTOR_STOPPED', 'ACTOR_INIT']);
    broken = false;
    await kit.advance(10_000);
    expect(await ref.ask.work(2)).toBe(2);
  });

  scenario('restart with their pool, even while one of them is stopping', async (sim) => {
    const { kit, system, spawn, run, whenOpen, open, places, Processor } = sim;
    class Parent extends Processor {
      supervisorStrategy = allForOne({ decide: () => 'restart' });
    }
    class SlowToStop extends Processor {
      postStop() {
        return whenOpen('stopped');
      }
    }
    const [ref, sibling] = await run(await spawn({}, Parent), ({ ctx }) => [
      ctx.pool(SlowToStop, { dispatcher: places.routees, size: 3 }),
      ctx.spawn(Processor, { dispatcher: places.second }),
    ]);
    ref.tell.quit();
    await kit.settle();
    sibling.tell.fail();
    await kit.settle();
    await open('stopped');
    await kit.advance(1000);
    const asks = range(3).map(() => outcomeOf(ref.ask.wait('all')));
    await kit.settle();
    await open('all');
    expect(asks.map(({ value }) => value).sort()).toEqual(ROUTEES);
    await system.stop(ref);
  });
});

describe.each(ROUTERS)('a %s pool that is stopped', (router) => {
  const copies = router === 'broadcast' ? 3 : 1;

  scenario('with drain first handles what it was sent', async ({ kit, system, pool, open, done, dead }) => {
    const ref = (await pool({ router })).with({ hashKey: 'key' });
    for (const _ of range(3)) ref.tell.wait('busy');
    for (const item of range(20)) ref.tell.work(item);
    const stop = outcomeOf(system.stop(ref, { drain: true }));
    await kit.settle();
    expect(stop.state).toBe('pending');
    await open('busy');
    expect([stop.state, done.length, dead]).toEqual(['resolved', 20 * copies, []]);
  });

  for (const whom of ['itself', 'its parent']) {
    scenario(`by a stop of ${whom} makes dead letters at once, and replaces nobody`, async (sim) => {
      const { kit, system, spawn, run, open, places, Processor, done, dead } = sim;
      const parent = await spawn();
      const made = await run(parent, ({ ctx }) => ctx.pool(Processor, { router, size: 1, dispatcher: places.routees }));
      const ref = made.with({ hashKey: 'key' });
      ref.tell.wait('busy');
      const queued = outcomeOf(ref.ask.work('queued'));
      await kit.settle();
      const stop = outcomeOf(system.stop(whom === 'itself' ? ref : parent));
      await kit.settle();
      expect([queued.code, stop.state]).toEqual(['ACTOR_STOPPED', 'pending']);
      await open('busy');
      await kit.advance(10_000);
      ref.tell.work('later');
      await kit.settle();
      expect([stop.state, done, dead]).toEqual(['resolved', [], ['queued stopped', 'later stopped']]);
    });
  }
});
