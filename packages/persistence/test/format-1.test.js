import { expect, test } from 'vitest';
import { newSqliteLocation, openTestStore, sql } from './fixtures/store-helpers.js';
import { testFormat1 } from './format-1/contents.js';
import { newFormat1Location } from './format-1/sqlite-copy.js';

testFormat1(() => `corecast.persistence.sqlite.path = ${JSON.stringify(newFormat1Location().path)}`);

test('a new database has the same tables as an upgraded one', async () => {
  const schemaOf = async (location) => {
    const store = await openTestStore(location);
    const rows = await store.query(sql("SELECT sql FROM sqlite_master WHERE sql LIKE '%corecast%' ORDER BY name"));
    return rows.map((row) => row.sql.replace(/\s+/g, ' '));
  };
  expect(await schemaOf(newSqliteLocation())).toEqual(await schemaOf(newFormat1Location()));
});
