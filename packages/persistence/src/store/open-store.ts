import { PersistenceError, type PersistenceSettings } from '@corecast/core/seams';
import { checkForeign } from './foreign-sql.js';
import { PostgresStore } from './postgres-store.js';
import { runQuery, sqliteLabel } from './sqlite-statements.js';
import { SqliteStore } from './sqlite-store.js';
import type { Statement, Store, Warn } from './store.js';

/** Twice this still fits the 32 bits that drivers and timers take. */
const MAX_TIMEOUT_MS = 2 ** 30 - 1;

/** Loads the driver. The store connects at its first use. */
export async function openStore(
  { store, timeoutMs }: Pick<PersistenceSettings, 'store' | 'timeoutMs'>,
  warn: Warn,
): Promise<Store> {
  const timeout = wholeMs(timeoutMs);
  if (store.kind === 'postgres') return new PostgresStore(await driver(import('pg'), 'pg'), store.url, timeout, warn);
  return new SqliteStore(await sqliteDriver(), store.path, timeout, warn);
}

/** The connection lasts only for the query, since the journal cannot renew lost locks while another one is open. */
export async function querySqliteFile(path: string, timeoutMs: number, statement: Statement): Promise<unknown[]> {
  checkForeign(sqliteLabel(path), statement.sql);
  const Database = await sqliteDriver();
  const database = new Database(path, { readonly: true, timeout: wholeMs(timeoutMs) });
  try {
    return runQuery(database, statement);
  } finally {
    database.close();
  }
}

/** To PostgreSQL, 0 would mean no limit. */
function wholeMs(timeoutMs: number): number {
  return Math.min(Math.max(1, Math.ceil(timeoutMs)), MAX_TIMEOUT_MS);
}

function sqliteDriver() {
  return driver(import('better-sqlite3'), 'better-sqlite3@12');
}

async function driver<T>(loading: Promise<{ default: T }>, toInstall: string): Promise<T> {
  try {
    return (await loading).default;
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== 'ERR_MODULE_NOT_FOUND') throw cause;
    throw new PersistenceError('STORE_FAILED', `The store's driver is missing. Run \`npm install ${toInstall}\``, {
      cause,
    });
  }
}
