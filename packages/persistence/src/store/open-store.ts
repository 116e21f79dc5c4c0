import { PersistenceError, type PersistenceSettings } from '@corecast/core/seams';
import { PostgresStore } from './postgres-store.js';
import { SqliteStore } from './sqlite-store.js';
import type { Store } from './store.js';

/** Loads the driver. The store connects at its first use. */
export async function openStore({
  store,
  timeoutMs,
}: Pick<PersistenceSettings, 'store' | 'timeoutMs'>): Promise<Store> {
  if (store.kind === 'postgres') return new PostgresStore(await driver(import('pg'), 'pg'), store.url, timeoutMs);
  return new SqliteStore(await driver(import('better-sqlite3'), 'better-sqlite3@12'), store.path, timeoutMs);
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
