/**
 * Adds a CommonJS copy of the bundle, for Jest, whose own `require` cannot load an ES module. Jest runs it inside a
 * test's sandbox, so replies are made of the test's own `Object`, `Map` and `Error`. Its workers are outside the
 * sandbox, and run the ES modules.
 *
 * Node, Bun, Deno and bundlers never reach this copy. package.json sends their `require` to the ES modules, so that a
 * program has one corecast however it is loaded.
 */
import { join } from 'node:path';
import { build } from 'rolldown';
import { dist, SUBPATHS } from './subpaths.js';

const INTRO = `const bundleUrl = new URL('../index.js', require('node:url').pathToFileURL(__filename)).href;
const outerGlobal = require('node:vm').runInThisContext('globalThis');`;

await build({
  input: SUBPATHS.map((name) => join(dist, `${name}.js`)),
  platform: 'node',
  external: (id) => !id.startsWith('.') && !id.startsWith(dist),
  transform: {
    define: {
      // The bundle finds its other files, such as the workers' entry, beside itself.
      'import.meta.url': 'bundleUrl',
      commonJsRequire: 'require',
      // Fake timers replace these in the sandbox, and may do so before corecast is loaded.
      'process.hrtime': 'outerGlobal.process.hrtime',
      queueMicrotask: 'outerGlobal.queueMicrotask',
    },
  },
  checks: { pluginTimings: false },
  onLog: (level, log, handle) => handle(level === 'warn' ? 'error' : level, log),
  output: {
    dir: join(dist, 'commonjs'),
    format: 'cjs',
    preserveModules: true,
    entryFileNames: '[name].cjs',
    // Jest has no `import()`.
    dynamicImportInCjs: false,
    intro: INTRO,
    keepNames: true,
    strict: true,
  },
  experimental: { attachDebugInfo: 'none' },
});
