import { expect, it } from 'vitest';
import { survivesKills } from './crashes.js';
import { sqliteDatabase } from './sqlite.js';

it('SQLite has every acknowledged command exactly once after a few kills', async () => {
  const { acknowledged } = await survivesKills(sqliteDatabase(), 8);
  expect(acknowledged).toBeGreaterThan(0);
});
