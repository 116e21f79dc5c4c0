import { beforeAll, describe, expect, test } from 'vitest';
import { nodeOf } from './nodes.js';
import { createProject, locked } from './project.js';

let project;

beforeAll(async () => {
  project = await createProject('runtimes', {
    files: new URL('program', import.meta.url),
    packages: { bun: '1.5.0', deno: '2.9.6', ...locked('@types/node', 'typescript') },
  });
  await project.run('tsc');
});

// Node 22 warns that node:sqlite is experimental, and early releases of it that `require` of an ES module is.
const node = (major) => (file) => project.run(nodeOf(major).path, ['--disable-warning=ExperimentalWarning', file]);
const bun = (file) => project.run('bun', ['--no-install', file], { env: { DO_NOT_TRACK: '1' } });
const deno = (file) =>
  project.run('deno', ['run', '--allow-all', '--sloppy-imports', file], {
    env: { DENO_DIR: project.path('.deno'), DENO_NO_UPDATE_CHECK: '1' },
  });

const RUNTIMES = [
  ['Node 22', node(22), 'dist/main.js'],
  ['Node 24', node(24), 'dist/main.js'],
  ['Node 26', node(26), 'dist/main.js'],
  ['Bun', bun, 'main.ts'],
  ['Deno', deno, 'main.ts'],
];

describe.each(RUNTIMES)('on %s', (_, run, main) => {
  test('a program runs, and corecast prints nothing', async () => {
    expect(await run(main)).toEqual({ stdout: 'done\n', stderr: '' });
  });

  test('require and import give one copy', async () => {
    expect(await run('one-copy.cjs')).toEqual({ stdout: 'done\n', stderr: '' });
  });
});

test.each(RUNTIMES.filter(([name]) => name !== 'Deno'))('on %s, an actor runs in a child process', async (_, run) => {
  expect(await run('dist/isolated.js')).toEqual({ stdout: 'done\n', stderr: '' });
});

test('on Deno, a config that asks for that is refused', async () => {
  await expect(deno('dist/isolated.js')).rejects.toThrow('isolation = process does not work on Deno');
});

test('without tsx, a TypeScript actor in a CommonJS package gives an error that names it', async () => {
  project.write({
    'commonjs/package.json': { type: 'commonjs' },
    'commonjs/typed.ts': `import { Actor } from 'corecast'; export class Typed extends Actor { static module = __filename; }`,
    'commonjs/main.js': `const { ActorSystem, actorAt } = require('corecast');
      ActorSystem.start().then(async (system) => {
        const typed = system.spawn(actorAt(require.resolve('./typed.ts'), 'Typed'));
        await system.ready(typed).catch((error) => console.log(error.message));
        await system.terminate();
      });`,
  });
  expect((await node(26)('commonjs/main.js')).stdout).toContain('Run `npm install tsx`');
});
