import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { openTestStore } from './fixtures/store-helpers.js';

// A store connects on first use, so none of these tests opens a connection.

test.each([
  ['postgres://user:secret@db.invalid:6000/shop', 'db.invalid:6000/shop'],
  ['postgresql://user:se@cr:e t%\n@db.invalid/shop', 'db.invalid/shop'],
  ['postgres://user:se%2F%3F%23cret@[::1]:6000', '[::1]:6000'],
  ['postgres://db.invalid/shop?password=se%40c/r?et&sslmode=require', 'db.invalid/shop'],
  ['postgres://user:secret@/shop?host=/nowhere', '/shop'],
])('%j is named by its address alone', async (url, address) => {
  expect((await openTestStore({ kind: 'postgres', url })).label).toBe(`The PostgreSQL database ${address}`);
});

test.each([
  'postgres://user:secret/secret@db.invalid/shop',
  'postgres://user:12/secret@db.invalid/shop',
  'postgres://user:12?secret@db.invalid/shop',
  'postgres://user:12#secret@db.invalid/shop',
  'postgres://user:a@secret/secret@db.invalid/shop',
  'postgres://user:secret',
  'postgres://user:secret@db.invalid:99999/shop',
  'postgres://user:secret@[db.invalid/shop',
  'postgres://db.invalid/shop?password=a@secret',
  'postgres://db.invalid/shop&password=secret',
])('%j is refused without being shown', async (url) => {
  const error = await openTestStore({ kind: 'postgres', url }).catch((error) => error);
  expect(error.message).toContain('postgres.url is not a valid URL');
  expect(inspect(error, { depth: null, showHidden: true })).not.toContain('secret');
});
