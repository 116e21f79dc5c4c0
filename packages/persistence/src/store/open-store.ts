import { PersistenceError, type PersistenceSettings } from '@corecast/core/seams';
import { PostgresStore } from './postgres-store.js';
import { SqliteStore } from './sqlite-store.js';
import type { Store } from './store.js';

/** Twice this still fits the 32 bits that drivers and timers take. */
const MAX_TIMEOUT_MS = 2 ** 30 - 1;

/** Loads the driver. The store connects at its first use. */
export async function openStore({
  store,
  timeoutMs,
}: Pick<PersistenceSettings, 'store' | 'timeoutMs'>): Promise<Store> {
  // To PostgreSQL, 0 would mean no limit.
  const wholeMs = Math.min(Math.max(1, Math.ceil(timeoutMs)), MAX_TIMEOUT_MS);
  if (store.kind === 'postgres') return new PostgresStore(await driver(import('pg'), 'pg'), store.url, wholeMs);
  return new SqliteStore(await driver(import('better-sqlite3'), 'better-sqlite3@12'), store.path, wholeMs);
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
