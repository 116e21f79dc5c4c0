/** On real threads, with SQLite. */
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import BetterSqlite3 from 'better-sqlite3';
import { caughtUp, openJournal, query } from 'corecast/persistence';
import { TestKit } from 'corecast/testkit';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DRIVERS } from '../../packages/persistence/test/fixtures/sqlite-drivers.js';
import { ownSystem } from '../fixtures/system.js';
import { Sums, Tally, ThreadKiller } from './fixtures/actors.js';
import { range } from './fixtures/harness.js';

function newDatabase() {
  const directory = mkdtempSync(join(tmpdir(), 'corecast-persistence-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return join(directory, 'test.db');
}

const startOn = (path) =>
  ownSystem(`corecast.persistence { sqlite.path = ${JSON.stringify(path)}, retry-backoff.min = 5ms }`);
const totals = (system) => query(system, 'SELECT id, total FROM sums WHERE total > $1 ORDER BY id', 0);

test('state, deliveries and reminders survive the system', async () => {
  const path = newDatabase();
  const first = await startOn(path);
  await openJournal(first.system, { types: [Tally] });
  await first.system.entity(Tally, 'a').ask.add(1, 2, 3, 4);
  first.system.entity(Tally, 'a').tell.pass('b', range(20));
  first.system.entity(Tally, 'c').tell.addIn(1, 7);
  await first.system.terminate();

  const { system, logs } = await startOn(path);
  await openJournal(system, { types: [Tally] });
  const states = Object.entries({ a: 4, b: 20, c: 1 }).map(([id, n]) => system.entity(Tally, id).ask.whenItHas(n));
  expect(await Promise.all(states)).toEqual([[1, 2, 3, 4], range(20), [7]]);
  await system.terminate();
  expect([...first.logs.items, ...logs.items].filter(({ level }) => ['warn', 'error'].includes(level))).toEqual([]);
});

test('a reminder or a delivery is refused, with its events, until its class is named', async () => {
  const { system } = await startOn(newDatabase());
  const tally = system.entity(Tally, 'a').ask;
  const message = expect.stringContaining('await openJournal(system, { types: [Tally] })');
  for (const call of [() => tally.addIn(1, 1), () => tally.pass('b', [1]), () => tally.move('b', 1)]) {
    await expect(call()).rejects.toMatchObject({ code: 'CLASS_NOT_NAMED', message });
  }
  expect(await query(system, 'SELECT * FROM corecast_streams')).toEqual([]);
  await openJournal(system, { types: [Tally] });
  const killer = system.spawn(ThreadKiller, { dispatcher: 'corecast.actor.journal-dispatcher' });
  await expect(killer.ask.exit()).rejects.toMatchObject({ code: 'THREAD_LOST' });
  await openJournal(system);
  await tally.move('b', 2);
  expect(await system.entity(Tally, 'b').ask.whenItHas(1)).toEqual([2]);
});

test('a kit on a configured file needs no class named, and runs queries', async () => {
  const config = { corecast: { persistence: { sqlite: { path: newDatabase() } } } };
  const kit = await TestKit.start({ config, store: 'configured' });
  onTestFinished(() => kit[Symbol.asyncDispose]());
  await kit.system.entity(Tally, 'a').ask.addIn(1000, 1);
  expect(await query(kit.system, 'SELECT method FROM corecast_messages')).toEqual([{ method: 'add' }]);
});

test('a burst of queries has the journal check its log once', async () => {
  const config = { corecast: { persistence: { sqlite: { path: newDatabase() } } } };
  const kit = await TestKit.start({ config, store: 'configured' });
  onTestFinished(() => kit[Symbol.asyncDispose]());
  await openJournal(kit.system);
  const Database = DRIVERS[0] === 'node' ? process.getBuiltinModule('node:sqlite').DatabaseSync : BetterSqlite3;
  const prepare = vi.spyOn(Database.prototype, 'prepare');
  onTestFinished(() => prepare.mockRestore());
  const checks = () => prepare.mock.calls.filter(([sql]) => sql.includes('pragma_database_list')).length;
  for (const bursts of [1, 2]) {
    await Promise.all(range(10).map(() => query(kit.system, 'SELECT 1')));
    expect(checks()).toBe(bursts);
    await kit.advance(100);
  }
});

test('a slow query holds up no commit', async () => {
  const { system } = await startOn(newDatabase());
  const tally = system.entity(Tally, 'a').ask;
  await Promise.all([query(system, 'SELECT 1'), tally.add(0)]);
  const counting =
    'WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 1e7) SELECT max(n) FROM c';
  const slow = query(system, counting).then(() => 'the query');
  const commits = tally
    .add(1)
    .then(() => tally.add(2))
    .then(() => 'the commits');
  expect(await Promise.race([slow, commits])).toBe('the commits');
  await slow;
});

test("each event takes effect once in a projection's table, through a throw, a lost journal and a restart", async () => {
  const path = newDatabase();
  const first = await startOn(path);
  first.system.spawn(Sums);
  await Promise.all(['a', 'b'].map((id) => first.system.entity(Tally, id).ask.add(...range(20))));
  const killer = first.system.spawn(ThreadKiller, { dispatcher: 'corecast.actor.journal-dispatcher' });
  await expect(killer.ask.exit()).rejects.toMatchObject({ code: 'THREAD_LOST' });
  await openJournal(first.system);
  await first.system.entity(Tally, 'a').ask.add(10);
  await first.system.terminate();

  const { system } = await startOn(path);
  system.spawn(Sums);
  await system.entity(Tally, 'b').ask.add(20);
  await caughtUp(system, Sums);
  expect(await totals(system)).toEqual([
    { id: 'a', total: 200 },
    { id: 'b', total: 210 },
  ]);
  await expect(query(system, 'DELETE FROM sums')).rejects.toMatchObject({ code: 'STORE_BAD_SQL' });
});

test('a statement that is refused holds a projection up at its event, which the log names', async () => {
  const { system, logs } = await startOn(newDatabase());
  await system.entity(Tally, 'a').ask.add(1, 2, -1, 4);
  system.spawn(Sums);
  const { message } = await logs.find((log) => log.message.includes('held up'));
  expect(message).toMatch(/held up at event 3 of tally "a".*CHECK constraint/);
  expect(await totals(system)).toEqual([{ id: 'a', total: 3 }]);
});

test('a program exits by itself after terminate, with its last write stored', async () => {
  const args = [fileURLToPath(new URL('fixtures/terminating-program.js', import.meta.url)), newDatabase()];
  const run = () => promisify(execFile)(process.execPath, args, { timeout: 25_000 });
  expect([await run(), await run()]).toEqual([
    { stdout: '[1]\n', stderr: '' },
    { stdout: '[1,2,1]\n', stderr: '' },
  ]);
});
