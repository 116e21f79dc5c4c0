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
import Database from 'better-sqlite3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { SqliteStore } from '../dist/store/sqlite-store.js';
import { testDatabase } from './fixtures/database-conformance.js';
import { testStore } from './fixtures/store-conformance.js';
import {
  append,
  commitOf,
  newSqliteLocation,
  offsetCommitOf,
  openTestStore,
  STREAM_A,
  sql,
} from './fixtures/store-helpers.js';

testStore(() => openTestStore(newSqliteLocation()));

testDatabase({
  newLocation: newSqliteLocation,
  execute: ({ path }, text) => new Database(path).exec(text).close(),
  contentOf: ({ path }) => [readdirSync(dirname(path)), readFileSync(path, 'hex')],
  openings: 30,
});

test('commits wait for the disk, and no statement of a program changes that', async () => {
  const store = await openTestStore(newSqliteLocation());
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
  const store = await openTestStore({ kind: 'sqlite', path: ':memory:' });
  await append(store, STREAM_A, { events: ['e'] });
  await expect(append(store, STREAM_A, { sequence: 0, events: ['again'] })).rejects.toThrow(/unique/i);
  expect(await store.events(STREAM_A, 0)).toHaveLength(1);
});

test('the first opening waits for a lock', async () => {
  const location = newSqliteLocation();
  const store = await openTestStore(location);
  const locker = new Worker(new URL('fixtures/sqlite-lock-thread.js', import.meta.url), { workerData: location.path });
  const ended = once(locker, 'exit');
  await once(locker, 'message');
  expect(await store.lastPosition()).toBe(0);
  await ended;
});

test('the first opening gives up on a lock that stays, and the next use tries again', async () => {
  const location = newSqliteLocation();
  const store = await openTestStore(location, 20);
  const locker = new Database(location.path).exec('BEGIN IMMEDIATE');
  await expect(store.lastPosition()).rejects.toMatchObject({ code: 'SQLITE_BUSY' });
  locker.close();
  expect(await store.lastPosition()).toBe(0);
});

// If each of them waited, they would take longer than a test may.
test('after one write has timed out on a lock, the next ones fail without waiting', async () => {
  const location = newSqliteLocation();
  const store = await openTestStore(location, 500);
  await append(store, STREAM_A, { events: ['before'] });
  const locker = new Database(location.path).exec('BEGIN IMMEDIATE');
  for (let write = 0; write < 300; write++) {
    await expect(store.postpone(1, 0)).rejects.toMatchObject({ code: 'SQLITE_BUSY' });
  }
  locker.close();
  await append(store, STREAM_A, { events: ['after'] });
  expect(await store.query(sql('SELECT * FROM pragma_busy_timeout'))).toEqual([{ timeout: 500 }]);
});

test.each(['removed', 'replaced'])('a commit to a file that has been %s fails', async (change) => {
  const location = newSqliteLocation();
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
  const location = newSqliteLocation();
  const store = await openTestStore(location);
  await append(store, STREAM_A, { events: ['before'] });
  rmSync(`${location.path}-wal`);
  await append(store, STREAM_A, { events: ['after'] });
  const copy = newSqliteLocation();
  for (const suffix of ['', '-wal']) copyFileSync(location.path + suffix, copy.path + suffix);
  expect(await (await openTestStore(copy)).events(STREAM_A, 0)).toMatchObject([{ data: 'before' }, { data: 'after' }]);
});

test('the path may be a symbolic link', async () => {
  const [real, link] = [newSqliteLocation(), newSqliteLocation()];
  symlinkSync(real.path, link.path);
  const warnings = [];
  const store = await openTestStore(link, 1000, warnings);
  await append(store, STREAM_A, { events: ['e'] });
  expect([await (await openTestStore(real)).lastPosition(), warnings]).toEqual([1, []]);
});

describe.runIf(process.platform === 'linux')('when the process loses its locks', () => {
  test('the store takes them anew, and says so', async () => {
    const [location, warnings] = [newSqliteLocation(), []];
    const store = await openTestStore(location, 1000, warnings);
    await append(store, STREAM_A, { events: ['before'] });
    readFileSync(location.path);
    for (const data of ['after', 'later']) await append(store, STREAM_A, { events: [data] });
    expect(warnings).toEqual([expect.stringContaining('Such a copy is no safe backup')]);
  });

  test('a write that was under way is not acknowledged', async () => {
    const location = newSqliteLocation();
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
    const location = newSqliteLocation();
    const store = await openTestStore(location);
    await append(store, STREAM_A, { events: ['before'] });
    const other = new Database(location.path);
    other.pragma('user_version');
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
  const location = newSqliteLocation();
  const store = await openTestStore(location);
  await store.lastPosition();
  const reader = new Database(location.path, { readonly: true });
  onTestFinished(() => reader.close());
  for (let query = 0; query < 24; query++) {
    await store.prepareForQuery();
    reader.exec('BEGIN; SELECT * FROM corecast_format');
    await append(store, STREAM_A, { events: ['x'.repeat(2 ** 20)] });
    reader.exec('COMMIT');
  }
  expect(statSync(`${location.path}-wal`).size).toBeLessThan(12 * 2 ** 20);
});

test('a SQLite with the WAL-reset bug is refused before it touches the file', () => {
  const { path } = newSqliteLocation();
  const openWith = (version) => () => {
    function Older(file) {
      return new Database(file).function('sqlite_version', () => version);
    }
    return new SqliteStore(Older, path, 1000, () => {});
  };
  for (const version of ['3.51.2', '3.9.9']) {
    expect(openWith(version)).toThrow(new RegExp(`has SQLite ${version}.*npm install better-sqlite3@\\^12.8.0`));
  }
  for (const version of ['3.51.3', '3.100.0']) expect(openWith(version)).not.toThrow();
  expect(existsSync(path)).toBe(false);
});
