/**
 * Chooses the SQLite driver.
 *
 * Each driver has its own copy of SQLite, and two copies that open one file in one process cancel each other's locks. A
 * program that has installed better-sqlite3 may open the file with it, so that driver comes first. The choice depends
 * only on what is installed, so all threads make the same one.
 */
import { messageOf, PersistenceError, type SqliteSettings } from '@corecast/core/internal';
import { loadBetterSqlite3 } from './better-sqlite3-driver.js';
import { loadNodeSqlite } from './node-sqlite-driver.js';
import type { SqliteDriver } from './sqlite-driver.js';
import { firstValue } from './sqlite-statements.js';

/** Earlier versions can corrupt a database when two connections write and checkpoint at once ("the WAL-reset bug"). */
const MIN_SQLITE = '3.51.3';

const DRIVERS = {
  'better-sqlite3': { load: loadBetterSqlite3, name: 'better-sqlite3', remedy: 'Run `npm install better-sqlite3@12`' },
  node: { load: loadNodeSqlite, name: 'node:sqlite', remedy: 'Use the latest release of Node 22 or later' },
};

type Choice = SqliteSettings['driver'];

const loaded = new Map<Choice, Promise<SqliteDriver>>();

export function loadSqliteDriver(choice: Choice): Promise<SqliteDriver> {
  if (!loaded.has(choice))
    loaded.set(choice, firstUsable(choice === 'auto' ? Object.values(DRIVERS) : [DRIVERS[choice]]));
  return loaded.get(choice)!;
}

async function firstUsable(candidates: readonly (typeof DRIVERS)[keyof typeof DRIVERS][]): Promise<SqliteDriver> {
  const problems: string[] = [];
  for (const { load, name, remedy } of candidates) {
    try {
      return checkSqliteVersion(await load());
    } catch (error) {
      problems.push(`${name} cannot be used: ${messageOf(error)}. ${remedy}`);
    }
  }
  throw new PersistenceError('STORE_FAILED', `SQLite needs a driver. ${problems.join('. Failing that, ')}`);
}

export function checkSqliteVersion(driver: SqliteDriver): SqliteDriver {
  const probe = driver.connect(':memory:', { timeoutMs: 0, mode: 'create' });
  const version = firstValue<string>(probe.prepare('SELECT sqlite_version()'))!;
  probe.close();
  if (version.localeCompare(MIN_SQLITE, 'en', { numeric: true }) >= 0) return driver;
  throw new Error(`it has SQLite ${version}, and versions before ${MIN_SQLITE} can corrupt a database`);
}
