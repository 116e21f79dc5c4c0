import { readFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { testDatabase } from '../../packages/persistence/test/database-conformance.js';
import { testFormat1 } from '../../packages/persistence/test/format-1/contents.js';
import { testStore } from '../../packages/persistence/test/store-conformance.js';
import {
  A,
  allEvents,
  append,
  B,
  commitOf,
  offsetCommitOf,
  open,
  sql,
} from '../../packages/persistence/test/store-fixture.js';
import { execute, holding, startPostgres } from './postgres.js';
import { testTimeouts } from './postgres-timeouts.js';

let server;
beforeAll(async () => {
  server = await startPostgres();
});
afterAll(() => server?.dispose());

const newPlace = async () => ({ kind: 'postgres', url: await server.createDatabase() });

async function contentOf(place) {
  const tables = "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY relname";
  return (await execute(place, `${tables}; SELECT xmin, * FROM corecast_format`)).map(({ rows }) => rows);
}

testStore(async () => open(await newPlace()));
testDatabase({ newPlace, execute, contentOf, openings: 5 });
testTimeouts(newPlace);
testFormat1(async () => `corecast.persistence { journal = postgres, postgres.url = "${(await newFormat1()).url}" }`);

async function newFormat1() {
  const place = await newPlace();
  const dump = new URL('../../packages/persistence/test/format-1/postgres.sql', import.meta.url);
  await execute(place, readFileSync(dump, 'utf8'));
  return place;
}

describe('a schema that is first on the search path', () => {
  async function openIn(place, schema, warnings) {
    await execute(place, `CREATE SCHEMA IF NOT EXISTS ${schema}`);
    const url = `${place.url}?options=${encodeURIComponent(`-c search_path=${schema},public`)}`;
    return open({ ...place, url }, undefined, warnings);
  }

  test.each([
    ['new ones', newPlace],
    ['those of format 1', newFormat1],
  ])("gets tables of its own beside another program's %s", async (_, newDatabase) => {
    const [place, warnings] = [await newDatabase(), []];
    const first = await open(place);
    await append(first, A, { events: ['first'] });
    await append(await openIn(place, '"Staging"', warnings), A, { events: ['second'] });
    expect(await allEvents(await openIn(place, '"Staging"', warnings))).toMatchObject([{ data: 'second' }]);
    expect(await allEvents(first)).toMatchObject([{ data: 'first' }]);
    expect(warnings).toEqual([expect.stringContaining('new, empty tables in the schema "Staging"')]);
  });

  test('goes on with the tables that an earlier release has used through that path', async () => {
    const [place, warnings] = [await newFormat1(), []];
    const last = (await execute(place, 'SELECT max(position)::int FROM corecast_events')).rows[0].max;
    expect(await (await openIn(place, 'app', warnings)).lastPosition()).toBe(last);
    expect(await (await open(place)).lastPosition()).toBe(last);
    expect(await (await openIn(place, 'app', warnings)).lastPosition()).toBe(last);
    expect(warnings).toEqual([1, 2].map(() => expect.stringContaining('those in "public" are used')));
    expect(await (await openIn(place, 'staging')).lastPosition()).toBe(0);
  });

  test("does not hide a user's tables if it is only named after that user", async () => {
    const place = await newPlace();
    await append(await open(place), A, { events: ['e'] });
    await execute(place, 'CREATE SCHEMA AUTHORIZATION corecast');
    expect(await allEvents(await open(place))).toHaveLength(1);
  });
});

test('a role that can only read opens a database of format 1', async () => {
  const place = await newFormat1();
  await execute(place, 'CREATE ROLE reader LOGIN; GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader');
  const store = await open({ ...place, url: place.url.replace('corecast@', 'reader@') });
  expect(await store.query(sql('SELECT version FROM corecast_format'))).toEqual([{ version: 1 }]);
});

test('slow queries and projections hold up no commit and no recovery', async () => {
  const place = await newPlace();
  const store = await open(place);
  await store.offsets('p', ['order']);
  const gate = await holding(place, 'SELECT pg_advisory_lock(1)');
  const wait = sql('SELECT pg_advisory_xact_lock_shared(1)');
  const slow = Array.from({ length: 20 }, () => [
    store.query(wait),
    store.commitOffsets(offsetCommitOf(0, 0, wait)),
  ]).flat();
  await append(store, A, { events: ['e'] });
  await gate.query('SELECT pg_advisory_unlock(1)');
  await Promise.all(slow);
  expect(await allEvents(store)).toHaveLength(1);
});

test('no event shows while one with a lower position has yet to be committed', async () => {
  const place = await newPlace();
  const [slow, quick, reader] = await Promise.all([open(place), open(place), open(place)]);
  await reader.lastPosition();
  const gate = await holding(
    place,
    `
    CREATE FUNCTION stall() RETURNS trigger AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END' LANGUAGE plpgsql;
    CREATE TRIGGER stall AFTER INSERT ON corecast_events FOR EACH ROW WHEN (NEW.id = 'a') EXECUTE FUNCTION stall();
    SELECT pg_advisory_lock(1)`,
  );
  const waiting = async () => (await gate.query('SELECT 1 FROM pg_locks WHERE NOT granted')).rowCount;

  const first = append(slow, A, { events: ['slow'] });
  while ((await waiting()) < 1);
  const second = append(quick, B, { events: ['quick'] });
  while ((await waiting()) < 2) expect(await reader.lastPosition()).toBe(0);
  await gate.query('SELECT pg_advisory_unlock(1)');
  await Promise.all([first, second]);
  expect((await allEvents(reader)).map(({ data }) => data)).toEqual(['slow', 'quick']);
});

test("commits wait for the disk, whatever the database's default", async () => {
  const place = await newPlace();
  await execute(place, `ALTER DATABASE ${new URL(place.url).pathname.slice(1)} SET synchronous_commit = off`);
  const store = await open(place);
  await store.lastPosition();
  await execute(place, "ALTER TABLE corecast_events ADD waited TEXT DEFAULT current_setting('synchronous_commit')");
  await append(store, A, { events: ['e'] });
  expect(await store.query(sql("SELECT waited, current_setting('fsync') AS fsync FROM corecast_events"))).toEqual([
    { waited: 'on', fsync: 'on' },
  ]);
});

test('a query leaves no setting behind on its connection', async () => {
  const store = await open(await newPlace());
  await store.query(sql("SELECT set_config('search_path', 'nowhere', false)"));
  expect(await store.commit([commitOf(A)])).toEqual([true]);
});

test('a database whose encoding cannot hold every character is refused', async () => {
  const place = await newPlace();
  await execute(place, "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
  const store = await open({ ...place, url: new URL('latin', place.url).href });
  const message = expect.stringContaining('has the encoding LATIN1, and needs UTF8');
  await expect(store.head(A)).rejects.toMatchObject({ code: 'STORE_UNREADABLE', message });
});

test.each(['secret', 'se@cret:secret', 'secret%2F%3F%23', 'secret %', 'secret%E0%A4', 'secret\'"\\😀'])(
  'the password %j is in no error',
  async (password) => {
    const { host } = new URL((await newPlace()).url);
    const urls = [
      `postgres://nobody:${password}@${host}/postgres`,
      `postgres://corecast:${password}@${host}/postgres`,
      `postgres://corecast@${host}/missing?password=${password}`,
    ];
    for (const url of urls) {
      const failing = open({ kind: 'postgres', url }).then((store) => store.query(sql('SELECT nothing')));
      const error = await failing.catch((error) => error);
      expect(error).toBeInstanceOf(Error);
      expect(inspect(error, { depth: null, showHidden: true })).not.toContain('cret');
    }
  },
);
