import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const TSC = fileURLToPath(new URL('../../node_modules/typescript/bin/tsc', import.meta.url));
const CASES = fileURLToPath(new URL('.', import.meta.url));

// The .ts files here are compiled against the built declarations, and never run.
test.each([
  ['the strictest options', []],
  ['plain strict', ['--exactOptionalPropertyTypes', 'false', '--noUncheckedIndexedAccess', 'false']],
])('the public API has the expected types, under %s', (_, options) => {
  const args = [TSC, '--pretty', 'false', '--listFiles', ...options];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd: CASES, encoding: 'utf8' });
  expect(stdout.split('\n').filter((line) => line.includes('error TS'))).toEqual([]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  for (const file of readdirSync(CASES).filter((name) => name.endsWith('.ts'))) {
    expect(stdout).toContain(`/test/types/${file}`);
  }
});
