import { singleton } from 'corecast/cluster';
import { inspect } from 'corecast/inspector';
import { describe, expect, onTestFinished, test } from 'vitest';
import { SampleActor as Blocker } from '../../inspector/fixtures/actors.js';
import { cluster, fullCluster, member, stubClusterStats } from '../../inspector/fixtures/cluster-stats.js';
import { block, repeat, startInspector } from '../../inspector/fixtures/inspector.js';
import { Basic, BasicSingleton } from '../cluster/fixtures/basic-actors.js';
import { newCluster, sendRefTo, sharedNats } from '../cluster/fixtures/cluster.js';
import { startNats } from '../nats.js';
import { sharedBrowser, textOf } from './fixtures/browser.js';

const nats = sharedNats();
const open = sharedBrowser();
const TYPES = { types: [Basic], singletons: [BasicSingleton] };
const LONG_TIMEOUT = { timeout: 50_000 };

const pageOf = async ({ system }) => open((await inspect(system, { port: 0 })).url);
const texts = (page, selector) => page.locator(`#members ${selector}`).allTextContents();

test('outside a cluster the page says nothing of members', async () => {
  const page = await open((await startInspector()).url);
  expect(await textOf(page, 'main')).not.toMatch(/member/i);
});

test('the members are shown with their shards and traffic, as they come and go', async () => {
  const join = newCluster(nats, TYPES);
  const [, b] = [await join('a'), await join('b')];
  const page = await pageOf(b);
  const c = await join('c', { types: [] });
  await expect.poll(() => texts(page, 'dd'), LONG_TIMEOUT).toEqual(['3 members', 'up', 'at rest', '0', '0']);
  expect(await texts(page, 'tbody th')).toEqual(['b this member', 'a', 'c']);
  expect(await texts(page, '.shard-heading')).toEqual(['basic', 'single']);
  const share = expect.stringMatching(/^[45]\d%$/);
  expect(await texts(page, '.share')).toEqual([share, 'stands by', share, 'singleton', 'not hosted', 'stands by']);

  repeat(10, () => singleton(b.system, BasicSingleton).tell.echo());
  const rates = async () => (await texts(page, 'tr:nth-child(2) > .number')).slice(0, 2).map(Number.parseFloat);
  await expect.poll(async () => (await rates()).map(Math.sign), LONG_TIMEOUT).toEqual([1, 0]);
  await c.cluster.leave();
  await expect.poll(() => texts(page, 'tbody th'), LONG_TIMEOUT).toEqual(['b this member', 'a']);
});

test("the tree has children that run elsewhere, and other members' that run here", async () => {
  const join = newCluster(nats, TYPES);
  const [a, b] = [await join('a'), await join('b')];
  await a.system.spawn(Basic, { name: 'away', member: 'b' }).ask.where();
  await b.system.spawn(Basic, { name: 'guest', member: 'a' }).ask.where();
  const page = await pageOf(a);
  expect(await textOf(page, '#tree .node', '/away')).toMatch(/Basic.*on another member.*remote/);
  await page.getByRole('button', { name: "other members' children" }).click();
  expect(await textOf(page, '#tree .node', '/remote/')).toContain('/remote/b/user/guest runs here for b');
});

test('64 members with hundreds of types stay a short table, in which any type is found', async () => {
  const { system, url } = await startInspector();
  stubClusterStats(system, () => fullCluster(400));
  const page = await open(url, { viewport: { width: 360, height: 740 } });
  const names = await texts(page, 'tbody th');
  expect([names.length, ...names.slice(0, 3)]).toEqual([12, 'm-40 this member', 'm-50 leaving', 'm-0']);
  expect(await texts(page, '.shard-heading')).toEqual(['common-0 and 399 more', 'own-0', 'own-1', 'own-10']);
  expect(await textOf(page, '#members .note')).toContain('61 types');
  await page.getByRole('button', { name: 'Show all 64' }).click();
  await page.getByRole('searchbox', { name: 'Find a type' }).fill('OWN-63');
  await expect.poll(() => texts(page, '.shard-heading'), LONG_TIMEOUT).toEqual(['own-63']);
  expect(await texts(page, '.share')).toEqual([...Array(63).fill('not hosted'), '100%']);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
});

test("a type's name, which comes from the network, stays text", async () => {
  const markup = '<img src=x onerror="window.ran=1">';
  const { system, url } = await startInspector();
  stubClusterStats(system, () =>
    cluster({ members: [member('a', { shards: [{ type: `${markup}\u202e`, count: 1024 }] })] }),
  );
  const page = await open(url);
  expect(await texts(page, '.shard-heading')).toEqual([`${markup}\\u202e`]);
  expect(await page.locator('#members img').count()).toBe(0);
});

describe('there is a finding for', () => {
  async function ownNats() {
    const server = await startNats();
    onTestFinished(() => server.close());
    return server;
  }

  test('a member without a lease, until it has one again', async () => {
    const server = await ownNats();
    const page = await pageOf(await newCluster(server, TYPES, 'corecast.cluster.lease = 3s')('a'));
    await server.stop();
    expect(await textOf(page, '.open[data-kind=lease]')).toContain('This member, a, has no lease');
    expect(await texts(page, 'dd')).toContain('no lease');
    await server.start();
    await page.locator('.passed[data-kind=lease]').waitFor();
  });

  test('a backlog that does not drain', async () => {
    const server = await ownNats();
    const join = newCluster(server, TYPES, 'corecast.cluster.lease = 60s');
    const [a, b] = [await join('a'), await join('b')];
    const basic = await sendRefTo(b.system.spawn(Basic), b, a);
    const page = await pageOf(a);
    await server.stop();
    basic.tell.note('x'.repeat(5000));
    expect(await textOf(page, '.open[data-kind=backlog]')).toMatch(/The backlog to b does not drain.*5\.?\d* kB/);
    await server.start();
    await page.locator('.passed[data-kind=backlog]').waitFor();
  });

  test('a hand-over that does not end', async () => {
    const join = newCluster(nats, { singletons: [Blocker] }, 'corecast.cluster { lease = 6s, hand-over-timeout = 1s }');
    const [a, b] = [await join('a'), await join('b')];
    const page = await pageOf(b);
    const gateHolder = a.system.spawn(Basic);
    const pass = (gate) =>
      gateHolder.ask.note(gate).then(() => singleton(a.system, Blocker).tell.blockOnGateFrom(gateHolder));
    const release = await block({ tell: { block: pass } });
    const leaving = a.cluster.leave();
    expect(await textOf(page, '.open[data-kind=hand-over]')).toContain('A hand-over does not end');
    expect(await texts(page, 'tbody th')).toEqual(['b this member', 'a leaving']);
    expect(await texts(page, 'dd')).toContain('rebalancing');
    release();
    await leaving;
    await page.locator('.passed[data-kind=hand-over]').waitFor();
  });
});
