/** The event that corecast and bare SQLite both store. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export const depositOf = (amount) => ({ type: 'deposited', amount });

/** Calls back with the path for a new database, and removes it afterwards. */
export async function withDatabase(measure) {
  const directory = mkdtempSync(join(tmpdir(), 'corecast-bench-'));
  try {
    return await measure(join(directory, 'journal.db'));
  } finally {
    rmSync(directory, { recursive: true });
  }
}
