import { readFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { testDatabase } from '../../../packages/persistence/test/fixtures/database-conformance.js';
import { testStore } from '../../../packages/persistence/test/fixtures/store-conformance.js';
import {
  allEvents,
  append,
  commitOf,
  offsetCommitOf,
  openTestStore,
  STREAM_A,
  STREAM_B,
  sql,
} from '../../../packages/persistence/test/fixtures/store-helpers.js';
import { testFormat1 } from '../../../packages/persistence/test/format-1/contents.js';
import { execute, holdLocks, startPostgres } from '../postgres.js';
import { testTimeouts } from './fixtures/postgres-timeouts.js';

let server;
beforeAll(async () => {
  server = await startPostgres();
});
afterAll(() => server?.dispose());

const newLocation = async () => ({ kind: 'postgres', url: await server.createDatabase() });

async function contentOf(location) {
  const tables = "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY relname";
  return (await execute(location, `${tables}; SELECT xmin, * FROM corecast_format`)).map(({ rows }) => rows);
}

testStore(async () => openTestStore(await newLocation()));
testDatabase({ newLocation, execute, contentOf, openings: 5, newFormat1 });
testTimeouts(newLocation);
testFormat1(async () => `corecast.persistence { journal = postgres, postgres.url = "${(await newFormat1()).url}" }`);

async function newFormat1() {
  const location = await newLocation();
  const dump = new URL('../../../packages/persistence/test/format-1/postgres.sql', import.meta.url);
  await execute(location, readFileSync(dump, 'utf8'));
  return location;
}

describe('a schema that is first on the search path', () => {
  async function openIn(location, schema, warnings) {
    await execute(location, `CREATE SCHEMA IF NOT EXISTS ${schema}`);
    const url = `${location.url}?options=${encodeURIComponent(`-c search_path=${schema},public`)}`;
    return openTestStore({ ...location, url }, undefined, warnings);
  }

  test.each([
    ['new ones', newLocation],
    ['those of format 1', newFormat1],
  ])("gets tables of its own beside another program's %s", async (_, newDatabase) => {
    const [location, warnings] = [await newDatabase(), []];
    const first = await openTestStore(location);
    await append(first, STREAM_A, { events: ['first'] });
    await append(await openIn(location, '"Staging"', warnings), STREAM_A, { events: ['second'] });
    expect(await allEvents(await openIn(location, '"Staging"', warnings))).toMatchObject([{ data: 'second' }]);
    expect(await allEvents(first)).toMatchObject([{ data: 'first' }]);
    expect(warnings).toEqual([expect.stringContaining('new, empty tables in the schema "Staging"')]);
  });

  test('goes on with the tables that an earlier release has used through that path', async () => {
    const [location, warnings] = [await newFormat1(), []];
    const last = (await execute(location, 'SELECT max(position)::int FROM corecast_events')).rows[0].max;
    expect(await (await openIn(location, 'app', warnings)).lastPosition()).toBe(last);
    expect(await (await openTestStore(location)).lastPosition()).toBe(last);
    expect(await (await openIn(location, 'app', warnings)).lastPosition()).toBe(last);
    expect(warnings).toEqual([1, 2].map(() => expect.stringContaining('those in "public" are used')));
    expect(await (await openIn(location, 'staging')).lastPosition()).toBe(0);
  });

  test("does not hide a user's tables if it is only named after that user", async () => {
    const location = await newLocation();
    await append(await openTestStore(location), STREAM_A, { events: ['e'] });
    await execute(location, 'CREATE SCHEMA AUTHORIZATION corecast');
    expect(await allEvents(await openTestStore(location))).toHaveLength(1);
  });
});

test('a role that can only read opens a database of format 1', async () => {
  const location = await newFormat1();
  await execute(location, 'CREATE ROLE reader LOGIN; GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader');
  const store = await openTestStore({ ...location, url: location.url.replace('corecast@', 'reader@') });
  expect(await store.query(sql('SELECT version FROM corecast_format'))).toEqual([{ version: 1 }]);
  expect(await store.head({ type: 'diary', id: 'trimmed' })).toMatchObject({ sequence: 6 });
  await expect(store.offsets('p', ['order'])).rejects.toThrow("Run `corecast migrate` as the tables' owner");
});

test('slow queries and projections hold up no commit and no recovery', async () => {
  const location = await newLocation();
  const store = await openTestStore(location);
  await store.offsets('p', ['order']);
  const gate = await holdLocks(location, 'SELECT pg_advisory_lock(1)');
  const wait = sql('SELECT pg_advisory_xact_lock_shared(1)');
  const slow = Array.from({ length: 20 }, () => [
    store.query(wait),
    store.commitOffsets(offsetCommitOf(0, 0, wait)),
  ]).flat();
  await append(store, STREAM_A, { events: ['e'] });
  await gate.query('SELECT pg_advisory_unlock(1)');
  await Promise.all(slow);
  expect(await allEvents(store)).toHaveLength(1);
});

test('no event shows while one with a lower position has yet to be committed', async () => {
  const location = await newLocation();
  const [slow, quick, reader] = await Promise.all([
    openTestStore(location),
    openTestStore(location),
    openTestStore(location),
  ]);
  await reader.lastPosition();
  const gate = await holdLocks(
    location,
    `
    CREATE FUNCTION stall() RETURNS trigger AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END' LANGUAGE plpgsql;
    CREATE TRIGGER stall AFTER INSERT ON corecast_events FOR EACH ROW WHEN (NEW.id = 'a') EXECUTE FUNCTION stall();
    SELECT pg_advisory_lock(1)`,
  );
  const waiting = async () => (await gate.query('SELECT 1 FROM pg_locks WHERE NOT granted')).rowCount;

  const first = append(slow, STREAM_A, { events: ['slow'] });
  while ((await waiting()) < 1);
  const second = append(quick, STREAM_B, { events: ['quick'] });
  while ((await waiting()) < 2) expect(await reader.lastPosition()).toBe(0);
  await gate.query('SELECT pg_advisory_unlock(1)');
  await Promise.all([first, second]);
  expect((await allEvents(reader)).map(({ data }) => data)).toEqual(['slow', 'quick']);
});

test("commits wait for the disk, whatever the database's default", async () => {
  const location = await newLocation();
  await execute(location, `ALTER DATABASE ${new URL(location.url).pathname.slice(1)} SET synchronous_commit = off`);
  const store = await openTestStore(location);
  await store.lastPosition();
  await execute(location, "ALTER TABLE corecast_events ADD waited TEXT DEFAULT current_setting('synchronous_commit')");
  await append(store, STREAM_A, { events: ['e'] });
  expect(await store.query(sql("SELECT waited, current_setting('fsync') AS fsync FROM corecast_events"))).toEqual([
    { waited: 'on', fsync: 'on' },
  ]);
});

test('a query leaves no setting behind on its connection', async () => {
  const store = await openTestStore(await newLocation());
  await store.query(sql("SELECT set_config('search_path', 'nowhere', false)"));
  expect(await store.commit([commitOf(STREAM_A)])).toEqual([true]);
});

test('a database whose encoding cannot hold every character is refused', async () => {
  const location = await newLocation();
  await execute(location, "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
  const store = await openTestStore({ ...location, url: new URL('latin', location.url).href });
  const message = expect.stringContaining('has the encoding LATIN1, and needs UTF8');
  await expect(store.head(STREAM_A)).rejects.toMatchObject({ code: 'STORE_UNREADABLE', message });
});

test.each(['secret', 'se@cret:secret', 'secret%2F%3F%23', 'secret %', 'secret%E0%A4', 'secret\'"\\😀'])(
  'the password %j is in no error',
  async (password) => {
    const { host } = new URL((await newLocation()).url);
    const urls = [
      `postgres://nobody:${password}@${host}/postgres`,
      `postgres://corecast:${password}@${host}/postgres`,
      `postgres://corecast@${host}/missing?password=${password}`,
    ];
    for (const url of urls) {
      const failing = openTestStore({ kind: 'postgres', url }).then((store) => store.query(sql('SELECT nothing')));
      const error = await failing.catch((error) => error);
      expect(error).toBeInstanceOf(Error);
      expect(inspect(error, { depth: null, showHidden: true })).not.toContain('cret');
    }
  },
);
