/** The plugin with the one bundler that the checkout has. `test/install` tries the others, and every feature. */
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { actor, attempts, CJS_HEAD, ESM_HEAD, project } from '../fixtures/project.js';

const BUILD = `import { build } from 'esbuild';
  import { esbuild } from 'corecast/plugin';
  const options = { entryPoints: ['src/main.js'], bundle: true, platform: 'node', format: 'esm', minify: true };
  // Neither option may keep corecast out, or bring in its CommonJS files.
  await build({ ...options, conditions: [], packages: 'external', outdir: 'dist', plugins: [esbuild()] });
  console.log('REPORT', true);`;

test('a bundle runs without its source, and corecast imports no package that the plugin does not know', async () => {
  const files = {
    'build.js': BUILD,
    'src/greeter.cjs': `${CJS_HEAD} exports.Greeter = ${actor('Greeter', "'hello'", '__filename')}`,
    'src/main.js': `${ESM_HEAD} import { Greeter } from './greeter.cjs'; ${attempts({ greeter: 'hello(Greeter)' })}`,
  };
  const { directory, node } = project(files, { tools: ['esbuild'] });
  await node(['build.js']);
  for (const name of ['src', 'node_modules']) rmSync(join(directory, name), { recursive: true });
  expect(await node(['dist/main.js'])).toEqual({ greeter: 'hello on a worker' });

  const dist = join(directory, 'dist');
  const folder = join(
    dist,
    readdirSync(dist).find((name) => name.startsWith('corecast-')),
  );
  const packages = readdirSync(folder)
    .filter((name) => name.endsWith('.js'))
    .flatMap((name) => [
      ...readFileSync(join(folder, name), 'utf8').matchAll(/(?:import\(|from )"(?!\.|node:)(.*?)"[);]/g),
    ]);
  expect(packages.map(([, name]) => name).sort()).toEqual(['better-sqlite3', 'vitest']);
});
