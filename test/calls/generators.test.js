import { expect, test } from 'vitest';
import { ownSystem, rejectionOf } from '../fixtures/system.js';
import { JOBS } from './fixtures/flags.js';
import { Worker } from './fixtures/worker.js';

test.each([
  ['an actor', (system) => system.spawn(Worker).ask.contexts()],
  ["an actor on the asker's thread", (system) => system.spawn(Worker, { dispatcher: 'main' }).ask.contexts()],
  ['a pool', (system) => system.pool(JOBS).ask.numbers()],
  ['a map', (system) => system.pool(JOBS).map.numbers([1, 2, 3]).next()],
])('an ask of a generator method of %s says to use stream', async (_, ask) => {
  const { message } = await rejectionOf(ask((await ownSystem()).system));
  expect(message).toMatch(/\bstream\b/);
});
