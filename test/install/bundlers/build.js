/**
 * `node build.js OPTIONS` bundles a program into `main.mjs` or `main.cjs`, in the folder `out`. The options are JSON.
 * With `edits` it then writes those files and builds again, with the caches of a build in watch mode.
 */
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { esbuild, rollup, vite, webpack } from 'corecast/plugin';

const options = JSON.parse(process.argv[2]);
const { bundler, format, out, entry = 'src/main.js', minify = true, plugin = true, external = [] } = options;
const { sourcemap = false, asFile, cacheFolder, edits } = options;
const file = format === 'esm' ? 'main.mjs' : 'main.cjs';
const plugins = plugin ? [{ esbuild, rollup, vite, webpack }[bundler]()] : [];

/** Each gives a function that builds, and may give one that closes. */
const BUNDLERS = {
  async esbuild() {
    const { context } = await import('esbuild');
    const input = { entryPoints: [entry], bundle: true, platform: 'node', external, plugins };
    const { rebuild, dispose } = await context({ ...input, outfile: `${out}/${file}`, format, minify, sourcemap });
    return { build: rebuild, close: dispose };
  },

  async rollup() {
    const { rollup } = await import('rollup');
    const { nodeResolve } = await import('@rollup/plugin-node-resolve');
    const { default: commonjs } = await import('@rollup/plugin-commonjs');
    const { default: terser } = await import('@rollup/plugin-terser');
    const others = [nodeResolve({ exportConditions: ['node'], preferBuiltins: true }), commonjs(), minify && terser()];
    let cache;
    async function build() {
      const bundle = await rollup({ input: entry, external, cache, plugins: [...plugins, ...others] });
      cache = bundle.cache;
      await bundle.write({
        ...(asFile ? { file: `${out}/${file}`, inlineDynamicImports: true } : { dir: out, entryFileNames: file }),
        format,
        sourcemap,
      });
    }
    return { build };
  },

  async vite() {
    const { build } = await import('vite');
    const rollupOptions = { external, output: { format, entryFileNames: file } };
    const config = { ssr: { noExternal: true }, build: { ssr: entry, outDir: out, minify, sourcemap, rollupOptions } };
    return { build: () => build({ ...config, plugins, logLevel: 'warn' }) };
  },

  async webpack() {
    const { default: webpack } = await import('webpack');
    const compiler = webpack({
      mode: minify ? 'production' : 'development',
      target: 'node20',
      entry: `./${entry}`,
      module: { rules: [{ test: /\.ts$/, loader: 'ts-loader', options: { transpileOnly: true } }] },
      externals: external,
      externalsType: format === 'esm' ? 'module' : 'commonjs',
      experiments: { outputModule: format === 'esm' },
      output: { path: resolve(out), filename: file, module: format === 'esm' },
      cache: cacheFolder ? { type: 'filesystem', cacheDirectory: resolve(cacheFolder) } : true,
      ...(sourcemap && { devtool: 'source-map' }),
      plugins,
    });
    async function build() {
      const stats = await promisify(compiler.run).call(compiler);
      if (stats.hasErrors()) throw new Error(stats.toString('errors-only'));
      if (stats.hasWarnings()) console.warn(stats.toString('errors-warnings'));
    }
    return { build, close: () => promisify(compiler.close).call(compiler) };
  },
};

const { build, close } = await BUNDLERS[bundler]();
try {
  await build();
  if (edits !== undefined) {
    for (const [path, text] of Object.entries(edits)) writeFileSync(path, text);
    await build();
  }
} finally {
  await close?.();
}
