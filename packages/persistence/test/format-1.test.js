import { copyFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { newSqliteLocation, openTestStore, sql } from './fixtures/store-helpers.js';
import { testFormat1 } from './format-1/contents.js';

function newCopy() {
  const location = newSqliteLocation();
  copyFileSync(new URL('format-1/journal.sqlite', import.meta.url), location.path);
  return location;
}

testFormat1(() => `corecast.persistence.sqlite.path = ${JSON.stringify(newCopy().path)}`);

test('a new database still has the tables of format 1', async () => {
  const schemaOf = async (location) => {
    const store = await openTestStore(location);
    const rows = await store.query(sql("SELECT sql FROM sqlite_master WHERE sql LIKE '%corecast%' ORDER BY name"));
    return rows.map((row) => row.sql.replace(/\s+/g, ' '));
  };
  expect(await schemaOf(newSqliteLocation())).toEqual(await schemaOf(newCopy()));
});
