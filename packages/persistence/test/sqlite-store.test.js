import { once } from 'node:events';
import {
  copyFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { Worker } from 'node:worker_threads';
import { describe, expect, onTestFinished, test } from 'vitest';
import { testDatabase } from './fixtures/database-conformance.js';
import { connect, connectAndRun, DRIVERS } from './fixtures/sqlite-drivers.js';
import { testStore } from './fixtures/store-conformance.js';
import {
  allEvents,
  append,
  commitOf,
  newSqliteLocation,
  ODD_IDS,
  offsetCommitOf,
  openTestStore,
  STREAM_A,
  STREAM_B,
  sql,
} from './fixtures/store-helpers.js';
import { newFormat1Location } from './format-1/sqlite-copy.js';

describe.each(DRIVERS)('with the driver %s', (driver) => {
  const newLocation = () => newSqliteLocation(driver);

  testStore(() => openTestStore(newLocation()));

  testDatabase({
    newLocation,
    execute: (location, text) => connectAndRun(location, text).close(),
    contentOf: ({ path }) => [readdirSync(dirname(path)), readFileSync(path, 'hex')],
    openings: 30,
    newFormat1: () => newFormat1Location(driver),
  });

  test('commits wait for the disk, and no statement of a program changes that', async () => {
    const store = await openTestStore(newLocation());
    await store.offsets('p', ['order']);
    for (const text of ['PRAGMA synchronous = OFF', 'EXPLAIN PRAGMA synchronous = OFF', 'PRAGMA query_only = ON']) {
      await expect(store.query(sql(text))).rejects.toMatchObject({ code: 'STORE_BAD_SQL' });
      await expect(store.commitOffsets(offsetCommitOf(0, 1, text))).rejects.toMatchObject({ code: 'STORE_BAD_SQL' });
    }
    await append(store, STREAM_A, { events: ['e'] });
    const FULL = 2;
    expect(await store.query(sql('SELECT * FROM pragma_synchronous, pragma_journal_mode'))).toEqual([
      { synchronous: FULL, journal_mode: 'wal' },
    ]);
  });

  test('a database in memory outlasts a failure', async () => {
    const store = await openTestStore({ kind: 'sqlite', path: ':memory:', driver });
    await append(store, STREAM_A, { events: ['e'] });
    await expect(append(store, STREAM_A, { sequence: 0, events: ['again'] })).rejects.toThrow(/unique/i);
    expect(await store.events(STREAM_A, 0)).toHaveLength(1);
  });

  test('the first opening waits for a lock', async () => {
    const location = newLocation();
    const store = await openTestStore(location);
    const locker = new Worker(new URL('fixtures/sqlite-lock-thread.js', import.meta.url), { workerData: location });
    const ended = once(locker, 'exit');
    await once(locker, 'message');
    expect(await store.lastPosition()).toBe(0);
    await ended;
  });

  test('the first opening gives up on a lock that stays, and the next use tries again', async () => {
    const location = newLocation();
    const store = await openTestStore(location, 20);
    const locker = connectAndRun(location, 'BEGIN IMMEDIATE');
    await expect(store.lastPosition()).rejects.toMatchObject({ code: 'SQLITE_BUSY' });
    locker.close();
    expect(await store.lastPosition()).toBe(0);
  });

  // If each of them waited, they would take longer than a test may.
  test('after one write has timed out on a lock, the next ones fail without waiting', async () => {
    const location = newLocation();
    const store = await openTestStore(location, 500);
    await append(store, STREAM_A, { events: ['before'] });
    const locker = connectAndRun(location, 'BEGIN IMMEDIATE');
    for (let write = 0; write < 300; write++) {
      await expect(store.postpone({ number: 1, attempts: 0 }, 0, 'why')).rejects.toMatchObject({ code: 'SQLITE_BUSY' });
    }
    locker.close();
    await append(store, STREAM_A, { events: ['after'] });
    expect(await store.query(sql('SELECT * FROM pragma_busy_timeout'))).toEqual([{ timeout: 500 }]);
  });

  test.each(['removed', 'replaced'])('a commit to a file that has been %s fails', async (change) => {
    const location = newLocation();
    const { path } = location;
    const store = await openTestStore(location);
    await append(store, STREAM_A, { events: ['kept'] });
    renameSync(path, `${path}.away`);
    if (change === 'replaced') copyFileSync(`${path}.away`, path);
    const commit = () => store.commit([commitOf(STREAM_A, { revision: 1, sequence: 1, events: ['refused'] })]);
    await expect(commit()).rejects.toThrow('its file has been removed or replaced');
    if (change === 'removed') {
      await expect(commit()).rejects.toMatchObject({ code: 'SQLITE_CANTOPEN' });
      expect(existsSync(path)).toBe(false);
      renameSync(`${path}.away`, path);
    }
    await append(store, STREAM_A, { events: ['next'] });
    expect((await store.events(STREAM_A, 0)).map(({ data }) => data)).toEqual(['kept', 'next']);
  });

  test('what was committed outlasts the deletion of the log', async () => {
    const location = newLocation();
    const store = await openTestStore(location);
    await append(store, STREAM_A, { events: ['before'] });
    rmSync(`${location.path}-wal`);
    await append(store, STREAM_A, { events: ['after'] });
    const copy = newLocation();
    for (const suffix of ['', '-wal']) copyFileSync(location.path + suffix, copy.path + suffix);
    expect(await (await openTestStore(copy)).events(STREAM_A, 0)).toMatchObject([
      { data: 'before' },
      { data: 'after' },
    ]);
  });

  test('the path may be a symbolic link', async () => {
    const [real, link] = [newLocation(), newLocation()];
    symlinkSync(real.path, link.path);
    const warnings = [];
    const store = await openTestStore(link, 1000, warnings);
    await append(store, STREAM_A, { events: ['e'] });
    expect([await (await openTestStore(real)).lastPosition(), warnings]).toEqual([1, []]);
  });

  describe.runIf(process.platform === 'linux')('when the process loses its locks', () => {
    test('the store takes them anew, and says so', async () => {
      const [location, warnings] = [newLocation(), []];
      const store = await openTestStore(location, 1000, warnings);
      await append(store, STREAM_A, { events: ['before'] });
      readFileSync(location.path);
      for (const data of ['after', 'later']) await append(store, STREAM_A, { events: [data] });
      expect(warnings).toEqual([expect.stringContaining('Such a copy is no safe backup')]);
    });

    test('a write that was under way is not acknowledged', async () => {
      const location = newLocation();
      const store = await openTestStore(location);
      const copying = {
        ...commitOf(STREAM_A),
        get events() {
          readFileSync(location.path);
          return ['e'];
        },
      };
      await expect(store.commit([copying])).rejects.toThrow('its locks or its log were lost during a write');
    });

    test('nothing is written for as long as another connection keeps them from coming back', async () => {
      const location = newLocation();
      const store = await openTestStore(location);
      await append(store, STREAM_A, { events: ['before'] });
      const other = connectAndRun(location, 'PRAGMA user_version');
      readFileSync(location.path);
      for (const _ of [1, 2])
        await expect(
          store.commit([commitOf(STREAM_A, { revision: 1, sequence: 1, events: ['refused'] })]),
        ).rejects.toThrow('its other connections');
      other.close();
      await append(store, STREAM_A, { events: ['after'] });
      expect(await store.events(STREAM_A, 0)).toMatchObject([{ data: 'before' }, { data: 'after' }]);
    });
  });

  test('the log stays short under an unbroken series of queries', async () => {
    const location = newLocation();
    const store = await openTestStore(location);
    await store.lastPosition();
    const reader = connect(location, 'read');
    onTestFinished(() => reader.close());
    for (let query = 0; query < 24; query++) {
      await store.prepareForQuery();
      reader.exec('BEGIN; SELECT * FROM corecast_format');
      await append(store, STREAM_A, { events: ['x'.repeat(2 ** 20)] });
      reader.exec('COMMIT');
    }
    expect(statSync(`${location.path}-wal`).size).toBeLessThan(12 * 2 ** 20);
  });

  test('a statement means the same on each driver', async () => {
    const store = await openTestStore(newLocation());
    const row = async (text, ...params) => (await store.query(sql(text, ...params)))[0];
    expect(await row('SELECT $2 AS b; -- no more', 'unused', 'used')).toStrictEqual({ b: 'used' });
    expect(await row(`SELECT '$2;''?' AS "$3", $1 AS [$4], ?1 AS a$5 /* $6 */ -- $7`, 1)).toStrictEqual({
      $3: "$2;'?",
      $4: 1,
      a$5: 1,
    });
    expect(await row('SELECT $1 AS bytes, typeof($2) AS empty', Uint8Array.of(1), new Uint8Array(0))).toStrictEqual({
      bytes: Buffer.of(1),
      empty: 'blob',
    });
    expect(await row('SELECT typeof($1) AS a, typeof($2) AS b, foreign_keys FROM pragma_foreign_keys', 1, 1.5)).toEqual(
      {
        a: 'integer',
        b: 'real',
        foreign_keys: 1,
      },
    );
    for (const text of ['SELECT $1, $2', 'SELECT ?', 'SELECT :name', 'SELECT "text"', 'SELECT 1; /**/ SELECT 2']) {
      await expect(row(text, 1), text).rejects.toMatchObject({ code: 'STORE_BAD_SQL' });
    }
    await expect(row('SELECT $1', 2n ** 64n)).rejects.toMatchObject({ code: 'STORE_BAD_SQL' });
  });

  test.each(DRIVERS)('its file is read and written on by %s', async (other) => {
    const location = newLocation();
    const first = await openTestStore(location);
    for (const id of ODD_IDS) await append(first, { type: 'order', id }, { events: ['😀'] });
    await first.close();
    const second = await openTestStore({ ...location, driver: other });
    await append(second, STREAM_B, { events: ['😀'] });
    expect(await allEvents(second)).toMatchObject([...ODD_IDS, 'b'].map((id) => ({ id, data: '😀' })));
  });
});
