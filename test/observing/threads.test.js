/** Stats on real threads. */
import { describe, expect, test } from 'vitest';
import { Observed } from '../fixtures/actors/observed.js';
import { times } from '../fixtures/helpers.js';
import { IN_PROCESSES } from '../fixtures/isolation.js';
import { listen, ownSystem, threadsOnly } from '../fixtures/system.js';
import { blockUntil, createTimeline, note, until } from '../fixtures/timeline.js';
import { classOf, dispatcherOf, freshStats, PROPAGATION, statsWhere, threadOf } from './fixtures/stats.js';

async function stuckSystem(config, thenExit = false) {
  const { system } = await ownSystem(config);
  const [timeline, observed] = [createTimeline(), system.spawn(Observed, { name: 'stuck', dispatcher: 'left' })];
  await observed.ask.echo();
  await freshStats(system);
  observed.tell.block(timeline, thenExit);
  await until(timeline, 'blocking');
  // A child's heartbeat and counters come by reports, which may be late.
  if (IN_PROCESSES) await statsWhere(system, (stats) => threadOf(stats, 'left').blocked?.handlers.length > 0);
  return { system, observed, release: () => note(timeline, 'release') };
}

describe('each quiet failure shows with the name of its actor', () => {
  test('a growing mailbox', async () => {
    const { system } = await ownSystem();
    const [timeline, observed] = [createTimeline(), system.spawn(Observed, { name: 'slow', dispatcher: 'left' })];
    observed.tell.hold(timeline);
    times(500, () => observed.tell.echo());
    const stats = await statsWhere(system, ({ mailboxes: [deepest], threads }) => {
      return deepest?.queued === 500 && deepest.handling && threads[1].ageMs === 0;
    });
    note(timeline, 'release');
    expect(stats.mailboxes).toMatchObject([{ actor: '/user/slow', thread: 'left-1', handling: 'hold' }]);
    expect(threadOf(stats, 'left')).toMatchObject({ queued: 500, blocked: undefined });
  });

  threadsOnly.test('a blocked thread, at the first call', async () => {
    const { system, observed, release } = await stuckSystem();
    const { blocked, ageMs } = threadOf(await system.stats(), 'left');
    release();
    expect(blocked.handlers).toEqual([{ actor: '/user/stuck', method: 'block' }]);
    expect(Math.min(blocked.ms, ageMs)).toBeGreaterThanOrEqual(200);
    await observed.ask.echo();
    expect(threadOf(await freshStats(system), 'left').blocked).toBeUndefined();
  });

  test('a restart loop', async () => {
    const { system } = await ownSystem();
    const observed = system.spawn(Observed, { name: 'shaky' });
    await Promise.allSettled(times(25, () => observed.ask.fail()));
    await observed.ask.echo();
    const stats = await freshStats(system);
    expect(stats.failing).toMatchObject([{ actor: '/user/shaky', failures: 25, error: 'RangeError: boom' }]);
    expect(classOf(stats, 'Observed')).toMatchObject({ failures: 25, restarts: 25 });
  });

  test('a restart loop that takes the thread down each time', async () => {
    const { system } = await ownSystem();
    const observed = system.spawn(Observed, { name: 'fatal', dispatcher: 'left' });
    for (let round = 0; round < 3; round++) await observed.ask.exit().catch(() => {});
    await observed.ask.echo();
    const stats = await freshStats(system);
    expect(stats.failing).toMatchObject([{ actor: '/user/fatal', failures: 3 }]);
    expect(dispatcherOf(stats, 'left')).toMatchObject({ threads: 1, threadsLost: 3, messages: 4 });
  });

  test.each([
    ['on two threads', '', 'right', 'bounce'],
    ['on one thread', '', 'left', 'bounce'],
    ['after an await, with context-propagation', PROPAGATION, 'right', 'bounceLater'],
  ])('two actors that answer each other %s', async (_, config, dispatcher, method) => {
    const { system } = await ownSystem(config);
    const [a, b] = [
      system.spawn(Observed, { name: 'a', dispatcher: 'left' }),
      system.spawn(Observed, { name: 'b', dispatcher }),
    ];
    a.tell[method](b, Infinity);
    const { conversations } = await statsWhere(system, (stats) => stats.conversations[1]?.perSecond > 10);
    await system.stop(a);
    const pair = conversations.slice(0, 2).sort((x, y) => x.actor.localeCompare(y.actor));
    const hops = config === '' ? undefined : expect.toSatisfy((count) => count > 10);
    expect(pair).toMatchObject([
      { sender: '/user/b', actor: '/user/a', method, hops },
      { sender: '/user/a', actor: '/user/b', method, hops },
    ]);
  });
});

describe('a stuck thread', () => {
  test('has what waits for it counted, and its sender shows the overflow', async () => {
    const { system, observed, release } = await stuckSystem('corecast.wire.ring-size = 1KiB');
    times(1000, () => observed.tell.echo('x'.repeat(100)));
    const stats = await system.stats();
    release();
    expect(threadOf(stats, 'left')).toMatchObject({ queued: 1000, messages: 2, actors: 1 });
    // A relay empties the ring, until it holds more than this itself.
    if (!IN_PROCESSES) expect(threadOf(stats, 'main').overflowBytes).toBeGreaterThan(99_000);
    await observed.ask.echo();
    expect((await freshStats(system)).threads).toMatchObject(times(2, () => ({ queued: 0, overflowBytes: 0 })));
  });

  test('is busy, and stays blocked for longer and longer', async () => {
    const { system, release } = await stuckSystem();
    const first = threadOf(await system.stats(), 'left');
    const later = await statsWhere(system, (stats) => {
      const { blocked, busyMs } = threadOf(stats, 'left');
      // A child's busy time moves only with its reports.
      return blocked.ms >= first.blocked.ms + 50 && !(IN_PROCESSES && busyMs === first.busyMs);
    });
    release();
    expect(threadOf(later, 'left').busyMs).toBeGreaterThan(first.busyMs);
    expect(threadOf(later, 'left').utilization).toBeGreaterThan(0);
    expect(threadOf(later, 'left').utilization).toBeLessThanOrEqual(1);
  });

  test('that dies with the question open is replaced in the answer', async () => {
    const { system, observed, release } = await stuckSystem('', true);
    const [losses, asked] = [listen(system, 'threadLost'), system.stats()];
    release();
    expect(dispatcherOf(await asked, 'left').messages).toBe(2);
    await losses.find();
    await observed.ask.echo();
    const stats = await freshStats(system);
    expect(threadOf(stats, 'left')).toMatchObject({ messages: 1, queued: 0, blocked: undefined });
    expect(dispatcherOf(stats, 'left')).toMatchObject({ threadsLost: 1, messages: 3 });
  });

  test('does not hold up stats during and after a termination that gives up on it', async () => {
    const { system, release } = await stuckSystem();
    const [during] = await Promise.all([system.stats(), system.terminate({ timeout: 20 })]);
    const after = await system.stats();
    release();
    expect([during, after].map((stats) => classOf(stats, 'Observed').messages)).toEqual([2, 2]);
    expect(after.threads).toMatchObject([{ thread: 'main' }]);
  });
});

test('answers that came while the main thread was held are not late', async () => {
  const { system } = await ownSystem();
  const [timeline, observed] = [createTimeline(), system.spawn(Observed, { dispatcher: 'left' })];
  await observed.ask.echo();
  await freshStats(system);
  // From here, timers are the next thing that the event loop looks at.
  await new Promise(setImmediate);
  const [askedAt, asked] = [performance.now(), system.stats()];
  observed.tell.noteAfterTurn(timeline);
  blockUntil(timeline, 'turned');
  while (performance.now() < askedAt + 250);
  expect(threadOf(await asked, 'left')).toMatchObject({ ageMs: 0, blocked: undefined });
});

test('each thread reports its own heap and limit', async () => {
  const { system } = await ownSystem('left.resource-limits.max-old-generation-size = 64MiB');
  await Promise.all(['left', 'right'].map((dispatcher) => system.ready(system.spawn(Observed, { dispatcher }))));
  const stats = await freshStats(system);
  for (const { heapBytes, heapLimitBytes } of stats.threads) {
    expect(heapBytes).toBeGreaterThan(1_000_000);
    expect(heapBytes).toBeLessThan(heapLimitBytes);
  }
  expect(threadOf(stats, 'left').heapLimitBytes).toBeLessThan(threadOf(stats, 'right').heapLimitBytes);
  expect(dispatcherOf(stats, 'left').heapBytes).toBe(threadOf(stats, 'left').heapBytes);
});

test('no total falls while threads die, nor through the termination', async () => {
  const totalsOf = (stats) => {
    const { messages, busyMs, threadsLost } = dispatcherOf(stats, 'left');
    const observedActors = classOf(stats, 'Observed');
    return [
      messages,
      busyMs,
      threadsLost,
      observedActors.messages,
      observedActors.failures,
      observedActors.restarts,
      observedActors.waiting.count,
    ];
  };
  const { system } = await ownSystem();
  const observed = system.spawn(Observed, { dispatcher: 'left' });
  await observed.ask.echo();
  const readings = [];
  let ended = false;
  const watching = statsWhere(system, (stats) => readings.push(totalsOf(stats)) && ended);
  for (let round = 0; round < 4; round++) {
    await Promise.all(times(500, () => observed.ask.echo()));
    await observed.ask.exit().catch(() => {});
  }
  await observed.ask.echo();
  await system.terminate();
  ended = true;
  await watching;
  const last = await system.stats();
  readings.push(totalsOf(last));
  expect(readings.filter((now, index) => now.some((total, at) => total < readings[index - 1]?.[at]))).toEqual([]);
  expect(classOf(last, 'Observed')).toMatchObject({ actors: 0, messages: 2006, failures: 4, restarts: 4 });
  expect(dispatcherOf(last, 'left')).toMatchObject({ threads: 0, threadsLost: 4 });
});

test('a thread that ends in good order between two calls leaves its failures and its busy time', async () => {
  const { system } = await ownSystem();
  const observed = system.spawn(Observed, { name: 'brief', dispatcher: 'pinned' });
  await observed.ask.fail().catch(() => {});
  await system.terminate();
  const stats = await system.stats();
  expect(stats.recentFailures).toMatchObject([{ actor: '/user/brief', method: 'fail' }]);
  expect(dispatcherOf(stats, 'pinned').busyMs).toBeGreaterThan(0);
});
