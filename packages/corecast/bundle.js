/**
 * Bundles the workspaces' TypeScript into a few files with source maps. Every thread loads corecast anew, and Node takes
 * about a millisecond for each module, which would be most of a thread's start.
 */
import { cpSync, readdirSync, rmSync } from 'node:fs';
import { basename, isAbsolute } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'rolldown';

const inPackages = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const dist = inPackages('corecast/dist');

/** The files that a thread or a process starts from. */
const entriesIn = (directory) =>
  readdirSync(inPackages(directory), { recursive: true })
    .filter((file) => file.endsWith('-entry.ts'))
    .map((file) => `${directory}/${file}`);

/**
 * These share no chunk. webpack scans what a config imports, and warns of each computed `import()` there. And a relay and
 * its child's main thread use a tenth of the kernel, which would otherwise be compiled three times for each process.
 */
const STANDALONE = [
  'corecast/src/plugin.ts',
  'core/src/node/process/relay-entry.ts',
  'core/src/node/process/process-entry.ts',
].map(inPackages);

const ENTRIES = [
  'corecast/src/index.ts',
  'corecast/src/cluster.ts',
  'corecast/src/hocon.ts',
  'corecast/src/inspector.ts',
  'corecast/src/persistence.ts',
  'corecast/src/testkit.ts',
  'corecast/src/internal.ts',
  'corecast/src/cli.ts',
  // The runtime loads these by URL, so each must be a file of its own.
  'core/src/node/node-environment.ts',
  'core/src/loading/import-hooks.ts',
  ...['core/src', 'persistence/src'].flatMap(entriesIn),
]
  .map(inPackages)
  .filter((entry) => !STANDALONE.includes(entry));

/**
 * The small CommonJS packages that every thread needs. To import one, Node 20 compiles a lexer and scans its source for
 * exports, which adds a quarter to the CPU time of a system's start. All other packages are loaded on first use.
 */
const INLINED = ['comlink', 'denque'];

const isGenerated = (id) => id.startsWith('\0');
const isPackage = (id) => !id.startsWith('.') && !isAbsolute(id);

/**
 * The built-in modules that every thread needs. To import one, Node wraps it in an ES module and reads all its exports,
 * some of which load further modules. That comes to several milliseconds, so the bundle reads only the exports that it uses.
 */
const LAZY_BUILTINS = 'async_hooks buffer events fs module os path perf_hooks timers url util util/types worker_threads'
  .split(' ')
  .map((name) => `node:${name}`);

const lazyBuiltins = {
  name: 'lazy-builtins',
  resolveId: (id) => (LAZY_BUILTINS.includes(id) ? `\0${id}` : null),
  load(id) {
    if (!id.startsWith('\0node:')) return null;
    const name = id.slice(1);
    const exportOf = (key) => `export const ${key} = /* @__PURE__ */ Reflect.get(builtin, '${key}');`;
    const keys = Object.keys(process.getBuiltinModule(name));
    return [`const builtin = process.getBuiltinModule('${name}');`, ...keys.map(exportOf)].join('\n');
  },
};

const inputOptions = {
  platform: 'node',
  external: (id) =>
    isPackage(id) && !LAZY_BUILTINS.includes(id) && !['@corecast', ...INLINED].includes(id.split('/')[0]),
  plugins: [lazyBuiltins],
  resolve: {
    alias: Object.fromEntries(
      readdirSync(inPackages('')).map((name) => [`@corecast/${name}`, inPackages(`${name}/src`)]),
    ),
  },
  // No module is imported for its effects alone, so an `index.ts` brings in only the modules that are used.
  treeshake: { moduleSideEffects: false },
  checks: { circularDependency: true, pluginTimings: false },
  // Any warning, such as that of an import cycle, fails the build.
  onLog: (level, log, handle) => handle(level === 'warn' ? 'error' : level, log),
};

/** A chunk for the code that an entry needs at once. Chunks that are listed earlier keep theirs. */
async function chunkFor(name, entry) {
  const input = inPackages(entry);
  const { output } = await build({ ...inputOptions, input, write: false });
  const chunks = new Set([output[0]]);
  for (const { imports } of chunks) {
    for (const chunk of output) if (imports.includes(chunk.fileName)) chunks.add(chunk);
  }
  const ids = new Set([...chunks].flatMap(({ moduleIds }) => moduleIds));
  return { name, test: (id) => (ids.has(id) || isGenerated(id)) && !ENTRIES.includes(id) };
}

/** A chunk for the rest of a workspace's code that several entries share. */
function sharedChunk(name, workspace) {
  return { name, minShareCount: 2, test: (id) => id.startsWith(inPackages(`${workspace}/`)) };
}

await build({
  ...inputOptions,
  input: ENTRIES,
  preserveEntrySignatures: 'allow-extension',
  output: {
    dir: dist,
    chunkFileNames: '[name].js',
    codeSplitting: {
      // Each thread loads only the chunks that it needs, and the main thread starts a worker as soon as it has the first.
      groups: await Promise.all([
        chunkFor('api', 'corecast/src/index.ts'),
        chunkFor('parser', 'corecast/src/hocon.ts'),
        chunkFor('codec', 'core/src/extensions/tasks/task-entry.ts'),
        chunkFor('runtime', 'core/src/node/worker-entry.ts'),
        sharedChunk('system', 'core'),
        sharedChunk('journal', 'persistence'),
      ]),
    },
    comments: false,
    // Errors and stats show the names of classes, which the bundler would change if two collide.
    keepNames: true,
    sourcemap: true,
  },
  experimental: { attachDebugInfo: 'none' },
});
for (const input of STANDALONE) {
  // With `file`, a second chunk fails the build. `keepNames` would give the plugin one, and nothing shows its names.
  const name = basename(input, '.ts');
  const output = { file: `${dist}/${name}.js`, comments: false, keepNames: name !== 'plugin', sourcemap: true };
  await build({ ...inputOptions, input, output, experimental: { attachDebugInfo: 'none' } });
}
cpSync(inPackages('../configs/reference.conf'), `${dist}/reference.conf`);
cpSync(inPackages('inspector/dist/page'), `${dist}/page`, { recursive: true });
for (const name of INLINED) {
  cpSync(new URL('LICENSE', import.meta.resolve(`${name}/package.json`)), `${dist}/licenses/${name}.txt`);
}
// The command has no API, so its declarations are not shipped.
rmSync(`${dist}/cli`, { recursive: true });
