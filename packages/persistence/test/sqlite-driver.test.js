import { expect, test } from 'vitest';
import { checkSqliteVersion, loadSqliteDriver } from '../dist/store/load-sqlite-driver.js';
import { DRIVERS } from './fixtures/sqlite-drivers.js';

test('auto takes better-sqlite3 where that works, and otherwise node:sqlite', async () => {
  const expected = DRIVERS.includes('better-sqlite3') ? 'better-sqlite3' : 'node:sqlite';
  expect((await loadSqliteDriver('auto')).name).toBe(expected);
});

test('node:sqlite is used where Node has it, and otherwise the error says what to do', async () => {
  const outcome = await loadSqliteDriver('node').then(
    () => 'loaded',
    ({ code, message }) => `${code} ${message}`,
  );
  const expected = process.versions.sqlite ? /^loaded$/ : /^STORE_FAILED .*does not have it.*Node 22 or later$/;
  expect(outcome).toMatch(expected);
});

test('a SQLite with the WAL-reset bug is refused', () => {
  const checkOf = (version) => () =>
    checkSqliteVersion({ connect: () => ({ prepare: () => ({ all: () => [{ version }] }), close() {} }) });
  for (const version of ['3.51.2', '3.9.9']) expect(checkOf(version)).toThrow(`it has SQLite ${version}`);
  for (const version of ['3.51.3', '3.100.0']) expect(checkOf(version)).not.toThrow();
});
