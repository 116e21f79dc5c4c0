/** Persistence with no driver installed, and with better-sqlite3 13. The checkout's own tests cover version 12. */
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { nodeOf } from './nodes.js';
import { createFolder, createProject, root } from './project.js';

const files = new URL('sqlite', import.meta.url);
let bare;
let with13;

beforeAll(async () => {
  bare = await createProject('sqlite-bare', { files });
  const packages = { 'better-sqlite3': '13.2.0' };
  with13 = await createProject('sqlite-13', { files, packages, env: nodeOf(26).env });
});

const runOn = (major, project, ...args) => project.run('node', ['main.js', ...args], { env: nodeOf(major).env });

test.each([22, 24, 26])('Node %i needs no install, and prints no warning', async (major) => {
  expect(await runOn(major, bare, `${major}.db`, 'a')).toEqual({ stdout: 'a | a\n', stderr: '' });
});

test('Node 20 names the install', async () => {
  const { stdout } = await runOn(20, bare, '20.db', 'a');
  expect(stdout).toMatch(/better-sqlite3 cannot be used: it is not installed.*`npm install better-sqlite3@12`/);
});

test('Node 20 refuses better-sqlite3 13 before that can crash it', async () => {
  const { stdout } = await runOn(20, with13, '20.db', 'a');
  expect(stdout).toMatch(/its version 13\.2\.0 needs Node 22 or later.*`npm install better-sqlite3@12`/);
});

test('each driver goes on from what the others have written', async () => {
  const path = with13.path('shared.db');
  const inCheckout = [join(root, 'test/install/sqlite/main.js'), path];
  const writers = [
    (word) => runOn(26, with13, path, word, 'better-sqlite3'),
    (word) => runOn(22, bare, path, word, 'node'),
    (word) => with13.run(process.execPath, [...inCheckout, word, 'better-sqlite3']),
  ];
  const words = [];
  for (const write of [...writers, ...writers.toReversed()]) {
    words.push(`w${words.length}`);
    expect(await write(words.at(-1))).toEqual({ stdout: `${words} | ${words}\n`, stderr: '' });
  }
});

test('better-sqlite3 13 passes the store suite', async () => {
  // A copy of the stores and their tests, beside which that version is the one that is found.
  const suite = createFolder('sqlite-13-suite');
  for (const part of ['package.json', 'dist', 'test']) suite.copy(join(root, 'packages/persistence', part), part);
  suite.write({
    'node_modules/.keep': '',
    'vitest.config.js':
      'export default { test: { testTimeout: 60_000, server: { deps: { external: [/\\/dist\\//] } } } }',
  });
  symlinkSync(with13.path('node_modules/better-sqlite3'), suite.path('node_modules/better-sqlite3'));
  for (const name of ['@corecast', 'fast-check', 'vitest']) {
    symlinkSync(join(root, 'node_modules', name), suite.path('node_modules', name));
  }
  const args = ['node_modules/vitest/vitest.mjs', 'run', 'sqlite-store', '-t', 'with the driver better-sqlite3'];
  const { stdout } = await suite.run('node', args, { env: nodeOf(26).env });
  expect(stdout).toMatch(/Tests +\d+ passed/);
});
