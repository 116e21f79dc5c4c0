/** `node build.js OPTIONS` bundles a program into `out/main.mjs` or `out/main.cjs`. The options are JSON. */
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { esbuild, rollup, vite, webpack } from 'corecast/plugin';

const options = JSON.parse(process.argv[2]);
const { bundler, format, out, entry = 'src/main.js', minify = true, plugin = true, external = [], cache } = options;
const file = format === 'esm' ? 'main.mjs' : 'main.cjs';
const plugins = plugin ? [{ esbuild, rollup, vite, webpack }[bundler]()] : [];

const BUILDS = {
  async esbuild() {
    const { build } = await import('esbuild');
    const outfile = `${out}/${file}`;
    await build({ entryPoints: [entry], outfile, bundle: true, platform: 'node', format, minify, external, plugins });
  },

  async rollup() {
    const { rollup } = await import('rollup');
    const { nodeResolve } = await import('@rollup/plugin-node-resolve');
    const { default: commonjs } = await import('@rollup/plugin-commonjs');
    const { default: terser } = await import('@rollup/plugin-terser');
    const others = [
      nodeResolve({ exportConditions: ['node'], preferBuiltins: true }),
      commonjs(),
      minify && terser({ maxWorkers: 1 }),
    ];
    const bundle = await rollup({ input: entry, external, plugins: [...plugins, ...others] });
    await bundle.write({ dir: out, entryFileNames: file, format });
  },

  async vite() {
    const { build } = await import('vite');
    await build({
      logLevel: 'warn',
      plugins,
      ssr: { noExternal: true },
      build: { ssr: entry, outDir: out, minify, rollupOptions: { external, output: { format, entryFileNames: file } } },
    });
  },

  async webpack() {
    const { default: webpack } = await import('webpack');
    const compiler = webpack({
      mode: minify ? 'production' : 'development',
      target: 'node20',
      entry: `./${entry}`,
      externals: external,
      externalsType: format === 'esm' ? 'module' : 'commonjs',
      experiments: { outputModule: format === 'esm' },
      output: { path: resolve(out), filename: file, module: format === 'esm' },
      cache: cache ? { type: 'filesystem', cacheDirectory: resolve(cache) } : false,
      plugins,
    });
    const stats = await promisify(compiler.run).call(compiler);
    await promisify(compiler.close).call(compiler);
    if (stats.hasErrors()) throw new Error(stats.toString('errors-only'));
    if (stats.hasWarnings()) console.warn(stats.toString('errors-warnings'));
  },
};

await BUILDS[bundler]();
