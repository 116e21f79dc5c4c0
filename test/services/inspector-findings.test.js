/** Each quiet failure is brought about in a real system, and both `stats()` and the page must name the culprit. */
import { expect, test } from 'vitest';
import { Clerk, Player } from '../inspector/actors.js';
import { block, follow, inspected, repeat } from '../inspector/fixture.js';
import { browser, textOf } from './inspector-browser.js';

const open = browser();
const finding = (page, kind) => textOf(page, `.finding.open[data-kind=${kind}]`);

/** With a bystander, which must not be blamed. */
async function watched(config) {
  const { system, url } = await inspected(config);
  const bystander = system.spawn(Clerk, { name: 'bystander', dispatcher: 'right' });
  repeat(10, () => bystander.tell.ping());
  return { system, page: await open(url) };
}

async function expectOnly(page, ...culprits) {
  expect(await page.locator('.finding.open .name').allTextContents()).toEqual(culprits);
}

test('a growing mailbox', async () => {
  const { system, page } = await watched();
  const clerk = system.spawn(Clerk, { name: 'slow' });
  repeat(5, () => clerk.tell.file(100));
  expect(await finding(page, 'mailbox')).toMatch(/\/user\/slow is falling behind.*holds [\d,]+ messages/);
  await expectOnly(page, '/user/slow');
  expect((await system.stats()).mailboxes[0]).toMatchObject({ actor: '/user/slow', className: 'Clerk' });
  expect(await textOf(page, '#mailboxes li')).toContain('/user/slow');

  await page.locator('.finding .name').press('Enter');
  expect(await textOf(page, '#tree .twig', '/user/slow')).toMatch(/Clerk.*queued/);
  await system.stop(clerk);
});

test.each([
  ['of a pool', 'pool', 'file'],
  ['of an actor whose handlers hold its thread', 'spawn', 'compute'],
])('a growing queue %s', async (_, create, method) => {
  const { system, page } = await watched();
  const slow = system[create](Clerk, { name: 'slow' });
  repeat(20, () => slow.tell[method](600));
  expect(await finding(page, 'mailbox')).toContain('/user/slow is falling behind');
  await system.stop(slow);
});

test('a blocked thread', async () => {
  const { system, page } = await watched();
  const release = await block(system.spawn(Clerk, { name: 'hog' }));
  expect(await finding(page, 'thread')).toMatch(/\/user\/hog blocks default-dispatcher-1.*block\(\) has held/);
  await expectOnly(page, '/user/hog');
  expect((await system.stats()).threads.filter(({ blocked }) => blocked)).toMatchObject([
    { thread: 'default-dispatcher-1', blocked: { handlers: [{ actor: '/user/hog', method: 'block' }] } },
  ]);
  expect(await textOf(page, '#threads .held')).toMatch(/default-dispatcher-1 held \d+ s/);

  release();
  expect(await textOf(page, '.finding.passed')).toContain('/user/hog');
});

test('a restart loop', async () => {
  const { system, page } = await watched();
  const clerk = system.spawn(Clerk, { name: 'fragile' });
  repeat(50, () => clerk.tell.fail('no database'));
  expect(await finding(page, 'restarts')).toMatch(/\/user\/fragile keeps restarting.*Error: no database/);
  await expectOnly(page, '/user/fragile');
  expect((await system.stats()).failing).toMatchObject([{ actor: '/user/fragile', error: 'Error: no database' }]);
  expect(await textOf(page, '#failures li')).toMatch(/\/user\/fragile fail\(\).*no database/);
  await expect.poll(() => page.title()).toBe('(1) corecast · corecast inspector');
});

test.each(['off', 'on'])('two actors that answer each other for ever, with context-propagation %s', async (value) => {
  const { system, page } = await watched(`corecast.context-propagation = ${value}`);
  const [ping, pong] = ['ping', 'pong'].map((name) => system.spawn(Player, { name }));
  ping.tell.hit(pong);
  expect(await finding(page, 'loop')).toContain('/user/ping and /user/pong keep answering each other');
  await expectOnly(page, '/user/ping', '/user/pong');
  const busiest = (await system.stats()).conversations.map(({ sender, actor }) => `${sender} ${actor}`);
  expect(busiest).toEqual(expect.arrayContaining(['/user/ping /user/pong', '/user/pong /user/ping']));
  expect(await textOf(page, '#traffic table', 'default-1 → default-2')).toContain('default-2 → default-1');
  await system.stop(ping);
});

test('a loop that the hop limit cuts', async () => {
  const { system, page } = await watched('corecast { context-propagation = on, hop-limit = 100 }');
  system.spawn(Player, { name: 'ping' }).tell.hit(system.spawn(Player, { name: 'pong' }));
  expect(await finding(page, 'loop')).toContain('/user/ping and /user/pong ran into the hop limit');
  expect((await system.stats()).recentDeadLetters).toMatchObject([
    { actor: '/user/ping', sender: '/user/pong', reason: 'hop-limit' },
  ]);
  expect(await textOf(page, '#dead-letters li')).toContain('hop-limit, from /user/pong');
});

test('a system that is busy and healthy has no finding', async () => {
  const { system, url } = await inspected();
  const [pool, clerk] = [system.pool(Clerk, { size: 2 }), system.spawn(Clerk)];
  await Promise.all([system.ready(pool), system.ready(clerk)]);
  const [page, { frames }] = [await open(url), await follow(url)];
  const watching = frames.first(12);
  const callers = Array.from({ length: 200 }, async (_, index) => {
    while (frames.items.length < 12) await (index % 2 === 0 ? pool : clerk).ask.file(2);
  });
  expect((await watching).flatMap(({ findings }) => findings)).toEqual([]);
  expect(frames.items.some(({ mailboxes }) => mailboxes[0]?.queued > 50)).toBe(true);
  expect(await textOf(page, '#findings')).toContain('All is calm');
  await Promise.all(callers);
});
