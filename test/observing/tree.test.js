import { expect, test } from 'vitest';
import { implOf } from '../../packages/corecast/dist/internal.js';
import { Observed } from '../fixtures/actors/observed.js';
import { times } from '../fixtures/helpers.js';
import { ownKit } from '../fixtures/simulation.js';
import { ownSystem } from '../fixtures/system.js';
import { createTimeline, note, until } from '../fixtures/timeline.js';
import { classOf, freshStats } from './fixtures/stats.js';

const treeOf = (system, query) => implOf(system).statsCollector.tree({ limit: 100, ...query });
const pathsIn = ({ actors }) => actors.map(({ actor }) => actor);

test.each([1, 7, 25, 26])('pages of %i list each child once, in the order of spawning', async (limit) => {
  const { kit, system } = await ownKit();
  const paths = times(25, (index) => system.spawn(Observed, { name: `observed-${99 - index}` }).path);
  await kit.settle();
  const pages = [await treeOf(system, { parent: '/user', limit })];
  while (pages.at(-1).next !== undefined) {
    pages.push(await treeOf(system, { parent: '/user', limit, after: pages.at(-1).next }));
  }
  expect(pages.flatMap(pathsIn)).toEqual(paths);
  expect(pages.map(({ total }) => total)).toEqual(times(Math.ceil(25 / limit), () => 25));
});

test('a page goes on after its last actor, even if that has stopped', async () => {
  const { kit, system } = await ownKit();
  const observedActors = ['a', 'b', 'c', 'd'].map((name) => system.spawn(Observed, { name }));
  await kit.settle();
  const { next } = await treeOf(system, { parent: '/user', limit: 2 });
  await system.stop(observedActors[1]);
  expect(pathsIn(await treeOf(system, { parent: '/user', after: next }))).toEqual(['/user/c', '/user/d']);
});

test('leads from the root down', async () => {
  const { kit, system } = await ownKit();
  await system.spawn(Observed, { name: 'parent', dispatcher: 'left' }).ask.spawnChild('child');
  await kit.settle();
  expect(pathsIn(await treeOf(system, { parent: '/' })).sort()).toEqual(['/system', '/user']);
  expect((await treeOf(system, { parent: '/user' })).actors).toMatchObject([
    { actor: '/user/parent', className: 'Observed', thread: 'left-1', state: 'idle', children: 1 },
  ]);
  expect(pathsIn(await treeOf(system, { parent: '/user/parent' }))).toEqual(['/user/parent/child']);
  expect(await treeOf(system, { parent: '/user/nobody' })).toEqual({ actors: [], total: 0, silent: [] });
});

test('entities are listed below their types, which say how many there are', async () => {
  const { kit, system } = await ownKit();
  const paths = times(9, (index) => `/user/entities/Observed/e${index}`);
  times(9, (index) => system.entity(Observed, `e${index}`).tell.echo());
  await system.entity(Observed, 'e0').ask.spawnChild('child');
  system.spawn(Observed, { name: 'plain' });
  await kit.settle();
  expect((await treeOf(system, { parent: '/user' })).actors).toMatchObject([
    { actor: '/user/entities', state: 'group', children: 1 },
    { actor: '/user/plain' },
  ]);
  expect((await treeOf(system, { parent: '/user/entities' })).actors).toMatchObject([
    { actor: '/user/entities/Observed', className: 'Observed', state: 'group', children: 9 },
  ]);
  expect(pathsIn(await treeOf(system, { parent: '/user/entities/Observed' })).sort()).toEqual(paths);
});

test('a search looks at paths and classes, in any case', async () => {
  class Importer extends Observed {}
  const { kit, system } = await ownKit();
  system.spawn(Importer, { name: 'a' });
  system.spawn(Observed, { name: 'b' });
  system.spawn(Observed, { name: 'IMPORTS' });
  await kit.settle();
  const first = await treeOf(system, { search: 'imPort', limit: 1 });
  expect([pathsIn(first), first.total]).toEqual([['/user/a'], 2]);
  expect(pathsIn(await treeOf(system, { search: 'imPort', after: first.next }))).toEqual(['/user/IMPORTS']);
});

test('a query that makes no sense is refused', async () => {
  const { system } = await ownKit();
  await expect(treeOf(system, { search: 5 })).rejects.toThrow(TypeError);
  await expect(treeOf(system, {})).rejects.toThrow(TypeError);
  await expect(treeOf(system, { parent: '/', limit: 0 })).rejects.toThrow(RangeError);
});

test('a stuck thread is named as silent, and the others answer', async () => {
  const { system } = await ownSystem();
  const timeline = createTimeline();
  await system.ready(system.spawn(Observed, { name: 'free', dispatcher: 'right' }));
  system.spawn(Observed, { name: 'stuck', dispatcher: 'left' }).tell.block(timeline);
  await until(timeline, 'blocking');
  let page;
  // On a loaded machine the other thread may be late too.
  do page = await treeOf(system, { parent: '/user' });
  while (page.silent.includes('right-1'));
  note(timeline, 'release');
  expect([pathsIn(page), page.silent]).toEqual([['/user/free'], ['left-1']]);
});

test('a walk that takes several slices counts every actor, and ends with the system', async () => {
  const { system } = await ownSystem();
  await system.ready(times(70_000, () => system.spawn(Observed, { dispatcher: 'main' })).at(-1));
  expect(classOf(await freshStats(system), 'Observed').actors).toBe(70_000);
  expect((await treeOf(system, { parent: '/user' })).total).toBe(70_000);
  const [stats] = await Promise.all([
    system.stats(),
    treeOf(system, { search: 'x' }),
    system.terminate({ timeout: 0 }),
  ]);
  expect(stats.threads).toMatchObject([{ thread: 'main' }]);
});
