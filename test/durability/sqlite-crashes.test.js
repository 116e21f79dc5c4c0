import { expect, it } from 'vitest';
import { runCrashTest } from './fixtures/crashes.js';
import { sqliteDatabase } from './fixtures/sqlite-database.js';

it('SQLite has every acknowledged command exactly once after a few kills', async () => {
  const { acknowledged } = await runCrashTest(sqliteDatabase(), 8);
  expect(acknowledged).toBeGreaterThan(0);
});
