import { expect, onTestFinished, test } from 'vitest';
import { implOf } from '../../packages/corecast/dist/internal.js';
import { Observed } from '../fixtures/actors/observed.js';
import { ownKit } from '../fixtures/simulation.js';
import { ownSystem } from '../fixtures/system.js';
import { statsWhere } from './fixtures/stats.js';
import { createGate, Workload } from './fixtures/workload.js';

/** Reads one actor at a time, so that the order has to hold across pages. */
async function search(system, text) {
  const pageAfter = (after) => implOf(system).statsCollector.tree({ search: text, limit: 1, after });
  const pages = [await pageAfter()];
  while (pages.at(-1).next !== undefined) pages.push(await pageAfter(pages.at(-1).next));
  return pages.flatMap(({ actors }) => actors.map(({ actor }) => actor));
}

test.each(['user777@example.com', 'a/b', 'Größe 100%', '%41'])('the id %s is found as it was written', async (id) => {
  const { kit, system } = await ownKit();
  system.spawn(Observed, { name: 'not-utf8-%ff' });
  const [longer, entity] = [`${id}x`, id].map((each) => system.entity(Observed, each));
  await longer.ask.echo();
  await entity.ask.echo();
  await kit.settle();
  for (const text of [id, entity.path, `/user/entities/Observed/${id}`])
    expect(await search(system, text)).toEqual([entity.path, longer.path]);
  expect(await search(system, id.toLowerCase())).toHaveLength(2);
});

test('the actor that blocks a thread is found by its path', async () => {
  const { system } = await ownSystem();
  const { gate, open } = createGate();
  onTestFinished(open);
  system.spawn(Workload, { name: 'hog', dispatcher: 'left' }).tell.block(gate);
  await statsWhere(system, ({ threads }) => threads[1]?.blocked?.handlers[0]?.method === 'block');
  expect(await search(system, '/user/hog')).toEqual(['/user/hog']);
});
