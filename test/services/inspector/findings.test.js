/** Causes each problem in a real system. Both `stats()` and the page must name the actor at fault. */
import { Actor } from 'corecast';
import { expect, test } from 'vitest';
import { PingPong, SampleActor } from '../../inspector/fixtures/actors.js';
import { block, repeat, startInspector, subscribe } from '../../inspector/fixtures/inspector.js';
import { sharedBrowser, textOf } from './fixtures/browser.js';

const open = sharedBrowser();
const finding = (page, kind, text) => textOf(page, `.finding.open[data-kind=${kind}]`, text);

/** Also spawns a healthy, busy actor, which no finding may name. */
async function startWithPage(config) {
  const { system, url } = await startInspector(config);
  const bystander = system.spawn(SampleActor, { name: 'bystander', dispatcher: 'right' });
  repeat(10, () => bystander.tell.ping());
  return { system, page: await open(url) };
}

async function expectOnly(page, ...actorPaths) {
  expect(await page.locator('.finding.open .name').allTextContents()).toEqual(actorPaths);
}

test('a growing mailbox', async () => {
  const { system, page } = await startWithPage();
  const sample = system.spawn(SampleActor, { name: 'slow' });
  repeat(5, () => sample.tell.wait(100));
  expect(await finding(page, 'mailbox', '/user/slow is')).toMatch(
    /\/user\/slow is falling behind.*holds [\d,]+ messages/,
  );
  await expectOnly(page, '/user/slow');
  expect((await system.stats()).mailboxes[0]).toMatchObject({ actor: '/user/slow', className: 'SampleActor' });
  expect(await textOf(page, '#mailboxes li')).toContain('/user/slow');

  await page.locator('.finding .name').press('Enter');
  expect(await textOf(page, '#tree .node', '/user/slow')).toMatch(/SampleActor.*queued/);
  await system.stop(sample);
});

test.each([
  ['of a pool', 'pool', 'wait'],
  ['of an actor whose handlers hold its thread', 'spawn', 'compute'],
])('a growing queue %s', async (_, create, method) => {
  const { system, page } = await startWithPage();
  const slow = system[create](SampleActor, { name: 'slow' });
  repeat(20, () => slow.tell[method](600));
  // A thread that is held answers late, and until it has, the finding can name only the thread.
  expect(await finding(page, 'mailbox', '/user/slow is')).toContain('/user/slow is falling behind');
  await system.stop(slow);
});

test('a blocked thread', async () => {
  const { system, page } = await startWithPage();
  const release = await block(system.spawn(SampleActor, { name: 'hog' }));
  expect(await finding(page, 'thread')).toMatch(/\/user\/hog blocks default-dispatcher-1.*block\(\) has held/);
  await expectOnly(page, '/user/hog');
  expect((await system.stats()).threads.filter(({ blocked }) => blocked)).toMatchObject([
    { thread: 'default-dispatcher-1', blocked: { handlers: [{ actor: '/user/hog', method: 'block' }] } },
  ]);
  expect(await textOf(page, '#threads .blocked')).toMatch(/default-dispatcher-1 held \d+ s/);

  await page.locator('.finding .name').click();
  expect(await textOf(page, '#tree .details')).toMatch(/\/user\/hog.*in block\(\)/);

  release();
  expect(await textOf(page, '.finding.passed')).toContain('/user/hog');
});

test('an actor that hangs in an await, while another of its class works', async () => {
  const { system, page } = await startWithPage();
  const hung = system.spawn(SampleActor, { name: 'hung' });
  for (let count = 0; count <= 500; count++) hung.tell.hang();
  expect(await finding(page, 'mailbox', 'hang() for')).toMatch(
    /\/user\/hung takes no messages.*500 messages.*hang\(\) for \d+ s/,
  );
  await expectOnly(page, '/user/hung');
});

test('an actor that cannot start, with the causes of its error', async () => {
  class Broken extends Actor {
    preStart() {
      throw new AggregateError([new Error('refused', { cause: { port: 5432 } })]);
    }
  }
  const { system, page } = await startWithPage();
  system.spawn(Broken, { name: 'broken', dispatcher: 'main' });
  expect(await finding(page, 'failures')).toMatch(/\/user\/broken cannot start.*Error: refused.*{ port: 5432 }/s);
});

test('a restart loop', async () => {
  const { system, page } = await startWithPage();
  const sample = system.spawn(SampleActor, { name: 'fragile' });
  repeat(50, () => sample.tell.fail('no database'));
  expect(await finding(page, 'failures')).toMatch(/\/user\/fragile keeps restarting.*Error: no database/);
  await expectOnly(page, '/user/fragile');
  expect((await system.stats()).failing).toMatchObject([{ actor: '/user/fragile', error: 'Error: no database' }]);
  expect(await textOf(page, '#failures li')).toMatch(/\/user\/fragile fail\(\).*no database/);
  await expect.poll(() => page.title()).toBe('(1) corecast · corecast inspector');
});

test.each(['off', 'on'])('two actors that answer each other for ever, with context-propagation %s', async (value) => {
  const { system, page } = await startWithPage(`corecast.context-propagation = ${value}`);
  const [ping, pong] = ['ping', 'pong'].map((name) => system.spawn(PingPong, { name }));
  ping.tell.hit(pong);
  expect(await finding(page, 'loop')).toContain('/user/ping and /user/pong keep answering each other');
  await expectOnly(page, '/user/ping', '/user/pong');
  const busiest = (await system.stats()).conversations.map(({ sender, actor }) => `${sender} ${actor}`);
  expect(busiest).toEqual(expect.arrayContaining(['/user/ping /user/pong', '/user/pong /user/ping']));
  expect(await textOf(page, '#traffic table', 'default-1 → default-2')).toContain('default-2 → default-1');
  await system.stop(ping);
});

test('a loop that the hop limit cuts', async () => {
  const { system, page } = await startWithPage('corecast { context-propagation = on, hop-limit = 100 }');
  system.spawn(PingPong, { name: 'ping' }).tell.hit(system.spawn(PingPong, { name: 'pong' }));
  expect(await finding(page, 'loop')).toContain('/user/ping and /user/pong ran into the hop limit');
  expect((await system.stats()).recentDeadLetters).toMatchObject([
    { actor: '/user/ping', sender: '/user/pong', reason: 'hop-limit' },
  ]);
  expect(await textOf(page, '#dead-letters li')).toContain('hop-limit, from /user/pong');
});

test('a system that is busy and healthy has no finding', async () => {
  const { system, url } = await startInspector();
  const [pool, sample] = [system.pool(SampleActor, { size: 2 }), system.spawn(SampleActor)];
  await Promise.all([system.ready(pool), system.ready(sample)]);
  const [page, { updates }] = [await open(url), await subscribe(url)];
  const watching = updates.first(12);
  const callers = Array.from({ length: 200 }, async (_, index) => {
    while (updates.items.length < 12) await (index % 2 === 0 ? pool : sample).ask.wait(2);
  });
  // A loaded machine can truly stall the main thread.
  const findings = (await watching).flatMap((update) => update.findings);
  expect(findings.filter(({ summary }) => summary !== 'main was blocked')).toEqual([]);
  expect(updates.items.some(({ mailboxes }) => mailboxes[0]?.queued > 50)).toBe(true);
  await textOf(page, '#findings', 'All is calm');
  await Promise.all(callers);
});
