import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, test } from 'vitest';
import { createFolder, createProject, locked, root, tarball } from './project.js';

const files = new URL('program', import.meta.url);
const packages = locked('@types/node', 'typescript');

async function installWithPnpm() {
  const tools = await createProject('pnpm-itself', { packages: { pnpm: '12.31.0' } });
  const project = createFolder('pnpm');
  project.copy(files);
  project.write({
    'package.json': { type: 'module', dependencies: { corecast: `file:${tarball.path}`, ...packages } },
    // With nothing hoisted, corecast finds only the packages that it declares.
    'pnpm-workspace.yaml': 'hoist: false\nstrictDepBuilds: false\n',
  });
  await project.run(tools.path('node_modules/.bin/pnpm'), [
    'install',
    '--store-dir',
    tools.path('node_modules/.store'),
  ]);
  return project;
}

function installFromGit() {
  const commit = execFileSync('git', ['rev-parse', 'HEAD'], { cwd: root, encoding: 'utf8' }).trim();
  const corecast = `git+${pathToFileURL(root).href.replace(/\/$/, '')}#${commit}`;
  return createProject('git', { corecast, files, packages });
}

describe.each([
  ['by npm', () => createProject('npm', { files, packages })],
  ['by pnpm', installWithPnpm],
  ['from git', installFromGit],
])('installed %s', (_, install) => {
  let project;

  beforeAll(async () => {
    project = await install();
  });

  test('tsx is optional', () => {
    expect(existsSync(project.path('node_modules/tsx'))).toBe(false);
  });

  test('a program compiles and runs', async () => {
    await project.run('tsc');
    expect(await project.run('node', ['dist/main.js'])).toMatchObject({ stdout: 'done\n' });
  });

  test('require and import give one copy', async () => {
    expect(await project.run('node', ['one-copy.cjs'])).toMatchObject({ stdout: 'done\n' });
  });

  test('the command works', async () => {
    project.write({ 'io.conf': 'io { thread-pool-executor.fixed-pool-size = 3 }' });
    const { stdout } = await project.run('corecast', ['config', 'io.conf', '--json']);
    expect(JSON.parse(stdout).dispatchers.io.threads).toBe(3);
  });
});
