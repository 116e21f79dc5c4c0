import { expect, test } from 'vitest';
import { repeat, startInspector } from '../../inspector/fixtures/inspector.js';
import { sharedBrowser, textOf } from './fixtures/browser.js';
import { ProcessActor } from './fixtures/process-actor.js';

const open = sharedBrowser();
const ISOLATED = 'isolated { thread-pool-executor.fixed-pool-size = 1, isolation = process }';

test('a dispatcher in a child process shows its thread, actors, pool and CPU', async () => {
  const { system, url } = await startInspector(ISOLATED);
  const pool = system.pool(ProcessActor, { name: 'workers', size: 2, dispatcher: 'isolated' });
  const single = system.spawn(ProcessActor, { name: 'single', dispatcher: 'isolated' });
  await single.ask.spawnChildHere('child');
  const pid = await single.ask.pid();
  expect(pid).not.toBe(process.pid);
  expect(await pool.ask.pid()).toBe(pid);
  const page = await open(url);

  expect(await textOf(page, '.thread-row', `pid ${pid},`)).toContain('isolated-1');

  await page.locator('#tree').getByRole('button', { name: '/single', exact: true }).click();
  expect(await textOf(page, '#tree .node', '/single')).toMatch(/ProcessActor.*isolated-1/);
  expect(await textOf(page, '#tree .node', '/child')).toMatch(/Leaf.*isolated-1/);

  repeat(50, () => single.tell.compute(10));
  expect(await textOf(page, '#cpu li', 'compute()')).toMatch(/ProcessActor.*[\d.]+%/);

  for (let count = 0; count < 5; count++) pool.tell.hang();
  expect(await textOf(page, '#pools li', '2 of 2 busy')).toMatch(/\/user\/workers.*ProcessActor/);
  await expect.poll(() => textOf(page, '#pools li .number'), { timeout: 50_000 }).toBe('3');
});
