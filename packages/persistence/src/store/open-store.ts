import { PersistenceError, type PersistenceSettings } from '@corecast/core/internal';
import { PostgresStore } from './postgres-store.js';
import { runQuery, sqliteLabel } from './sqlite-statements.js';
import { SqliteStore } from './sqlite-store.js';
import type { Statement, Store, Warn } from './store.js';
import { checkUserSql } from './user-sql.js';

/** Twice this value still fits in the 32 bits that drivers and timers accept. */
const MAX_TIMEOUT_MS = 2 ** 30 - 1;

/** Loads the driver. The store connects at its first use. */
export async function openStore(
  { store, timeoutMs }: Pick<PersistenceSettings, 'store' | 'timeoutMs'>,
  warn: Warn,
): Promise<Store> {
  const timeout = clampTimeout(timeoutMs);
  if (store.kind === 'postgres')
    return new PostgresStore(await loadDriver(import('pg'), 'pg'), store.url, timeout, warn);
  return new SqliteStore(await loadSqliteDriver(), store.path, timeout, warn);
}

/**
 * Opens a connection for this one query, since the journal cannot regain lost locks while another connection is open.
 */
export async function querySqliteFile(path: string, timeoutMs: number, statement: Statement): Promise<unknown[]> {
  checkUserSql(sqliteLabel(path), statement.sql);
  const Database = await loadSqliteDriver();
  const database = new Database(path, { readonly: true, timeout: clampTimeout(timeoutMs) });
  try {
    return runQuery(database, statement);
  } finally {
    database.close();
  }
}

/** The minimum is 1 ms, because PostgreSQL reads 0 as no limit. */
function clampTimeout(timeoutMs: number): number {
  return Math.min(Math.max(1, Math.ceil(timeoutMs)), MAX_TIMEOUT_MS);
}

function loadSqliteDriver() {
  return loadDriver(import('better-sqlite3'), 'better-sqlite3@12');
}

async function loadDriver<T>(loading: Promise<{ default: T }>, packageName: string): Promise<T> {
  try {
    return (await loading).default;
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== 'ERR_MODULE_NOT_FOUND') throw cause;
    throw new PersistenceError('STORE_FAILED', `The store's driver is missing. Run \`npm install ${packageName}\``, {
      cause,
    });
  }
}
