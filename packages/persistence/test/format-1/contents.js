/**
 * `journal.sqlite` and `postgres.sql` were written through the public API in format 1, with the clock set to 2020.
 * Every release must read them. Never write them anew: a later format gets a folder of its own.
 */

import { expect, test } from 'vitest';
import { listen, ownSystem } from '../../../../test/fixtures/system.js';
import { caughtUp, openJournal, query } from '../../../corecast/dist/persistence.js';
import { Card, Index, Log, NewIndex } from './actors.js';
import { IDS, VALUES } from './values.js';

/** @param newCopy gives the configuration for a copy of the database */
export function testFormat1(newCopy) {
  const start = async () => (await ownSystem(await newCopy())).system;

  test('actors of format 1 recover from its events, snapshots and states, and write on', async () => {
    const system = await start();
    const log = (id) => system.entity(Log, id).ask;
    expect(await log('values').read()).toStrictEqual([VALUES]);
    expect(await log('trimmed').write(7)).toEqual([1, 2, 3, 4, 5, 6, 7]);
    expect(await system.spawn(Log, { name: 'named' }).ask.read()).toEqual(['spawned']);
    expect(await system.entity(Card, 'values').ask.read()).toStrictEqual(['replaced', VALUES]);
    for (const id of IDS) {
      expect(await log(id).write('more')).toEqual([{ id }, 'more']);
      expect(await system.entity(Card, id).ask.read()).toEqual([id]);
    }
  });

  test('a projection of format 1 goes on from its offset, and a new one reads what retention has left', async () => {
    const system = await start();
    const seenBy = async (type) => {
      const projection = system.spawn(type);
      await caughtUp(system, type);
      return (await projection.ask.seen()).filter(({ id }) => id !== 'sleeper');
    };
    expect(await seenBy(Index)).toMatchObject([{ type: 'diary', id: 'late', event: 'unread', position: 17 }]);
    expect(await query(system, 'SELECT count(*) AS events FROM tally')).toEqual([{ events: 14 }]);
    const all = await seenBy(NewIndex);
    expect(all.map(({ id, sequence, event }) => [id, sequence, event])).toEqual([
      ...[3, 4, 5, 6].map((n) => ['trimmed', n, n]),
      ['values', 1, VALUES],
      ...IDS.map((id) => [id, 1, { id }]),
      ['/user/named', 1, 'spawned'],
      ['late', 1, 'unread'],
    ]);
    expect(new Set(all.map(({ time }) => time.toISOString().slice(0, 10)))).toEqual(new Set(['2020-02-02']));
  });

  test('reminders of format 1 ring, repeat, and can be cancelled by their keys', async () => {
    const system = await start();
    const rung = listen(system, 'rung');
    await openJournal(system, { types: [Log] });
    await rung.first(3);
    const sleeper = system.entity(Log, 'sleeper').ask;
    expect(await sleeper.read()).toStrictEqual([['once', VALUES], ['delay'], ['rate']]);
    const left = () => query(system, "SELECT due FROM corecast_messages WHERE id = 'sleeper' ORDER BY due");
    for (const [index, key] of ['delay', 'rate', 7, 'far\0😀'].entries()) {
      expect(await left()).toHaveLength(4 - index);
      await sleeper.forget(key);
    }
    expect(await left()).toEqual([]);
  });

  test('deliveries of format 1 arrive in order, ahead of a new one from their sender', async () => {
    const system = await start();
    const taken = listen(system, 'taken');
    await openJournal(system, { types: [Card] });
    await system.entity(Log, 'sender').ask.send('to\0', 'third');
    expect((await taken.first(3)).at(-1)).toStrictEqual([VALUES, 'second', 'third']);
  });
}
