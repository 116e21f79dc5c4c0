/** The lease of a member whose machine is suspended, or whose wall clock is set. */
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { rejectionOf } from '../../fixtures/system.js';
import { clusterStatsOf, LONG_WAIT } from './fixtures/assertions.js';
import { ClockShifter, shiftClocks } from './fixtures/clock-shift.js';
import { cuttableProxy, newCluster, sharedNats } from './fixtures/cluster.js';
import { Sharded, ThreadBlocker } from './fixtures/entities.js';

const nats = sharedNats();
const [MINUTE, HOUR] = [60_000, 3_600_000];
/** No test lasts until a renewal is due by the monotonic clock. */
const CONFIG = `corecast { cluster.lease = 10m, actor.deployment { "/entities/sharded" { dispatcher = left } } }`;
const CLOCK_JUMPS = [
  { how: 'a suspension', dateMs: HOUR, uptimeMs: HOUR },
  { how: "a virtual machine's pause, which only the wall clock shows", dateMs: HOUR },
  { how: 'a suspension and a step back of the wall clock', dateMs: -HOUR, uptimeMs: HOUR },
  { how: 'a suspension that a step back all but hides', dateMs: 1000, uptimeMs: HOUR },
];

async function memberWithEntity(config = '') {
  const a = await newCluster(nats, { types: [Sharded] }, `${CONFIG}\n${config}`)('a');
  const entity = a.system.entity(Sharded, 'm');
  await entity.ask.note('before');
  return { ...a, entity, shiftWorker: (by) => a.system.spawn(ClockShifter, { dispatcher: 'left' }).ask.shift(by) };
}

describe('a worker that wakes before the main thread', () => {
  test.each(CLOCK_JUMPS)('lets no entity handle a message after $how', async ({ how: _, ...by }) => {
    const { entity, shiftWorker } = await memberWithEntity();
    await shiftWorker(by);
    expect(await rejectionOf(entity.ask.note('after'))).toMatchObject({ code: 'MEMBER_LOST' });
  });

  test("stops an entity at its timer's next tick", async () => {
    const { system, entity, shiftWorker } = await memberWithEntity();
    const stopped = new Int32Array(new SharedArrayBuffer(4));
    await system.spawn(ThreadBlocker, { dispatcher: 'left' }).ask.signalStops(stopped);
    await entity.ask.keepBusy('a timer');
    await shiftWorker(CLOCK_JUMPS[0]);
    await vi.waitUntil(() => Atomics.load(stopped, 0) === 1, LONG_WAIT);
  });

  test.each([
    { how: 'a step back of the wall clock', dateMs: -HOUR },
    { how: 'a suspension that the lease outlasts', dateMs: MINUTE, uptimeMs: MINUTE },
  ])('keeps its entities after $how', async ({ how: _, ...by }) => {
    const { entity, shiftWorker } = await memberWithEntity();
    await shiftWorker(by);
    expect(await entity.ask.notes()).toEqual(['before']);
  });
});

test.each(CLOCK_JUMPS)(
  'after $how, the main thread stops the entities and renews at once',
  async ({ how: _, ...by }) => {
    const way = await cuttableProxy(nats);
    const a = await memberWithEntity(`${way.config}\ncorecast.actor.deployment."/entities/sharded".dispatcher = main`);
    way.cut();
    onTestFinished(shiftClocks(by));
    expect(await clusterStatsOf(a)).toMatchObject({ state: 'no-lease' });
    await a.logs.find(({ message }) => message.includes('lease of a has run out'));
    const notes = a.entity.ask.notes();
    way.restore();
    expect(await notes).toEqual([]);
  },
);
