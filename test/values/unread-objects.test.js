import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { MessageChannel } from 'node:worker_threads';
import { transfer } from 'corecast';
import { expect, test } from 'vitest';
import { range, times } from '../fixtures/helpers.js';
import { ownSystem } from '../fixtures/system.js';

import { Mover } from './fixtures/node-objects.js';

const FUNCTIONS = new URL('./fixtures/node-objects.js', import.meta.url);

const VERBS = {
  map: (pool, items) => pool.map.moveBack(items.map((item) => transfer({ item }, [item]))),
  stream: (pool, items) => pool.stream.moveEachBack(transfer({ items }, items)),
};

test.each(Object.keys(VERBS))('leaving a %s closes what has moved with its unread replies', async (verb) => {
  const pool = (await ownSystem()).system.pool(FUNCTIONS, { size: 1, router: 'round-robin' });
  const channels = times(4, () => new MessageChannel());
  const closed = channels.map(({ port1 }) =>
    once(
      port1.on('message', () => {}),
      'close',
    ),
  );
  const replies = VERBS[verb](
    pool,
    channels.map(({ port2 }) => port2),
  );
  const { item } = (await replies.next()).value;
  // The other replies arrive meanwhile.
  for (const _ of range(4)) await pool.ask.echo();
  await replies.return();
  await Promise.all(closed.slice(1));

  channels[0].port1.postMessage('still open');
  expect(await once(item, 'message')).toEqual(['still open']);
  item.close();
});

test.each([
  ['an elastic pool', (system, dispatcher) => system.pool(FUNCTIONS, { dispatcher, size: { min: 0, idle: 1 } })],
  ['a task', (system, dispatcher) => system.tasks(FUNCTIONS, { dispatcher })],
])('a web stream from %s keeps its thread from ending as idle', async (_, create) => {
  const { system } = await ownSystem('left.idle-timeout = 20ms, right.idle-timeout = 200ms');
  const ref = create(system, 'left');
  const stream = await ref.ask.numbers(100);

  // A thread with a longer timeout, which has become idle later, shows that the time has passed.
  const witness = system.spawn(Mover, { dispatcher: 'right' });
  await system.ready(witness);
  await system.stop(witness);
  while ((await system.stats()).threads.some(({ dispatcher }) => dispatcher.endsWith('right'))) await setImmediate();

  const items = [];
  for await (const item of stream) items.push(item);
  expect(items).toEqual(range(100));
});
