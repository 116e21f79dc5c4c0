import { describe, expect, test } from 'vitest';
import { BusyEstimator } from '../../packages/core/dist/extensions/telemetry/busy-estimator.js';
import { createMeters, ThreadMeters } from '../../packages/core/dist/extensions/telemetry/meters.js';
import { times } from '../fixtures/helpers.js';
import { ownSystem } from '../fixtures/system.js';
import { freshStats } from './fixtures/stats.js';
import { Workload } from './fixtures/workload.js';

const methodOf = ({ methods }, name) => methods.find(({ method }) => method === name);

test.each([
  ['a worker', 'left'],
  ['the main thread', 'main'],
  ['a child process', 'isolated'],
])('the time that a method computes on %s is counted, and the time that it awaits is not', async (_, dispatcher) => {
  const { system } = await ownSystem('isolated { isolation = process, thread-pool-executor.fixed-pool-size = 1 }');
  const actor = system.spawn(Workload, { dispatcher });
  await actor.ask.compute(50);
  await actor.ask.wait(200);
  const stats = await freshStats(system);
  expect(methodOf(stats, 'compute')).toMatchObject({ className: 'Workload', messages: 1 });
  expect(methodOf(stats, 'compute').busyMs).toBeGreaterThanOrEqual(50);
  expect(methodOf(stats, 'wait').busyMs).toBeLessThan(stats.classes[0].handling.sumMs - 240);
});

test("a map's inputs all count, and the figures outlast the threads", async () => {
  const { system } = await ownSystem();
  const pool = system.pool(Workload, { size: 2 });
  for await (const _ of pool.map.compute(times(2000, () => 0.05)));
  await system.terminate();
  expect(methodOf(await system.stats(), 'compute').messages).toBeCloseTo(2000);
});

describe('the estimate', () => {
  function setUp() {
    const estimator = new BusyEstimator((className) => className);
    const busyMs = (meters, threadBusyMs) => {
      estimator.update(meters, threadBusyMs);
      return Object.fromEntries(estimator.methods.map((each) => [each.method, Math.round(each.busyMs)]));
    };
    return { meters: new ThreadMeters(createMeters(2)), busyMs };
  }
  const unsampled = (meters, count) => times(count, () => meters.forClass('A').countMessage());
  function sample(meters, method, ms, weight) {
    unsampled(meters, 1);
    meters.methods.forMethod('A', method).countSample();
    meters.methods.forMethod('A', method).recordBusy(ms, weight);
  }

  test('follows a backlog that has no further sample, on any thread', () => {
    const { meters, busyMs } = setUp();
    sample(meters, 'work', 10, 2);
    expect(busyMs(meters, 10)).toEqual({ work: 10 });
    unsampled(meters, 99);
    expect(busyMs(meters, 1000)).toEqual({ work: 1000 });
    const other = new ThreadMeters(createMeters(2));
    unsampled(other, 100);
    expect(busyMs(other, 1000)).toEqual({ work: 2000 });
  });

  test('does not multiply a rare slow call by a flood of quick ones', () => {
    const { meters, busyMs } = setUp();
    sample(meters, 'quick', 0.01, 1000);
    busyMs(meters, 1);
    sample(meters, 'slow', 500, 1);
    unsampled(meters, 10_000);
    expect(busyMs(meters, 1e6)).toEqual({ quick: 100, slow: 500 });
  });

  test("keeps within a second of the thread's busy time, when a sample was slow by chance", () => {
    const { meters, busyMs } = setUp();
    sample(meters, 'quick', 5, 10_000);
    unsampled(meters, 10_000);
    expect(busyMs(meters, 100)).toEqual({ quick: 1100 });
    unsampled(meters, 10_000);
    expect(busyMs(meters, 200)).toEqual({ quick: 1200 });
  });

  test('counts the whole of a long handler, whose time is spent after it is counted', () => {
    const { meters, busyMs } = setUp();
    sample(meters, 'long', 3000, 2);
    for (let second = 3; second < 30; second++) {
      if (second % 3 === 0) unsampled(meters, 1);
      busyMs(meters, 1000 * second);
    }
    expect(busyMs(meters, 30_000)).toEqual({ long: 30_000 });
  });

  test('names a bounded number of methods', () => {
    const { meters, busyMs } = setUp();
    times(600, (index) => sample(meters, `m${index}`, 1, 1));
    const all = busyMs(meters, 600);
    expect([Object.keys(all).length, all['(other)']]).toEqual([513, 88]);
  });
});
