import { expect, it } from 'vitest';
import { runCrashTest } from '../../durability/fixtures/crashes.js';
import { sqliteDatabase } from '../../durability/fixtures/sqlite-database.js';

it('SQLite has every acknowledged command exactly once after 100 kills', { timeout: 600_000 }, async ({ annotate }) => {
  const counts = await runCrashTest(sqliteDatabase(), 100);
  await annotate(JSON.stringify(counts));
  // A run whose kills all missed the commits would show nothing.
  expect(counts.killsBetweenCommitAndAnswer).toBeGreaterThan(0);
});
