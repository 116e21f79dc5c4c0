import { expect, test } from 'vitest';
import { runExample } from './fixtures/run-example.js';

test('the desk shares a thread with a blocked actor only without the bulkhead', async () => {
  const { lines, ended } = runExample('bulkhead/main.js');
  expect(await ended).toEqual({ code: 0, stderr: '' });
  expect(lines.items.map((line) => line.replace(/[\d.]+ ms/, 'N ms'))).toEqual([
    "Without the bulkhead, the desk answered in N ms, on an archive's thread",
    'With the bulkhead, the desk answered in N ms, on a thread of its own',
  ]);
});
