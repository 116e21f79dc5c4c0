import { copyFileSync } from 'node:fs';
import { newSqliteLocation } from '../fixtures/store-helpers.js';

export function newFormat1Location(driver) {
  const location = newSqliteLocation(driver);
  copyFileSync(new URL('journal.sqlite', import.meta.url), location.path);
  return location;
}
