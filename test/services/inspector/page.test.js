import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Actor } from 'corecast';
import { inspect } from 'corecast/inspector';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ownSystem } from '../../fixtures/system.js';
import { Account, SampleActor } from '../../inspector/fixtures/actors.js';
import { repeat, showStore, startInspector } from '../../inspector/fixtures/inspector.js';
import { sharedBrowser, textOf } from './fixtures/browser.js';

const open = sharedBrowser();
const nodeNames = (page) => page.locator('#tree .node code').allTextContents();

test('names and error messages stay text', async () => {
  const markup = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>';
  const { system } = await ownSystem('', { name: markup });
  const page = await open((await inspect(system, { port: 0 })).url);
  const marked = system.spawn({ [markup]: class extends Actor {} }[markup], { name: "a&lt;'", dispatcher: 'main' });
  const account = system.entity(Account, markup);
  repeat(50, () => account.tell.fail(`${markup}\u202e`));
  marked.tell[markup]();

  expect(await textOf(page, 'h1')).toContain(markup);
  expect(await textOf(page, '.finding')).toContain(`${markup}\\u202e`);
  expect(await textOf(page, '#failures li')).toContain(markup);
  expect(await textOf(page, '#dead-letters li', markup)).toContain("/user/a&lt;'");
  expect(await textOf(page, '#classes tbody')).toContain(markup);
  await page.getByRole('searchbox').fill('<img');
  await page.keyboard.press('Enter');
  expect(await textOf(page, '#tree .node', "/user/a&lt;'")).toContain(markup);
  expect(await page.locator('body :is(img[onerror], script)').count()).toBe(0);
  expect(await page.evaluate(() => window.ran)).toBeUndefined();
});

test('a tree of a million actors is opened, paged and searched by keyboard', { timeout: 180_000 }, async () => {
  const { system, url } = await startInspector();
  const sample = system.spawn(SampleActor, { name: 'parent' }).with({ timeout: Infinity });
  for (let batch = 0; batch < 100; batch++) await sample.ask.spawnChildren(10_000);
  await sample.ask.spawnNamedChild('needle');
  const page = await open(url);
  expect(await textOf(page, '#tree .node', '/parent')).toContain('1,000,001');

  await page.getByRole('button', { name: '/parent', exact: true }).press('Enter');
  await textOf(page, '.pager', '1 to 25 of 1,000,001');
  const first = await nodeNames(page);
  await page.getByRole('button', { name: 'Next' }).press('Enter');
  await textOf(page, '.branch[aria-busy=false] > .pager', '26 to 50 of 1,000,001');
  expect((await nodeNames(page)).filter((name) => !first.includes(name))).toHaveLength(25);
  await page.keyboard.press('Shift+Tab');
  await page.keyboard.press('Enter');
  await textOf(page, '.branch[aria-busy=false] > .pager', '1 to 25 of');
  expect(await nodeNames(page)).toEqual(first);

  await page.getByRole('searchbox').fill('NEEDLE');
  await page.keyboard.press('Enter');
  await textOf(page, '#tree .node', '/user/parent/needle');
  expect(await nodeNames(page)).toEqual(['/user/parent/needle']);
  await system.terminate();
});

test('entities are in the tree, below their type', async () => {
  const { system, url } = await startInspector();
  await system.entity(Account, 'a-1').ask.ping();
  const page = await open(url);
  for (const name of ['/entities', '/account']) await page.getByRole('button', { name, exact: true }).click();
  expect(await textOf(page, '#tree .node', '/a-1')).toContain('Account');
});

test('a dispatcher of many threads is folded, and fits a phone in the dark', async () => {
  const { system, url } = await startInspector('many.thread-pool-executor.fixed-pool-size = 10');
  const samples = Array.from({ length: 10 }, () => system.spawn(SampleActor, { dispatcher: 'many' }));
  await Promise.all(samples.map((sample) => sample.ask.ping()));
  const page = await open(url, { viewport: { width: 360, height: 740 }, colorScheme: 'dark' });
  expect(await page.locator('.overview div > span').count()).toBe(10);
  expect(await page.locator('.thread-row').count()).toBe(1);
  await page.getByRole('button', { name: 'many', expanded: false }).press('Space');
  await page.locator('.thread-row canvas').nth(10).waitFor();
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);

  const backgroundRed = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
  expect(await backgroundRed()).toBeLessThan(64);
  await page.emulateMedia({ colorScheme: 'light' });
  expect(await backgroundRed()).toBeGreaterThan(192);
});

test('a large tree is read anew when the program has restarted', async () => {
  const startLarge = async (name, port) => {
    const { system } = await ownSystem();
    await system.spawn(SampleActor, { name }).ask.spawnChildren(10_001);
    return { system, url: (await inspect(system, { port })).url };
  };
  const { system, url } = await startLarge('old', 0);
  const page = await open(url, { expectsErrors: true });
  await textOf(page, '#tree .node', '/old');
  await system.terminate();
  await startLarge('new', Number(new URL(url).port));
  await textOf(page, '#tree .node', '/new');
  expect(await nodeNames(page)).not.toContain('/old');
});

test('the tree answers in each of seven tabs', { timeout: 180_000 }, async () => {
  const { system, url } = await startInspector();
  await system.ready(system.spawn(SampleActor, { name: 'sample' }));
  const first = await open(url);
  const context = await first.context().browser().newContext();
  await first.close();
  onTestFinished(() => context.close());
  for (let count = 0; count < 7; count++) await (await context.newPage()).goto(url);
  for (const tab of context.pages()) await textOf(tab, '#tree .node', '/sample');
});

test('a click on a name shows that actor alone', async () => {
  const { system, url } = await startInspector();
  await system.entity(Account, '42@x.org').ask.ping();
  await system
    .entity(Account, '42@x')
    .ask.fail('no')
    .catch(() => {});
  await system.entity(Account, '42@x').ask.ping();
  const page = await open(url);
  await page.locator('#failures .name').click();
  await textOf(page, '#tree .details');
  expect(await nodeNames(page)).toEqual(['/user/entities/account/42%40x']);
});

test.each([390, 720])('at %i px a path keeps its end, and the keyboard gets all of it', async (width) => {
  const { system, url } = await startInspector();
  const account = system.entity(Account, `${'long-'.repeat(20)}777`);
  await account.ask.ping();
  const page = await open(url, { viewport: { width, height: 800 } });
  await page.getByRole('searchbox').fill('777');
  await page.keyboard.press('Enter');
  const result = page.locator('#tree').getByRole('button', { name: account.path });
  const [row, tail] = [await result.boundingBox(), await result.locator('.tail').boundingBox()];
  expect(tail.x + tail.width).toBeLessThanOrEqual(row.x + row.width + 1);
  expect(await result.locator('.tail').evaluate((each) => each.scrollWidth - each.clientWidth)).toBe(0);
  await result.press('Enter');
  expect(await textOf(page, '#tree .details code')).toBe(account.path);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
});

test('a row keeps its focus and scroll position, and the page its place, while lists and findings change', async () => {
  const { system, url } = await startInspector();
  system.entity(Account, 'first').tell.fail('line\n'.repeat(40));
  const page = await open(url, { viewport: { width: 390, height: 800 } });
  const [link, error] = ['.name', '.error'].map((part) =>
    page.locator('#failures li', { hasText: 'first' }).locator(part),
  );
  await link.focus();
  await error.evaluate((each) => each.scrollTo(0, 50));
  const offset = () => page.locator('#threads').evaluate((each) => each.offsetTop);
  const before = await offset();

  repeat(50, () => {
    for (let id = 0; id < 8; id++) system.entity(Account, `${id}`).tell.fail('other');
  });
  await page.locator('.finding').nth(7).waitFor();
  expect(await offset()).toBe(before);
  expect(await link.evaluate((each) => each === document.activeElement)).toBe(true);
  expect(await error.evaluate((each) => each.scrollTop)).toBe(50);
});

test('shows where the CPU goes, the pools and the store', async () => {
  const { system, url } = await startInspector();
  showStore(system);
  const pool = system.pool(SampleActor, { name: 'workers', size: 2 });
  repeat(50, () => pool.tell.compute(20));
  const page = await open(url);
  expect(await textOf(page, '#cpu li', 'compute()')).toMatch(/SampleActor.*[\d.]+%/);
  expect(await textOf(page, '#pools li', 'of 2 busy')).toContain('/user/workers');
  expect(await page.locator('#stored-messages tbody tr > *').allTextContents()).toEqual([
    'Order',
    '7',
    '3',
    '4 s',
    '2',
    '1',
  ]);
  expect(await page.locator('#projections tbody tr > *').allTextContents()).toEqual(['Totals', '120', '5 s']);
  expect(await textOf(page, '.finding')).toContain('Stored messages to Order are parked');
});

test('a browser gets in with the token as its password', async () => {
  const { url } = await startInspector('', { token: 'sécret' });
  const page = await open(url, { httpCredentials: { username: 'anyone', password: 'sécret' } });
  expect(await textOf(page, '#tree .node')).toContain('/user');
});

describe('the page says so', () => {
  test('when the system has ended, and finds the next one', async () => {
    const { system, url } = await startInspector();
    const page = await open(url, { expectsErrors: true });
    await system.terminate();
    await textOf(page, '[role=alert]', 'The system has ended');
    expect(await textOf(page, '#findings')).not.toContain('All is calm');
    await inspect((await ownSystem('', { name: 'next' })).system, { port: Number(new URL(url).port) });
    await textOf(page, 'h1', 'next');
    expect(await textOf(page, '[role=alert]')).toBe('');
  });

  test('when the token has changed', async () => {
    const { system, inspector, url } = await startInspector('', { token: 'old' });
    const page = await open(url, { httpCredentials: { username: 'anyone', password: 'old' }, expectsErrors: true });
    await inspector.close();
    await inspect(system, { port: Number(new URL(url).port), token: 'new' });
    await textOf(page, '[role=alert]', 'no longer accepts the token');
  });

  test('when the main thread is blocked, and when the connection is lost', async () => {
    const program = `import { ActorSystem } from 'corecast';
      import { inspect } from 'corecast/inspector';
      process.send((await inspect(await ActorSystem.start(), { port: 0 })).url);
      process.on('message', () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0));`;
    const stdio = ['ignore', 'inherit', 'inherit', 'ipc'];
    const child = spawn(process.execPath, ['--input-type=module', '--eval', program], { stdio });
    onTestFinished(() => void child.kill('SIGKILL'));
    const [url] = await once(child, 'message');
    const page = await open(url, { expectsErrors: true });
    child.send('block');
    expect(await textOf(page, '[role=alert]', 'does not answer')).toContain('main thread');
    expect(await textOf(page, '#findings')).not.toContain('All is calm');
    expect(await textOf(page, '.status')).toMatch(/No answer +for \d+ s/);
    child.kill('SIGKILL');
    expect(await textOf(page, '[role=alert]', 'The connection is lost')).toMatch(/What you see is from \d\d:/);
  });
});
