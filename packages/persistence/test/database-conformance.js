/** What the stores on real databases do besides: they run a program's SQL, and share the database with others. */
import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { expect, onTestFinished, test } from 'vitest';
import { A, allEvents, append, B, commitOf, offsetCommitOf, open, sql } from './store-fixture.js';

const WRITERS = ['w1', 'w2', 'w3'];
const BAD_SQL = { code: 'STORE_BAD_SQL' };

/** Gives how many of each writer's commits to the common stream it was told were stored. */
function runWriters(places, commits) {
  const counters = (length) => new Int32Array(new SharedArrayBuffer(4 * length));
  const shared = { places, commits, writers: WRITERS.length, arrivals: counters(places.length) };
  return Promise.all(
    WRITERS.map(async (own) => {
      const workerData = { ...shared, own, wins: counters(1) };
      const worker = new Worker(new URL('store-writer.js', import.meta.url), { workerData });
      onTestFinished(() => worker.terminate());
      await once(worker, 'exit');
      return workerData.wins[0];
    }),
  );
}

/**
 * @param newPlace gives the settings for an empty database
 * @param execute runs SQL there, past any store
 * @param contentOf gives all that is there, to compare
 * @param openings how often to race for the first opening
 */
export function testDatabase({ newPlace, execute, contentOf, openings }) {
  async function withTable() {
    const store = await open(await newPlace());
    await store.offsets('p', ['order']);
    await store.commitOffsets(offsetCommitOf(0, 0, 'CREATE TABLE seen (n BIGINT PRIMARY KEY, note TEXT)'));
    const state = async () => [await store.offsets('p', ['order']), await store.query(sql('SELECT n FROM seen'))];
    return { store, state };
  }

  test('a reader skips no event of several writers, and a stream that they fight over loses none', async () => {
    const place = await newPlace();
    const store = await open(place);
    const seen = [];
    let done = false;
    const writing = runWriters([place], 60).finally(() => {
      done = true;
    });
    const read = async () => {
      for (let [position, last] = [0, false]; !last; await setImmediate()) {
        last = done;
        const through = await store.lastPosition();
        seen.push(...(await store.eventsBetween(['order'], position, through)));
        position = through;
      }
    };
    const [wins] = await Promise.all([writing, read()]);
    expect(seen).toEqual(await allEvents(store));
    const count = (id, data) => seen.filter((event) => event.id === id && event.data === data).length;
    expect(WRITERS.map((own) => count(own, own))).toEqual([60, 60, 60]);
    expect(WRITERS.map((own) => count('common', own))).toEqual(wins);
    const common = seen.filter(({ id }) => id === 'common').map(({ sequence }) => sequence);
    expect(common).toEqual(common.map((_, index) => index + 1));
  });

  test("another writer's changes are reported once, also between a store's own", async () => {
    const place = await newPlace();
    const [store, other] = [await open(place), await open(place)];
    await append(store, A, { events: ['own'] });
    expect(await store.externalChanges()).not.toContain('events');
    await append(other, B, { events: ['foreign'] });
    await append(store, A, { events: ['own'] });
    expect(await store.externalChanges()).toContain('events');
    await append(store, A, { events: ['own'] });
    expect(await store.externalChanges()).not.toContain('events');
    await append(other, B, { snapshot: 'foreign' });
    expect(await store.externalChanges()).toContain('state');
  });

  test('several can open a new database at once', async () => {
    const places = [];
    while (places.length < openings) places.push(await newPlace());
    await runWriters(places, 1);
    for (const place of places) {
      const store = await open(place);
      expect(await store.query(sql('SELECT version FROM corecast_format'))).toEqual([{ version: 1 }]);
      expect((await allEvents(store)).map(({ id }) => id)).toEqual(expect.arrayContaining(WRITERS));
    }
  });

  test('of several that run one projection, each can set it up, and one moves its offset', async () => {
    const place = await newPlace();
    const stores = await Promise.all(WRITERS.map(() => open(place)));
    const all = (call) => Promise.all(stores.map(call));
    await all((store) => store.offsets('p', ['order']));
    const setUp = { name: 'p', offsets: [], statements: [sql('CREATE TABLE IF NOT EXISTS seen (n BIGINT UNIQUE)')] };
    await all((store) => store.commitOffsets(setUp));
    const outcomes = await all((store, n) =>
      store.commitOffsets(offsetCommitOf(0, 1, sql('INSERT INTO seen VALUES ($1)', n))),
    );
    expect(await stores[0].query(sql('SELECT n FROM seen'))).toEqual([{ n: outcomes.indexOf(true) }]);
  });

  test('a newer format is refused and left as it is, whatever its tables', async () => {
    const place = await newPlace();
    await execute(place, 'CREATE TABLE corecast_format (version BIGINT); INSERT INTO corecast_format VALUES (2)');
    const before = await contentOf(place);
    const store = await open(place);
    const message = expect.stringMatching(/database .+ has format 2, .+ reads up to format 1\. Upgrade corecast$/);
    for (const use of [() => store.head(A), () => store.commit([commitOf(A)]), () => store.offsets('p', ['order'])]) {
      await expect(use()).rejects.toMatchObject({ code: 'STORE_UNREADABLE', message });
    }
    expect(await contentOf(place)).toEqual(before);
  });

  test('a store writes nothing once its database has been upgraded, and goes on if that is undone', async () => {
    const place = await newPlace();
    const store = await open(place);
    const writes = [
      () => store.commit([commitOf(B, { events: ['e'] })]),
      () => store.commitOffsets(offsetCommitOf(0, 1)),
    ];
    for (const write of writes) {
      expect(await store.offsets('p', ['order'])).toEqual([0]);
      await execute(place, 'UPDATE corecast_format SET version = 2');
      await expect(write()).rejects.toMatchObject({ code: 'STORE_UNREADABLE' });
      await execute(place, 'UPDATE corecast_format SET version = 1');
    }
    expect([await store.lastPosition(), await store.offsets('p', ['order'])]).toEqual([0, [0]]);
  });

  test('a database that has lost its version is refused', async () => {
    const place = await newPlace();
    await execute(place, 'CREATE TABLE corecast_format (version BIGINT)');
    await expect((await open(place)).head(A)).rejects.toThrow('has no valid version');
  });

  test('a group that fails halfway stores nothing', async () => {
    const store = await open(await newPlace());
    await append(store, B, { events: ['first'] });
    const clash = commitOf(B, { revision: 1, sequence: 0, events: ['first again'] });
    await expect(store.commit([commitOf(A, { events: ['e'] }), clash])).rejects.toThrow(/unique/i);
    expect([(await store.head(A)).revision, (await store.head(B)).revision]).toEqual([0, 1]);
    expect(await allEvents(store)).toHaveLength(1);
  });

  test("a program's statements take parameters, and large integers stay exact", async () => {
    const { store } = await withTable();
    const insert = (...params) => sql('/* a */ -- b\r\n insert INTO seen (note, n) VALUES ($2, $1)', ...params);
    await store.commitOffsets(offsetCommitOf(0, 1, insert(1, 7), insert(2n ** 62n, "it's 😀"), insert(3, null)));
    expect(await store.query(sql('SELECT n, note FROM seen WHERE n >= $1 ORDER BY n', 1))).toEqual([
      { n: 1, note: '7' },
      { n: 3, note: null },
      { n: 2n ** 62n, note: "it's 😀" },
    ]);
  });

  test('no statement can part the offset from the statements that go with it', async () => {
    const { store, state } = await withTable();
    const breakers = [
      ...['COMMIT', 'end', ' \n;COMMIT;', '/* SELECT */ COMMIT', '-- SELECT\nCOMMIT', 'COMMIT AND CHAIN', 'ROLLBACK'],
      ...['ABORT', 'BEGIN', 'SAVEPOINT s', "PREPARE TRANSACTION 't'", 'SELECT 1; COMMIT', 'SELECT 1\0; COMMIT', ''],
      ...['/* /* */ SELECT */ COMMIT', '/* /* */ COMMIT -- */ SELECT 1', '-- a\rCOMMIT --\nSELECT 1'],
      ...['DO $$ BEGIN COMMIT; END $$', 'INSERT OR ROLLBACK INTO seen (n) VALUES (1)', 'SET search_path = nowhere'],
      ...['INSERT INTO seen (n) VALUES (1)', 'INSERT INTO missing VALUES (1)', 'INSERT INTO seen (n) VALUES ($1)'],
    ];
    for (const breaker of breakers) {
      const commitOffsets = offsetCommitOf(
        0,
        1,
        'INSERT INTO seen (n) VALUES (1)',
        breaker,
        'INSERT INTO seen (n) VALUES (2)',
      );
      await expect(store.commitOffsets(commitOffsets), breaker).rejects.toMatchObject(BAD_SQL);
      expect(await state(), breaker).toEqual([[0], []]);
    }
  });

  test('a query cannot write', async () => {
    const { store, state } = await withTable();
    const insert = 'INSERT INTO seen (n) VALUES (1)';
    for (const text of [
      insert,
      `${insert} RETURNING n`,
      `SELECT 1; ${insert}`,
      `COMMIT; ${insert}`,
      'DROP TABLE seen',
    ]) {
      await expect(store.query(sql(text)), text).rejects.toMatchObject(BAD_SQL);
    }
    expect(await state()).toEqual([[0], []]);
  });

  test('a closed store stays closed, and the next finds what it stored', async () => {
    const place = await newPlace();
    const store = await open(place, 1e12);
    await append(store, A, { events: ['e'] });
    await store.close();
    await expect(store.head(A)).rejects.toThrow();
    expect(await allEvents(await open(place))).toMatchObject([{ ...A, data: 'e' }]);
  });
}
