import { MemoryStore } from '@corecast/persistence/internal';
import { expect, test } from 'vitest';
import { testStore } from './fixtures/store-conformance.js';
import { offsetCommitOf, sql } from './fixtures/store-helpers.js';

testStore(() => new MemoryStore());

test('it refuses SQL, and moves no offset with it', async () => {
  const store = new MemoryStore();
  await store.offsets('p', ['order']);
  await expect(store.query(sql('SELECT 1'))).rejects.toMatchObject({ code: 'STORE_BAD_SQL' });
  await expect(store.commitOffsets(offsetCommitOf(0, 1, 'SELECT 1'))).rejects.toMatchObject({ code: 'STORE_BAD_SQL' });
  expect(await store.offsets('p', ['order'])).toEqual([0]);
});
