import {
  isMissingModule,
  PersistenceError,
  type PersistenceSettings,
  type SqliteSettings,
} from '@corecast/core/internal';
import { loadSqliteDriver } from './load-sqlite-driver.js';
import { PostgresStore } from './postgres-store.js';
import type { SchemaChanges } from './schema.js';
import { runQuery, sqliteLabel } from './sqlite-statements.js';
import { SqliteStore } from './sqlite-store.js';
import type { Statement, Warn } from './store.js';
import { checkUserSql } from './user-sql.js';

/** Twice this value still fits in the 32 bits that drivers and timers accept. */
const MAX_TIMEOUT_MS = 2 ** 30 - 1;

/** Loads the driver. The store connects at its first use. */
export async function openStore(
  { store, timeoutMs }: Pick<PersistenceSettings, 'store' | 'timeoutMs'>,
  warn: Warn,
  schemaChanges: SchemaChanges = 'create',
): Promise<PostgresStore | SqliteStore> {
  const timeout = clampTimeout(timeoutMs);
  if (store.kind === 'postgres') return new PostgresStore(await loadPg(), store.url, timeout, schemaChanges, warn);
  return new SqliteStore(await loadSqliteDriver(store.driver), store, timeout, schemaChanges, warn);
}

/**
 * Opens a connection for this one query, since the journal cannot regain lost locks while another connection is open.
 */
export async function querySqliteFile(
  { path, driver }: SqliteSettings,
  timeoutMs: number,
  statement: Statement,
): Promise<unknown[]> {
  checkUserSql(sqliteLabel(path), statement.sql);
  const database = (await loadSqliteDriver(driver)).connect(path, { mode: 'read', timeoutMs: clampTimeout(timeoutMs) });
  try {
    return runQuery(database, sqliteLabel(path), statement);
  } finally {
    database.close();
  }
}

/** The minimum is 1 ms, because PostgreSQL reads 0 as no limit. */
export function clampTimeout(timeoutMs: number): number {
  return Math.min(Math.max(1, Math.ceil(timeoutMs)), MAX_TIMEOUT_MS);
}

async function loadPg() {
  try {
    return (await import('pg')).default;
  } catch (cause) {
    if (!isMissingModule(cause)) throw cause;
    throw new PersistenceError('STORE_FAILED', "The store's driver is missing. Run `npm install pg`", { cause });
  }
}
