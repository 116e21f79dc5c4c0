import { closeSync, existsSync, fsyncSync, openSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import type { SqliteSettings } from '@corecast/core/internal';
import { loadSqliteDriver } from './load-sqlite-driver.js';
import { clampTimeout } from './open-store.js';

/**
 * Has SQLite copy the database as it was at one commit, which holds up no writer. The copy has the permissions of the
 * original, and gets its name only once it is whole and on disk.
 */
export async function backUpSqlite({ path, driver }: SqliteSettings, timeoutMs: number, target: string): Promise<void> {
  if (existsSync(target)) throw new Error(`${target} exists, and a backup replaces no file`);
  const log = [`${target}-wal`, `${target}-journal`].find(existsSync);
  if (log !== undefined) throw new Error(`${log} is left from another database, and SQLite would apply it to the copy`);
  if (!existsSync(dirname(target))) throw new Error(`there is no directory ${dirname(target)}`);
  const partial = `${target}.${process.pid}.partial`;
  const sqlite = await loadSqliteDriver(driver);
  const descriptor = openSync(partial, 'wx', (statSync(path).mode & 0o777) | 0o600);
  try {
    const database = sqlite.connect(path, { mode: 'read', timeoutMs: clampTimeout(timeoutMs) });
    try {
      database.prepare('VACUUM INTO ?').runPositional(partial);
    } finally {
      database.close();
    }
    fsyncSync(descriptor);
    renameSync(partial, target);
  } finally {
    closeSync(descriptor);
    rmSync(partial, { force: true });
  }
}
