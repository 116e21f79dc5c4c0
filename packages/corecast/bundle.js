/**
 * Joins the compiled workspaces into a few files. Each thread loads corecast anew, and Node takes about a millisecond
 * for each module, which would be most of a thread's start. V8 can also fold what would be an import into the code
 * that uses it, if it is not turned into a `var`; Rollup leaves declarations as they are.
 */
import { cpSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { transformSync } from 'esbuild';
import { rollup } from 'rollup';

const inPackages = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const dir = inPackages('corecast/dist');
const ENTRIES = [
  ...['index', 'cluster', 'hocon', 'inspector', 'persistence', 'testkit', 'seams', 'cli'].map(
    (name) => `${dir}/${name}.js`,
  ),
  inPackages('core/dist/threads/worker-entry.js'),
  inPackages('core/dist/threads/import-hooks.js'),
  inPackages('core/dist/tasks/task-entry.js'),
  inPackages('persistence/dist/journal-entry.js'),
];

const bundle = await rollup({
  input: ENTRIES,
  external: (id, _, resolved) => !resolved && /^(?!@corecast\/)[@a-z]/.test(id) && !ENTRIES.includes(id),
  plugins: [
    { resolveId: (id) => (id.startsWith('@corecast/') ? fileURLToPath(import.meta.resolve(id)) : null) },
    ballasted(),
    lean(),
    enclosed('runtime'),
  ],
  // A cycle among the imports, for one, fails the build.
  onwarn({ message }) {
    throw new Error(message);
  },
});
await bundle.write({
  dir,
  chunkFileNames: '[name].js',
  hoistTransitiveImports: false,
  importAttributesKey: 'with',
  manualChunks(id) {
    if (id.startsWith(inPackages('hocon'))) return 'parser';
    if (id.startsWith(inPackages('persistence')) && !ENTRIES.includes(id)) return 'journal';
    return /[\\/](wire|core)[\\/]dist[\\/]/.test(id) && !ENTRIES.includes(id) ? 'runtime' : undefined;
  },
});
rmSync(`${dir}/cli`, { recursive: true });
cpSync(inPackages('core/dist/settings/reference.conf'), `${dir}/reference.conf`);
cpSync(inPackages('inspector/dist/page'), `${dir}/page`, { recursive: true });

/** Does what `neverInlined()` promises. V8 inlines up to 460 bytes of bytecode, and each load takes five or more. */
function ballasted() {
  const ballast = `if (NEVER) NEVER${'._'.repeat(100)};`;
  return {
    transform(source) {
      const code = source.replaceAll('neverInlined();', ballast);
      // Rollup would drop what a literal `false` guards.
      return code === source ? null : `${code}\nconst NEVER = globalThis === undefined;\n`;
    },
  };
}

/**
 * Takes about a third off the time that a thread needs to load the bundle. Comments are dropped, and outside modules
 * are required: to import one, Node scans its source for exports, or runs all the lazy getters of a built-in.
 */
function lean() {
  const outside = /^import (?:(\w+|\{[^}]*\}) from )?"(node:[\w/]+|comlink[\w/.-]*|denque)";\n/gm;
  const prelude = 'const requireOutside = process.getBuiltinModule("node:module").createRequire(import.meta.url);\n';
  return {
    renderChunk(source) {
      const code = transformSync(source, { target: 'esnext' }).code.replace(outside, (_, names, id) => {
        return names === undefined ? '' : `const ${names.replaceAll(' as ', ': ')} = requireOutside("${id}");\n`;
      });
      return code.replace(/^(?=const .* = requireOutside\()/m, prelude);
    },
  };
}

/**
 * Puts a chunk's code in a function. At the top of a module, V8 takes classes, functions and all that is exported for
 * variables, and loads and checks them at each use. Here it knows that they stay, which makes messages about 5% faster.
 * So an export keeps the value that it has once the chunk has loaded.
 */
function enclosed(chunkName) {
  const imports = /^import .*;\n/gm;
  const exports = /^export \{([^}]*)\};\n/m;
  return {
    renderChunk(source, { name }) {
      if (name !== chunkName) return null;
      const [tail, list] = exports.exec(source);
      const names = `{${list.replace(/ as [\w$]+/g, '')}}`;
      const body = source.replace(imports, '').replace(exports, '');
      return `${source.match(imports).join('')}const ${names} = (function () {\n${body}return ${names};\n})();\n${tail}`;
    },
  };
}
