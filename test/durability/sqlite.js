import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { onTestFinished } from 'vitest';

/** A database that is yet to be made, in a folder that ends with the test. */
export function sqliteDatabase(name = 'test.db') {
  const folder = mkdtempSync(join(tmpdir(), 'corecast-durability-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const path = join(folder, name);
  let connection;
  return {
    path,
    settings: { sqlite: { path } },
    label: `The SQLite database ${path}`,
    /** On a connection of the test's own. */
    async run(sql) {
      if (connection === undefined) onTestFinished(() => void connection.close());
      connection ??= new Database(path, { timeout: 50_000 });
      connection.exec(sql);
    },
  };
}
