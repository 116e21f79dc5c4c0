import { chmodSync, copyFileSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { caughtUp } from 'corecast/persistence';
import { expect, test } from 'vitest';
import { connectAndRun } from '../../packages/persistence/test/fixtures/sqlite-drivers.js';
import { newSqliteLocation, textInFiles } from '../../packages/persistence/test/fixtures/store-helpers.js';
import { newFormat1Location } from '../../packages/persistence/test/format-1/sqlite-copy.js';
import { Copies } from './fixtures/actors.js';
import { corecast, startOn, testOperations } from './fixtures/operations.js';

const newPath = () => newSqliteLocation().path;

testOperations(newPath);

test("erased data is in no file when the erase resolves, nor a projection's copy once that has caught up", async () => {
  const path = newPath();
  const { system, tally } = await startOn(path);
  for (const withProjection of [false, true]) {
    if (withProjection) system.spawn(Copies);
    const caughtUpIfRunning = () => withProjection && caughtUp(system, Copies);
    await tally('a').add('SECRET', 'SECRET'.repeat(3000), 'SECRET');
    await tally('a').addIn(60_000, 'SECRET');
    await caughtUpIfRunning();
    expect(textInFiles(path).includes('SECRET')).toBe(true);
    await tally('a').forget();
    await caughtUpIfRunning();
    expect(textInFiles(path).includes('SECRET')).toBe(false);
  }
});

test('a backup that is taken during writes has all that was acknowledged before, and replaces no file', async () => {
  const [path, backup] = [newPath(), newPath()];
  const { tally } = await startOn(path);
  chmodSync(path, 0o600);
  await tally('a').add('before');
  let result;
  void corecast('backup', backup, '--db', path).then((outcome) => {
    result = outcome;
  });
  for (let n = 0; result === undefined; n++) await tally(`load ${n % 50}`).add(n);
  expect([result.status, readdirSync(dirname(backup))]).toEqual([0, ['test.db']]);
  expect(statSync(backup).mode).toBe(statSync(path).mode);
  expect(await corecast('backup', path, '--db', backup)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('exists'),
  });
  expect(await (await startOn(backup)).tally('a').add('after')).toEqual(['before', 'after']);
});

test('vacuum removes what was deleted, from the store that a config names', async () => {
  const location = newFormat1Location();
  connectAndRun(
    location,
    "PRAGMA secure_delete = OFF; CREATE TABLE t AS SELECT 'SEC' || 'RET' AS a; DROP TABLE t",
  ).close();
  const config = `${location.path}.conf`;
  writeFileSync(config, `corecast.persistence.sqlite.path = ${JSON.stringify(location.path)}`);
  expect(textInFiles(location.path).includes('SECRET')).toBe(true);
  expect(await corecast('vacuum', '--config', config)).toMatchObject({ status: 0 });
  expect(textInFiles(location.path).includes('SECRET')).toBe(false);
});

test('only migrate upgrades a store', async () => {
  const db = ['--db', newFormat1Location().path];
  const { number } = JSON.parse((await corecast('messages', ...db)).lines[0]);
  const drop = () => corecast('drop', `${number}`, ...db);
  expect(await drop()).toMatchObject({ status: 1, stderr: expect.stringContaining('Run `corecast migrate`') });
  expect((await corecast('migrate', ...db)).lines).toEqual([expect.stringContaining('has format 2')]);
  expect(await drop()).toMatchObject({ status: 0 });
});

test('a backup of format 1 has what a crash left in the log, and reading it changes no byte', async () => {
  const [live, crashed, backup] = [newFormat1Location(), newPath(), newPath()];
  const writer = connectAndRun(
    live,
    "PRAGMA journal_mode = WAL; INSERT INTO corecast_streams VALUES ('in the log', 'a', NULL, 1, 0)",
  );
  for (const suffix of ['', '-wal']) copyFileSync(live.path + suffix, crashed + suffix);
  writer.close();
  expect(await corecast('backup', backup, '--db', crashed)).toMatchObject({ status: 0 });
  const bytes = readFileSync(backup);
  expect((await corecast('types', '--db', backup)).lines).toContain('in the log');
  expect(readFileSync(backup).equals(bytes)).toBe(true);
  for (const path of [crashed, backup]) {
    const database = connectAndRun({ ...live, path }, '');
    expect(database.prepare('SELECT version FROM corecast_format').all({})).toEqual([{ version: 1 }]);
    database.close();
  }
});

test('a mistake gets one line, and makes no database', async () => {
  const [missing, empty, format1] = [newPath(), newPath(), newFormat1Location().path];
  for (const path of [empty, `${empty}.old-wal`]) writeFileSync(path, '');
  const mistakes = [
    [['types', '--db', missing], 1, 'there is no database at'],
    [['migrate', '--db', empty], 1, 'has no tables of corecast'],
    [['backup', missing, '--db', empty], 1, 'has no tables of corecast'],
    [['backup', `${missing}/copy`, '--db', format1], 1, 'there is no directory'],
    [['backup', `${format1}-wal`, '--db', format1], 1, 'exists'],
    [['backup', `${empty}.old`, '--db', format1], 1, 'is left from another database'],
    [['events', 'diary', 'nobody', '--db', format1], 1, 'has no events'],
    [['events', 'profile', 'values', '--db', format1], 1, 'corecast state'],
    ...[['ids'], ['messages'], ['events', 'a'], ['state', 'a']].map(([name, ...id]) => [
      [name, 'Diary', ...id, '--db', format1],
      1,
      'no type "Diary" is stored. The stored types are: diary, profile',
    ]),
    [['drop', '1', 'x', '--db', format1], 2, 'drop expects a whole number'],
    [['events', 'diary'], 2, 'expected: corecast events TYPE ID'],
    [['drop', '1', '--parked'], 2, 'drop has no option --parked'],
  ];
  for (const [args, status, text] of mistakes) {
    expect(await corecast(...args)).toEqual({
      status,
      lines: [],
      stderr: expect.stringMatching(`^corecast: .*${text}`),
    });
  }
  expect([readdirSync(dirname(missing)), statSync(empty).size]).toEqual([[], 0]);
});
