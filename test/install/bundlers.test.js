/** Bundles programs with each bundler, and runs them where there is neither source nor node_modules. */
import { readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { nodeOf } from './nodes.js';
import { createFolder, createProject, locked } from './project.js';

const BUNDLERS = ['esbuild', 'rollup', 'vite', 'webpack'];
const BUILDS = BUNDLERS.flatMap((bundler) => ['esm', 'cjs'].map((format) => ({ bundler, format })));
const NAMES_PLUGIN = /Error: .*add corecast\/plugin to the build/;

/** What `bundlers/src/main.js` prints. */
const SEEN = {
  missingPeer: expect.stringContaining('Run `npm install @nats-io/'),
  actor: 'worker',
  commonJsActor: 'worker',
  actorAt: 'worker',
  lazyModuleRanOnMain: false,
  mainSharesModuleState: true,
  pool: 42,
  task: 8,
  poolOfAnActor: 5,
  resource: 300,
  sameClassInReply: 3,
  classThatMainDoesNotImport: ['Receipt', true],
  error: [true, 'OutOfStock', false],
  contextKey: { id: 7 },
  childProcess: [true, true],
  entity: '/user/entities/Order/o-1',
  inspector: [200, 200, 200],
  installedPeer: 'loaded',
  persistence: 'a',
};

let project;
let builds = 0;

beforeAll(async () => {
  project = await createProject('bundlers', {
    files: new URL('bundlers', import.meta.url),
    packages: {
      ...locked('esbuild', 'vite', 'prom-client'),
      rollup: '4.71.1',
      typescript: '5.9.3',
      'ts-loader': '9.6.2',
      webpack: '5.114.5',
      '@rollup/plugin-commonjs': '29.1.2',
      '@rollup/plugin-node-resolve': '16.1.0',
      '@rollup/plugin-terser': '1.1.0',
    },
  });
});

/** Resolves with the output's folder in the project, its main file, and the bundler's warnings. */
async function build(options) {
  const out = `out-${++builds}`;
  const { stderr } = await project.run('node', ['build.js', JSON.stringify({ ...options, out })]);
  return { out, main: options.format === 'esm' ? 'main.mjs' : 'main.cjs', warnings: stderr };
}

/** Builds, and moves the output out of the project. */
async function ship(options) {
  const { out, main, warnings } = await build(options);
  const folder = createFolder(`bundlers-${out}`);
  renameSync(project.path(out), folder.path('app'));
  const run = (env) => folder.run('node', [join('app', main)], { env });
  return { folder, warnings, run, print: async (env) => (await run(env)).stdout.trim() };
}

function filesThatName(text, folder) {
  return readdirSync(folder.path(), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((file) => readFileSync(file, 'utf8').includes(text));
}

describe('with the plugin', () => {
  const DEVELOPMENT = ['esm', 'cjs'].map((format) => ({ bundler: 'webpack', format, minify: false }));

  test.for([...BUILDS, ...DEVELOPMENT])('every feature runs from the output alone: %j', async (options) => {
    const { folder, warnings, print } = await ship({ ...options, sourcemap: options.format === 'esm' });
    expect(warnings).toBe('');
    expect(filesThatName(project.path(), folder)).toEqual([]);
    expect(JSON.parse(await print(nodeOf(26).env))).toEqual(SEEN);
    // Node 20 has no SQLite of its own.
    const persistence = process.getBuiltinModule('node:sqlite') ? 'aa' : expect.stringContaining('npm install');
    expect(JSON.parse(await print())).toEqual({ ...SEEN, persistence });
  });

  const askJob = (module) => `import { ActorSystem } from 'corecast';
    const system = await ActorSystem.start();
    console.log(await system.pool(new URL('./${module}', import.meta.url), { size: 1 }).ask.name());
    await system.terminate();`;

  test.for(BUNDLERS)('a rebuild by %s finds a module that is newly named', async (bundler) => {
    const entry = `by-${bundler}/main.js`;
    project.write({ [entry]: askJob('first.js'), [`by-${bundler}/first.js`]: `export const name = () => 'first';` });
    const edits = { [entry]: askJob('second.js'), [`by-${bundler}/second.js`]: `export const name = () => 'second';` };
    const { print } = await ship({ bundler, format: 'esm', entry, edits, minify: false });
    expect(await print()).toBe('second');
  });

  test("a build from webpack's cache on disk has all modules", async () => {
    const options = { bundler: 'webpack', format: 'cjs', entry: 'src/small.js', cacheFolder: 'cache' };
    expect((await build(options)).warnings).toBe('');
    expect(await (await ship(options)).print()).toBe('/user/order');
  });

  test('Rollup may be given a file in place of a folder', async () => {
    const { print } = await ship({ bundler: 'rollup', format: 'cjs', entry: 'src/small.js', asFile: true });
    expect(await print()).toBe('/user/order');
  });

  test('webpack keeps the name of a class that tsc decorates', async () => {
    project.write({
      'decorated/main.js': askJob('job.js'),
      'decorated/job.ts': `const injectable = (type: Function) => {};
        @injectable class Job {}
        export const name = () => Job.name;`,
      'decorated/tsconfig.json': {
        compilerOptions: { target: 'es2021', module: 'esnext', experimentalDecorators: true },
      },
    });
    expect(await (await ship({ bundler: 'webpack', format: 'esm', entry: 'decorated/main.js' })).print()).toBe('Job');
  });

  test.for(['esbuild', 'vite'])('%s takes TypeScript, whose files are named .js', async (bundler) => {
    project.write({
      'typed/main.ts': askJob('job.js'),
      'typed/job.ts': 'class Job<T extends { id: 1 }> { item?: T }\nexport const name = (): string => Job.name;',
    });
    expect(await (await ship({ bundler, format: 'esm', entry: 'typed/main.ts' })).print()).toBe('Job');
  });

  test.for(BUNDLERS)('an actor in the entry file does not run the program again under %s', async (bundler) => {
    project.write({
      'inline.js': `import { Actor, ActorSystem } from 'corecast';
        export class Inline extends Actor { static module = import.meta.url; hello() {} }
        console.log('started');
        const system = await ActorSystem.start({ config: { corecast: { loglevel: 'off' } } });
        await system.spawn(Inline).ask.hello().catch((error) => console.log(error.cause.message));
        await system.terminate();`,
    });
    const { print } = await ship({ bundler, format: 'esm', entry: 'inline.js', minify: false });
    expect(await print()).toMatch(/^started\n.*inline\.js is the entry file.*$/);
  });

  test.for(['rollup', 'webpack'])('%s refuses to keep corecast external', async (bundler) => {
    const building = build({ bundler, format: 'esm', entry: 'src/small.js', external: ['corecast'] });
    await expect(building).rejects.toThrow('corecast/plugin needs corecast in the bundle');
  });
});

describe('without the plugin', () => {
  const small = { entry: 'src/small.js', plugin: false };

  // It runs in the project, where the source files could hide the fault.
  async function runInPlace(options) {
    const { out, main } = await build({ ...small, ...options });
    return project.run('node', [join(out, main)]);
  }

  test.for(BUILDS)('a program that holds corecast fails, and names the plugin: %j', async (options) => {
    await expect(runInPlace({ ...options, minify: false })).rejects.toThrow(NAMES_PLUGIN);
  });

  test.for(['esbuild', 'webpack'])(
    'the optional packages that are missing do not stop %s before that',
    async (bundler) => {
      await expect(runInPlace({ bundler, format: 'cjs', entry: 'src/main.js', minify: false })).rejects.toThrow(
        NAMES_PLUGIN,
      );
    },
  );

  test.for([
    { bundler: 'esbuild', format: 'esm' },
    { bundler: 'esbuild', format: 'cjs' },
    { bundler: 'webpack', format: 'esm', minify: false },
    { bundler: 'webpack', format: 'cjs', minify: false },
    { bundler: 'webpack', format: 'cjs' },
  ])('a program that holds only its actors fails, and names the plugin: %j', async (options) => {
    await expect(runInPlace({ ...options, external: ['corecast'] })).rejects.toThrow(NAMES_PLUGIN);
  });

  test('a bundle runs if corecast and its actors are external', async () => {
    project.write({ [`out-${builds + 1}/actors/order.js`]: project.read('src/actors/order.js') });
    const { stdout } = await runInPlace({ bundler: 'esbuild', format: 'esm', external: ['corecast', '*/order.js'] });
    expect(stdout).toBe('/user/order\n');
  });
});
