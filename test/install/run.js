/** Installs corecast outside the checkout, from `npm pack` and from the last commit, and uses it as a user would. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const root = fileURLToPath(new URL('../..', import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), 'corecast-install-'));
const { devDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

function run(cwd, command, ...args) {
  try {
    return execFileSync(command, args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

function pack() {
  for (const name of ['core', 'corecast']) writeFileSync(join(root, 'packages', name, 'dist/deleted-source.js'), '');
  const [{ filename, files }] = JSON.parse(run(root, 'npm', 'pack', '--json', '--pack-destination', scratch));
  const strays = files.filter(({ path }) => /deleted-source|\/(src|test|\.turbo)\//.test(path));
  assert.deepEqual(strays, []);
  return join(scratch, filename);
}

function tryOut(name, source) {
  const project = join(scratch, name);
  mkdirSync(project);
  cpSync(new URL('program', import.meta.url), project, { recursive: true });
  // With no skipLibCheck, so that corecast's own declarations are checked.
  const compilerOptions = { strict: true, module: 'nodenext', target: 'es2022', types: ['node'] };
  writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  writeFileSync(join(project, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
  writeFileSync(join(project, 'application.conf'), 'io { thread-pool-executor.fixed-pool-size = 3 }');

  const types = `@types/node@${devDependencies['@types/node']}`;
  run(project, 'npm', 'install', '--no-audit', '--no-fund', '--loglevel=error', source, types);
  assert(!existsSync(join(project, 'node_modules/tsx')), 'tsx is optional');
  run(project, process.execPath, join(root, 'node_modules/typescript/bin/tsc'));
  run(project, process.execPath, 'main.js');
  run(project, process.execPath, '--eval', "require('node:assert')(require('corecast').ActorSystem)");
  const report = run(project, join(project, 'node_modules/.bin/corecast'), 'config', 'application.conf', '--json');
  assert.equal(JSON.parse(report).dispatchers.io.threads, 3);
  console.log(`Installed from ${name}: the types, an actor on a worker, the subpaths and the command work.`);
}

try {
  tryOut('npm pack', pack());
  tryOut('git', `git+${pathToFileURL(root).href.replace(/\/$/, '')}#${run(root, 'git', 'rev-parse', 'HEAD').trim()}`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
