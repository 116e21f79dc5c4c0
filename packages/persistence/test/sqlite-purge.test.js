import { describe, expect, test } from 'vitest';
import { SqlitePurge } from '../src/store/sqlite-purge.js';
import { connectAndRun, DRIVERS } from './fixtures/sqlite-drivers.js';
import {
  addMessage,
  append,
  erase,
  newSqliteLocation,
  openTestStore,
  STREAM_A,
  STREAM_B,
  textInFiles,
} from './fixtures/store-helpers.js';

describe.each(DRIVERS)('with the driver %s', (driver) => {
  async function withSecrets(settings, warnings) {
    const location = { ...newSqliteLocation(driver), ...settings };
    const store = await openTestStore(location, 1000, warnings);
    for (const repeats of [1, 2000, 3]) {
      const data = 'SECRET'.repeat(repeats);
      await append(store, STREAM_A, { events: [data], snapshot: data, messages: [addMessage(STREAM_A, 'x', 1, data)] });
    }
    await store.postpone({ number: 1, attempts: 0 }, null, 'SECRET');
    await append(store, STREAM_B, { events: ['PUBLIC'] });
    return { location, store, found: () => new Set(textInFiles(location.path).match(/SECRET|PUBLIC/g)) };
  }

  test('erased data is in no file after a purge', async () => {
    const { store, found } = await withSecrets();
    await erase(store, STREAM_A);
    expect(found()).toContain('SECRET');
    await store.purge();
    expect(found()).toEqual(new Set(['PUBLIC']));
  });

  test('nor is what was deleted earlier without being overwritten', async () => {
    const { location, store, found } = await withSecrets();
    connectAndRun(location, "PRAGMA secure_delete = OFF; DELETE FROM corecast_events WHERE id = 'a'").close();
    await erase(store, STREAM_A);
    await store.purge();
    expect(found()).toEqual(new Set(['PUBLIC']));
  });

  test('a file above vacuum-up-to has its rows overwritten, with one warning', async () => {
    const warnings = [];
    const { store, found } = await withSecrets({ vacuumUpToBytes: 0 }, warnings);
    for (const _ of [1, 2]) await erase(store, STREAM_A).then(() => store.purge());
    expect([found(), warnings]).toEqual([new Set(['PUBLIC']), [expect.stringContaining('`corecast vacuum`')]]);
  });

  test('a purge that finds the disk full warns once, and is done when there is room', async () => {
    const { location, store, found } = await withSecrets();
    await erase(store, STREAM_A);
    const database = connectAndRun(location, '');
    const full = Object.assign(new Error('database or disk is full'), { code: 'SQLITE_FULL' });
    const exec = (sql) => {
      if (sql === 'VACUUM') throw full;
      database.exec(sql);
    };
    const warnings = [];
    const purge = new SqlitePurge('The file', Infinity, 1000, (warning) => warnings.push(warning));
    for (const _ of [1, 2]) expect(() => purge.run({ ...database, exec })).toThrow(full);
    expect(warnings).toEqual([expect.stringContaining('have room for a copy')]);
    expect([purge.run(database), found()]).toEqual([true, new Set(['PUBLIC'])]);
    database.close();
  });

  test('a purge that a reader prevents fails, and the next store finishes it', async () => {
    const { location, store, found } = await withSecrets();
    const reader = connectAndRun(location, 'BEGIN; SELECT * FROM corecast_events');
    await erase(store, STREAM_A);
    await expect(store.purge()).rejects.toThrow('another connection uses it');
    await append(store, STREAM_B, { events: ['goes on'] });
    await store.close();
    reader.exec('COMMIT');
    expect(found()).toContain('SECRET');
    await (await openTestStore(location)).purge();
    expect(found()).toEqual(new Set(['PUBLIC']));
    reader.close();
  });
});
