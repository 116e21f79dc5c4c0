import { copyFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { testFormat1 } from './format-1/contents.js';
import { newSqlitePlace, open, sql } from './store-fixture.js';

function newCopy() {
  const place = newSqlitePlace();
  copyFileSync(new URL('format-1/journal.sqlite', import.meta.url), place.path);
  return place;
}

testFormat1(() => `corecast.persistence.sqlite.path = ${JSON.stringify(newCopy().path)}`);

test('a new database still has the tables of format 1', async () => {
  const schemaOf = async (place) => {
    const store = await open(place);
    const rows = await store.query(sql("SELECT sql FROM sqlite_master WHERE sql LIKE '%corecast%' ORDER BY name"));
    return rows.map((row) => row.sql.replace(/\s+/g, ' '));
  };
  expect(await schemaOf(newSqlitePlace())).toEqual(await schemaOf(newCopy()));
});
