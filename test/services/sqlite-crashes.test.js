import { it } from 'vitest';
import { survivesHundredKills } from '../durability/crashes.js';
import { sqliteDatabase } from '../durability/sqlite.js';

it('SQLite has every acknowledged command exactly once after 100 kills', { timeout: 600_000 }, ({ annotate }) =>
  survivesHundredKills(sqliteDatabase().settings, annotate),
);
