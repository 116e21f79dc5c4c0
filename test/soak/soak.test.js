import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

const RUN = fileURLToPath(new URL('run.js', import.meta.url));

test('a short soak run kills a thread in each way, and finds no fault', async () => {
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [RUN, '--kills=6', '--seconds=55']);
  expect(stderr).toBe('');
  for (const how of ['exit', 'out-of-memory', 'watchdog']) {
    expect(stdout).toMatch(new RegExp(`^ +${how} +1 .*\\n +${how}, in mid-write +1 `, 'm'));
  }
  expect(stdout).toMatch(/\nPassed\n$/);
});
