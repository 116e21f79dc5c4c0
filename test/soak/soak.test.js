import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

const RUN = fileURLToPath(new URL('run.js', import.meta.url));

const WAYS = ['exit', 'out-of-memory', 'watchdog'];

test.each([
  ['thread', WAYS],
  ['process', [...WAYS, 'sigkill']],
])('a short soak run kills a %s in each way, and finds no fault', async (isolation, ways) => {
  const args = [RUN, `--isolation=${isolation}`, `--kills=${2 * ways.length}`, '--seconds=55'];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args);
  expect(stderr).toBe('');
  for (const how of ways) {
    expect(stdout).toMatch(new RegExp(`^ +${how} +1 .*\\n +${how}, in mid-write +1 `, 'm'));
  }
  expect(stdout).toMatch(/\nPassed\n$/);
});
