/** Builds the page into the few files that the inspector serves. */
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

/** The licences of the libraries in the bundle ask that their text goes with every copy. */
function notice(name) {
  const licence = readFileSync(new URL('LICENSE', import.meta.resolve(`${name}/package.json`)), 'utf8');
  return `/*! ${name}\n\n${licence}*/`;
}

await build({
  absWorkingDir: fileURLToPath(new URL('.', import.meta.url)),
  entryPoints: ['page/index.html', 'page/icon.svg', 'page/main.tsx', 'page/style.css'],
  loader: { '.html': 'copy', '.svg': 'copy' },
  outdir: 'dist/page',
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2023',
  banner: { js: `${notice('preact')}\n${notice('uplot')}`, css: notice('uplot') },
});
