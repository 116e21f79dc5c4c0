/** Members that cannot renew their leases. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join as joinPath } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { listen, rejectionOf } from '../../fixtures/system.js';
import { startNats, startProxy } from '../nats.js';
import { clusterStatsOf, IDS, LONG_WAIT, untilSettled } from './fixtures/assertions.js';
import { newCluster } from './fixtures/cluster.js';
import { Leader, Sharded, ThreadBlocker } from './fixtures/entities.js';
import { MemberProcess } from './fixtures/faults/member-process.js';

const TYPES = { types: [Sharded], singletons: [Leader] };
const LEASE = 'corecast.cluster.lease = 3s';

async function ownNats() {
  const nats = await startNats();
  onTestFinished(nats.close);
  return nats;
}

test.each([
  { store: 'kept', wipes: false },
  { store: 'lost', wipes: true },
])('entities stop while NATS is down, and messages wait until it is back with its store $store', async ({ wipes }) => {
  const nats = await ownNats();
  const join = newCluster(nats, TYPES, LEASE);
  const [a, b] = [await join('a'), await join('b')];
  await untilSettled(a, b);
  const lost = listen(a.system, 'memberLost');
  await nats.stop();
  await vi.waitFor(async () => {
    for (const member of [a, b]) {
      const { cluster, classes } = await member.system.stats();
      expect(cluster.state).not.toBe('up');
      expect(classes.filter(({ className, actors }) => /Sharded|Leader/.test(className) && actors > 0)).toEqual([]);
    }
  }, LONG_WAIT);
  const asks = IDS.map((id) => a.system.entity(Sharded, id).ask.note(id));
  await vi.waitUntil(async () => (await clusterStatsOf(a)).held >= IDS.length, LONG_WAIT);

  if (wipes) nats.wipe();
  await nats.start();
  // On a starved machine a lease can run out once more.
  const failures = (await Promise.allSettled(asks)).filter(({ reason }) => reason !== undefined);
  expect(failures.filter(({ reason }) => !/MemberLost|ActorStopped/.test(reason.name))).toEqual([]);
  expect(failures.length).toBeLessThan(IDS.length);
  await untilSettled(a, b);
  await vi.waitUntil(async () => (await Promise.all([a, b].map(hasChief))).filter(Boolean).length === 1, LONG_WAIT);
  if (wipes) expect(lost.items.map(({ name }) => name)).toContain('a');
});

async function hasChief({ system }) {
  return (await system.stats()).classes.some(({ className, actors }) => className === 'Leader' && actors > 0);
}

test.each(['down', 'silent'])('a process that terminates while NATS is %s exits', async (how) => {
  const nats = await ownNats();
  const proxy = await startProxy(nats);
  onTestFinished(proxy.close);
  const folder = mkdtempSync(joinPath(tmpdir(), 'corecast-outages-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const config = `${LEASE}
    corecast { cores = 1, persistence.sqlite.path = ${JSON.stringify(joinPath(folder, 'store.db'))} }
    corecast.cluster.nats.servers = ["${how === 'down' ? nats.url : proxy.url}"]`;
  const [a, b] = await Promise.all([MemberProcess.start('a', config), MemberProcess.start('b', config)]);
  await (how === 'down' ? nats.stop() : proxy.cut());
  // One while its lease still runs, and one after.
  await Promise.all([a.terminate(), b.losesLease().then(() => b.terminate())]);
  expect([a.running, b.running]).toEqual([false, false]);
});

test('a join that a silent server defeats leaves no connection open', async () => {
  const proxy = await startProxy(await ownNats());
  onTestFinished(proxy.close);
  proxy.cut();
  const joining = rejectionOf(newCluster(proxy, TYPES, 'corecast.cluster.join-timeout = 3s')('a'));
  await vi.waitUntil(() => proxy.connections > 0, LONG_WAIT);
  expect(await joining).toMatchObject({ code: 'CLUSTER_JOIN' });
  await vi.waitUntil(() => proxy.connections === 0, LONG_WAIT);
});

test.each(['a timer', 'its receive timeout'])(
  'an entity that %s drives stops at the end of the lease, though the main thread is blocked',
  async (by) => {
    const deployment = 'corecast.actor.deployment { "/entities/sharded" { dispatcher = left } }';
    const a = await newCluster(await ownNats(), { types: [Sharded] }, `${LEASE}\n${deployment}`)('a');
    const stopped = new Int32Array(new SharedArrayBuffer(4));
    await a.system.spawn(ThreadBlocker, { dispatcher: 'left' }).ask.signalStops(stopped);
    await vi.waitFor(() => a.system.entity(Sharded, 'm').ask.keepBusy(by), LONG_WAIT);
    expect(Atomics.wait(stopped, 0, 0, 40_000)).not.toBe('timed-out');
    await a.logs.find(({ message }) => message.includes('lease of a has run out'));
    await untilSettled(a);
  },
);
