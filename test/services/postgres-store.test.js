import { readFileSync } from 'node:fs';
import { inspect } from 'node:util';
import pg from 'pg';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { testDatabase } from '../../packages/persistence/test/database-conformance.js';
import { testFormat1 } from '../../packages/persistence/test/format-1/contents.js';
import { testStore } from '../../packages/persistence/test/store-conformance.js';
import { A, allEvents, append, B, commitOf, open, sql } from '../../packages/persistence/test/store-fixture.js';
import { startPostgres } from './postgres.js';

let server;
beforeAll(async () => {
  server = await startPostgres();
});
afterAll(() => server?.dispose());

const newPlace = async () => ({ kind: 'postgres', url: await server.createDatabase() });

async function execute({ url }, text) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return await client.query(text);
  } finally {
    await client.end();
  }
}

async function contentOf(place) {
  const tables = "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY relname";
  return (await execute(place, `${tables}; SELECT xmin, * FROM corecast_format`)).map(({ rows }) => rows);
}

testStore(async () => open(await newPlace()));
testDatabase({ newPlace, execute, contentOf, openings: 5 });
testFormat1(async () => {
  const place = await newPlace();
  const dump = new URL('../../packages/persistence/test/format-1/postgres.sql', import.meta.url);
  await execute(place, readFileSync(dump, 'utf8'));
  return `corecast.persistence { journal = postgres, postgres.url = "${place.url}" }`;
});

test('no event shows while one with a lower position has yet to be committed', async () => {
  const place = await newPlace();
  const [slow, quick, reader] = await Promise.all([open(place), open(place), open(place)]);
  await reader.lastPosition();
  const gate = new pg.Client(place.url);
  await gate.connect();
  onTestFinished(() => gate.end());
  await gate.query(`
    CREATE FUNCTION stall() RETURNS trigger AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END' LANGUAGE plpgsql;
    CREATE TRIGGER stall AFTER INSERT ON corecast_events FOR EACH ROW WHEN (NEW.id = 'a') EXECUTE FUNCTION stall();
    SELECT pg_advisory_lock(1)`);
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
