import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, test } from 'vitest';
import { createProject, locked, root, tarball } from './project.js';

const commit = execFileSync('git', ['rev-parse', 'HEAD'], { cwd: root, encoding: 'utf8' }).trim();

test('the tarball holds no sources, tests or stale output', () => {
  expect(tarball.files.filter((path) => /deleted-source|\/(src|test|\.turbo)\//.test(path))).toEqual([]);
});

describe.each([
  ['tarball', tarball.path],
  ['git', `git+${pathToFileURL(root).href.replace(/\/$/, '')}#${commit}`],
])('installed from %s', (name, corecast) => {
  let project;

  beforeAll(async () => {
    const files = new URL('program', import.meta.url);
    project = await createProject(name, { corecast, files, packages: locked('@types/node', 'typescript') });
  });

  test('tsx is optional', () => {
    expect(existsSync(project.path('node_modules/tsx'))).toBe(false);
  });

  test('the types, an actor on a worker and the subpaths work', async () => {
    // With no skipLibCheck, so that corecast's own declarations are checked.
    const compilerOptions = { strict: true, module: 'nodenext', target: 'es2022', types: ['node'] };
    project.write({ 'tsconfig.json': { compilerOptions } });
    await project.run('tsc');
    await project.run('node', ['main.js']);
  });

  test('it can be required', async () => {
    await project.run('node', ['--eval', "require('node:assert')(require('corecast').ActorSystem)"]);
  });

  test('the command works', async () => {
    project.write({ 'io.conf': 'io { thread-pool-executor.fixed-pool-size = 3 }' });
    const { stdout } = await project.run('corecast', ['config', 'io.conf', '--json']);
    expect(JSON.parse(stdout).dispatchers.io.threads).toBe(3);
  });
});
