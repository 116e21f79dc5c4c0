import { expect, test } from 'vitest';
import { note, until } from '../fixtures/timeline.js';
import { startLoading } from '../values/fixtures/loading.js';
import { Recipient } from '../values/fixtures/recipient.js';
import { SlowToLoad } from '../values/fixtures/slow-to-load.js';

test('a routee takes work again after a watch of it has waited behind an event whose class loads', async () => {
  const { system, spawn, neighbour, timeline, caughtUp, finishLoading } =
    await startLoading('corecast.ask-timeout = 3s');
  const pool = system.pool(Recipient, { size: 1, dispatcher: 'left' });
  const routee = await pool.ask.self();
  await neighbour.ask.recordEvents('news');
  const held = pool.ask.hold(timeline);
  await until(timeline, 'holding');

  system.events.publish('news', new SlowToLoad());
  await spawn({ dispatcher: 'main' }).ask.viaContext('watch', routee);
  await caughtUp();
  note(timeline, 'release');
  await held;
  await caughtUp();
  finishLoading();
  expect(await pool.ask.echo('served')).toBe('served');
});
