import { expect, test } from 'vitest';
import { Routee } from '../fixtures/actors/routee.js';
import { countOf, createCounters } from '../fixtures/counters.js';
import { needsChannel, outcomeOf, range, states } from '../fixtures/helpers.js';
import { scenario, threadedScenario } from '../fixtures/simulated-processors.js';
import { ownSystem, threadsOnly } from '../fixtures/system.js';
import { blockUntil, createTimeline, note, until } from '../fixtures/timeline.js';

const TINY = 'corecast.wire.ring-size = 1KiB';
/** More than a sender has room for in the queue. */
const MANY = 1500;

const tellAll = (_, pool, items, priority) => {
  for (const item of items) pool.with({ priority }).tell.work(item);
};

threadsOnly.describe('a balancing pool with priorities', () => {
  scenario('serves the lower first, and equals in order', async ({ busyPool, open, done }) => {
    const pool = await busyPool();
    pool.tell.work('plain');
    for (const [item, priority] of [1e300, -0.5, 0, -2, -0.5, 3].entries()) pool.with({ priority }).tell.work(item);
    await open('busy 0');
    expect(done).toEqual([3, 1, 4, 'plain', 2, 5, 0]);
  });

  scenario('puts an urgent call before all that its sender has queued or holds back', async (sim) => {
    const pool = await sim.busyPool();
    tellAll(undefined, pool, range(MANY));
    tellAll(undefined, pool, ['urgent'], -1);
    await sim.open('busy 0');
    expect(sim.done).toEqual(['urgent', ...range(MANY)]);
  });

  scenario('orders the calls of different threads', async ({ busyPool, spawn, spawnSecond, run, open, done }) => {
    const pool = await busyPool();
    tellAll(undefined, pool, range(MANY));
    await run(await spawn(), tellAll, pool, ['second', 'third'], -1);
    await run(await spawnSecond(), tellAll, pool, ['first'], -2);
    await open('busy 0');
    expect(done).toEqual(['first', 'second', 'third', ...range(MANY)]);
  });

  scenario('takes deadlines as priorities', async ({ busyPool, open, done }) => {
    const pool = await busyPool();
    const deadlines = range(MANY).map((index) => 1.8e12 + index);
    for (const deadline of [...deadlines, 1.7e12]) pool.with({ priority: deadline }).tell.work(deadline);
    await open('busy 0');
    expect(done).toEqual([1.7e12, ...deadlines]);
  });

  scenario('gives every eighth turn to the oldest call while urgent ones keep coming', async (sim) => {
    const { Processor, done } = sim;
    class Repeater extends Processor {
      repeat(left) {
        done.push('u');
        if (left > 1) pool.with({ priority: -1 }).tell.repeat(left - 1);
      }
    }
    const pool = await sim.pool({ size: 1, dispatcher: 'main' }, Repeater);
    pool.tell.wait('busy');
    await sim.kit.settle();
    for (const priority of [9, 0, 5]) tellAll(undefined, pool, [priority], priority);
    pool.with({ priority: -1 }).tell.repeat(23);
    await sim.open('busy');
    expect(done.join('')).toBe('uuuuuuu9uuuuuuu0uuuuuuu5uu');
  });

  threadedScenario("leaves a share to one thread's calls among another's urgent ones", async (sim) => {
    const pool = await sim.busyPool();
    tellAll(undefined, pool, Array(MANY).fill('u'), -1);
    await sim.run(await sim.spawn(), tellAll, pool, range(3));
    await sim.open('busy 0');
    expect(sim.done.slice(0, 27).filter((item) => item !== 'u')).toEqual(range(3));
  });

  scenario(
    'takes back asks of any priority, and drops those whose ttl has passed',
    async ({ kit, busyPool, open, done, dead }) => {
      const pool = await busyPool();
      for (const priority of range(20).map((index) => -index)) {
        outcomeOf(pool.with({ priority, timeout: 10 }).ask.work('late'));
        pool.with({ priority, ttl: 5 }).tell.work('stale');
      }
      tellAll(undefined, pool, ['kept'], 1);
      await kit.advance(10);
      expect(dead).toEqual(Array(20).fill('late asker-gave-up'));
      await open('busy 0');
      expect([done, dead.slice(20)]).toEqual([['kept'], Array(20).fill('stale expired')]);
    },
    TINY,
  );

  /** The first routee goes on to `call`, while a less urgent ask that came before it still waits. */
  async function overtake({ busyPool, open }, call, options) {
    const pool = await busyPool(options);
    const overtaken = outcomeOf(pool.ask.work('overtaken'));
    const urgent = outcomeOf(call(pool));
    await open('busy 0');
    return { pool, overtaken, urgent };
  }

  scenario('aborts the messageSignal of an ask that has overtaken', async (sim) => {
    let signal;
    const action = ({ ctx }) => {
      signal = ctx.messageSignal;
      return sim.whenOpen('end');
    };
    await overtake(sim, (pool) => sim.askToRun(pool.with({ priority: -1, timeout: 10 }), action));
    await sim.kit.advance(10);
    expect([signal.aborted, sim.done]).toEqual([true, []]);
  });

  scenario('counts no call that has overtaken towards maxQueue', async (sim) => {
    const { pool } = await overtake(sim, (ref) => ref.with({ priority: -1 }).ask.wait('end'), { maxQueue: 2 });
    tellAll(undefined, pool, ['fits', 'too many'], -1);
    const push = outcomeOf(pool.with({ priority: -1 }).push.work('pushed'));
    await sim.kit.settle();
    expect([sim.dead, push.state]).toEqual([['too many mailbox-full'], 'pending']);
    await sim.open('end');
    expect([sim.done.toSorted(), push.state]).toEqual([['fits', 'overtaken', 'pushed'], 'resolved']);
  });

  threadedScenario('rejects an ask that has overtaken when the thread that took it dies', async (sim) => {
    const { pool, overtaken, urgent } = await overtake(sim, (ref) => ref.with({ priority: -1 }).ask.wait('end'), {
      size: 1,
    });
    await sim.kit.killThreadOf(await sim.system.resolve(`${pool.path}/$1`));
    await sim.kit.advance(1000);
    expect(states([urgent, overtaken])).toEqual(['THREAD_LOST', 'resolved']);
  });

  scenario(
    'times out an ask that has overtaken and hangs, but not one that waits in a moving queue',
    async ({ kit, busyPool, spawn, run, open }) => {
      let overtaken;
      let hung;
      const send = (_, pool) => {
        overtaken = outcomeOf(pool.ask.work('overtaken'));
        hung = outcomeOf(pool.with({ priority: -2 }).ask.wait('never'));
        for (const step of range(4)) pool.with({ priority: -1 }).tell.wait(`step ${step}`);
      };
      await run(await spawn(), send, await busyPool({ size: 2 }));
      await open('busy 0');
      await open('busy 1');
      for (const step of range(3)) {
        await kit.advance(600);
        await open(`step ${step}`);
      }
      expect(states([hung, overtaken])).toEqual(['ASK_TIMEOUT', 'pending']);
    },
    'corecast.ask-timeout = 1s',
  );

  scenario(
    'that stops with drain first handles the calls of every priority',
    async ({ system, busyPool, open, done, dead }) => {
      const pool = await busyPool();
      for (const item of range(60)) tellAll(undefined, pool, [item], 3 - (item % 5));
      const stopped = outcomeOf(system.stop(pool, { drain: true }));
      await open('busy 0', 'busy 1', 'busy 2');
      expect([done.length, dead, stopped.state]).toEqual([60, [], 'resolved']);
    },
    TINY,
  );

  scenario(
    'puts urgent calls before the messages that are assigned to a routee',
    async ({ kit, busyPool, open, done }) => {
      const pool = await busyPool({ size: 1 });
      pool.with({ priority: -1 }).tell.work('assigned too', needsChannel());
      for (const item of range(3)) pool.tell.work(item, needsChannel());
      pool.with({ priority: -2 }).tell.work('small');
      await kit.settle();
      await open('busy 0');
      expect(done).toEqual(['small', 'assigned too', 0, 1, 2]);
    },
  );

  scenario('assigns only seven urgent calls for each message that they have to overtake', async (sim) => {
    const pool = await sim.busyPool({ size: 1 });
    pool.tell.work('large', needsChannel());
    tellAll(undefined, pool, range(8), -1);
    tellAll(undefined, pool, ['queued'], -2);
    await sim.kit.settle();
    await sim.open('busy 0');
    expect(sim.done).toEqual([...range(7), 'large', 'queued', 7]);
  });

  scenario("gives a map's batches its priority", async ({ kit, busyPool, open, done }) => {
    const pool = await busyPool();
    tellAll(undefined, pool, ['plain']);
    const results = [];
    const read = async () => {
      for await (const item of pool.with({ priority: -1 }).map.work(range(5))) results.push(item);
    };
    const reading = read();
    await kit.settle();
    await open('busy 0');
    await reading;
    expect([done, results]).toEqual([[...range(5), 'plain'], range(5)]);
  });
});

scenario('a round-robin pool ignores priorities, also with maxQueue', async ({ kit, busyPool, open, done }) => {
  const pool = await busyPool({ size: 1, router: 'round-robin', maxQueue: 10 });
  for (const priority of [1, 0, -1]) tellAll(undefined, pool, [priority], priority);
  await kit.settle();
  await open('busy 0');
  expect(done).toEqual([1, 0, -1]);
});

test('on real threads, an urgent call is next although its sender has a backlog and is blocked', async () => {
  const { system } = await ownSystem();
  const [timeline, counts] = [createTimeline(), createCounters()];
  const pool = system.pool(Routee, { args: [timeline, counts], size: 1 });
  pool.tell.block('first');
  await until(timeline, 'first began');
  for (const _ of range(5000)) pool.tell.count(0);
  pool.with({ priority: -1 }).tell.block('urgent', 'end');
  note(timeline, 'release');
  blockUntil(timeline, 'urgent began');
  const before = countOf(counts);
  note(timeline, 'end');
  await pool.ask.echo();
  expect([before, countOf(counts)]).toEqual([0, 5000]);
});
