import { describe, expect, test } from 'vitest';
import { Routee } from '../fixtures/actors/routee.js';
import { createCounters } from '../fixtures/counters.js';
import { needsChannel, outcomeOf, range, times } from '../fixtures/helpers.js';
import { seedBatches } from '../fixtures/random.js';
import { ownSystem, threadsOnly, watchExits } from '../fixtures/system.js';
import { blockUntil, createTimeline, note, until } from '../fixtures/timeline.js';
import { runElasticBursts } from './fixtures/elastic-bursts.js';
import { EndingRoutee } from './fixtures/ending-routee.js';

const JOBS = new URL('./fixtures/thread-jobs.js', import.meta.url);
const config = (idleTimeout) => `trio { thread-pool-executor.fixed-pool-size = 3, idle-timeout = ${idleTimeout} }`;

threadsOnly.test.each(seedBatches(60, 20))(
  'random bursts, cancels and deaths strand no call, seeds %i to %i',
  async (_, __, seeds) => {
    for (const seed of seeds) await runElasticBursts(seed);
  },
);

describe('an elastic pool on real threads', () => {
  test('starts a thread for each call of a burst, ends them all, and starts another', async () => {
    const { exitOf } = watchExits();
    const { system, logs } = await ownSystem(config('5ms'));
    const pool = system.pool(JOBS, { dispatcher: 'trio', size: { idle: 5 } });

    const counter = createCounters();
    const threads = await Promise.all(times(3, () => pool.ask.meet(counter, 3)));
    expect(new Set(threads).size).toBe(3);
    await Promise.all(threads.map(exitOf));
    expect(threads).not.toContain(await pool.ask.thread());
    expect(logs.items).toEqual([]);
  });

  // A pool also grows for a call that has waited for 50 ms, as one to a process may on a loaded machine.
  threadsOnly.test('stays at one routee for calls that come one at a time', async () => {
    const { system } = await ownSystem(config('off'));
    const pool = system.pool(JOBS, { dispatcher: 'trio', size: {}, maxQueue: 10 });
    for (const round of range(3000)) await pool.ask.thread(round % 3 === 0 ? needsChannel() : 0);
    expect(await system.resolve(`${pool.path}/$2`)).toBeUndefined();
  });

  test('grows past a routee that has room, but whose thread is blocked', async () => {
    const { system } = await ownSystem(config('off'));
    const timeline = createTimeline();
    const pool = system.pool(Routee, { dispatcher: 'trio', size: {}, concurrency: Infinity, args: [timeline] });
    pool.tell.block('first');
    await until(timeline, 'first began');
    expect(await pool.ask.echo(1)).toBe(1);
    note(timeline, 'release');
  });

  test('answers callers on several threads while its routees and threads come and go', async () => {
    const { system, logs } = await ownSystem(config('1ms'));
    const pool = system.pool(JOBS, { dispatcher: 'trio', size: { idle: 1 } });
    const callers = times(2, () => system.spawn(Routee, { dispatcher: 'pinned' }));
    const threads = new Set();
    for (let round = 0; threads.size < 10; round++) {
      const payload = () => (round % 2 === 0 ? needsChannel() : 0);
      const calls = callers.map((caller) => caller.ask.relay(pool, 'thread', payload()));
      for (const thread of await Promise.all([...calls, pool.ask.thread(payload())])) threads.add(thread);
      // The pauses vary, so that messages meet every stage of an end.
      await new Promise((resolve) => setTimeout(resolve, round % 7));
    }
    expect(logs.items).toEqual([]);
  });
});

test('a drain waits for a message that was assigned to an ending routee, and that its thread has yet to read', async () => {
  const { system } = await ownSystem();
  const timeline = createTimeline();
  const pool = system.pool(EndingRoutee, { size: { max: 1, idle: 1 } });
  await pool.ask.prepare(timeline);
  await until(timeline, 'ending');
  note(timeline, 'end');
  blockUntil(timeline, 'blocking');
  const answer = outcomeOf(pool.ask.echo(1, needsChannel()));
  // By then this thread has read of the routee's end.
  await system.spawn(EndingRoutee, { dispatcher: 'pinned' }).ask.echo(0);
  const stopped = system.stop(pool, { drain: true });
  await new Promise(setImmediate);
  note(timeline, 'unblock');
  await stopped;
  expect(answer).toMatchObject({ state: 'resolved', value: 1 });
});
