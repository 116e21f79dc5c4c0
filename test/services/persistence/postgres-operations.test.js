import { afterAll, beforeAll, expect, test } from 'vitest';
import { corecast, testOperations } from '../../persistence/fixtures/operations.js';
import { startPostgres } from '../postgres.js';

let server;
beforeAll(async () => {
  server = await startPostgres();
});
afterAll(() => server?.dispose());

testOperations(() => server.createDatabase());

test('the command creates no tables, and leaves backups to pg_dump', async () => {
  const db = ['--db', await server.createDatabase()];
  expect(await corecast('types', ...db)).toMatchObject({ status: 1, stderr: expect.stringContaining('has no tables') });
  expect(await corecast('backup', 'x', ...db)).toMatchObject({ status: 1, stderr: expect.stringContaining('pg_dump') });
});
