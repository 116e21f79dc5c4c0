import { registerMetrics } from 'corecast/inspector';
import { Registry } from 'prom-client';
import { expect, test } from 'vitest';
import { listen, ownSystem } from '../../fixtures/system.js';
import { fullCluster, stubClusterStats } from '../../inspector/fixtures/cluster-stats.js';
import { parseMetrics } from '../../inspector/fixtures/inspector.js';
import { Basic, BasicSingleton } from '../cluster/fixtures/basic-actors.js';
import { newCluster, sharedNats } from '../cluster/fixtures/cluster.js';

const nats = sharedNats();
const TYPES = { types: [Basic], singletons: [BasicSingleton] };

async function scraperOf(system) {
  const registry = new Registry();
  await registerMetrics(system, { registry });
  return async () => parseMetrics(await registry.metrics());
}

async function talk({ system }, member, times) {
  const basic = system.spawn(Basic, { member });
  for (let count = 0; count < times; count++) await basic.ask.echo(count);
  await system.stop(basic);
}

const sumOf = (series) => series.reduce((sum, { value }) => sum + value, 0);

test('a system has series of a cluster once it has joined one', async () => {
  const join = newCluster(nats, TYPES);
  const outside = await (await scraperOf((await join.start('outside')).system))();
  expect(outside.series.filter(({ name }) => /^(cluster|member)_/.test(name))).toEqual([]);

  const [a] = [await join('a'), await join('b'), await join('c')];
  const scrape = await scraperOf(a.system);
  await talk(a, 'b', 20);
  await expect.poll(async () => (await scrape()).value('cluster_rebalancing'), { timeout: 30_000 }).toBe(0);
  const { all, value } = await scrape();
  expect(all('cluster_state')).toMatchObject([
    { labels: { cluster: join.clusterName, member: 'a', state: 'up' }, value: 1 },
  ]);
  expect(['members', 'held_messages', 'malformed_total'].map((name) => value(`cluster_${name}`))).toEqual([3, 0, 0]);
  expect(all('member_leaving').map((each) => each.value)).toEqual([0, 0, 0]);
  expect(all('member_shards', { type: 'single' }).map((each) => each.value)).toEqual([1, 0, 0]);
  expect(all('member_shards', { type: 'basic' }).map((each) => each.value > 0)).toEqual([true, true, true]);
  expect(sumOf(all('member_shards', { type: 'basic' }))).toBe(1024);
  expect(value('member_sent_messages_total', { member: 'b' })).toBeGreaterThanOrEqual(20);
  expect(all('member_backlog_bytes').map(({ labels }) => labels.member)).toEqual(['b', 'c']);
});

test("a member's counters do not fall when it comes back, and its series end when it goes", async () => {
  const join = newCluster(nats, TYPES);
  const a = await join('a');
  const scrape = await scraperOf(a.system);
  const leave = async ({ cluster }) => {
    const left = listen(a.system, 'memberLeft');
    await cluster.leave();
    await left.find();
  };
  const received = async () => (await scrape()).value('member_received_messages_total', { member: 'b' });

  const first = await join('b');
  await talk(first, 'a', 50);
  const before = await received();
  expect(before).toBeGreaterThanOrEqual(50);
  await leave(first);
  const second = await join('b');
  await talk(second, 'a', 5);
  expect(await received()).toBeGreaterThanOrEqual(before + 5);

  await leave(second);
  expect((await scrape()).text).not.toContain('member="b"');
  await a.cluster.leave();
  const { series } = await scrape();
  expect(series.filter(({ name }) => name.startsWith('member_'))).toEqual([]);
});

test('types past the limit share a label, and no shard is lost by that', async () => {
  const { system } = await ownSystem();
  stubClusterStats(system, () => fullCluster(400));
  const { all, value } = await (await scraperOf(system))();
  expect(new Set(all('member_shards').map(({ labels }) => labels.type)).size).toBe(33);
  expect(sumOf(all('member_shards'))).toBe((400 + 64) * 1024);
  expect(value('member_shards', { member: 'm-0', type: '(other)' })).toBe((400 - 32) * 16 + 1024);
  expect(value('member_leaving', { member: 'm-50' })).toBe(1);
});
