import { expect, test } from 'vitest';
import { runExample } from './fixtures/run-example.js';

test('the desk shares a thread with a blocked actor only without the bulkhead, and outlives a crash', async () => {
  const { lines, ended } = runExample('bulkhead/main.js');
  expect(await ended).toEqual({ code: 0, stderr: '' });
  expect(lines.items.map((line) => line.replace(/[\d.]+ ms/, 'N ms'))).toEqual([
    "Without the bulkhead, the desk answered in N ms, on an archive's thread",
    'With the bulkhead, the desk answered in N ms, on a thread of its own',
    'In a process of its own, the decoder decoded first.png; the desk is at guest 1',
    'In a process of its own, the decoder died of SIGKILL; the desk is at guest 2',
    'In a process of its own, the decoder decoded last.png; the desk is at guest 3',
  ]);
});
