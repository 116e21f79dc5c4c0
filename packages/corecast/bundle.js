/**
 * Bundles the workspaces' TypeScript into a few files with source maps. Every thread loads corecast anew, and Node takes
 * about a millisecond for each module, which would be most of a thread's start.
 */
import { cpSync, readdirSync, rmSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'rolldown';

const inPackages = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const dist = inPackages('corecast/dist');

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
  'core/src/node/worker-entry.ts',
  'core/src/loading/import-hooks.ts',
  'core/src/extensions/tasks/task-entry.ts',
  'persistence/src/journal-entry.ts',
].map(inPackages);

/**
 * The small CommonJS packages that every thread needs. To import one, Node 20 compiles a lexer and scans its source for
 * exports, which adds a quarter to the CPU time of a system's start. All other packages are loaded on first use.
 */
const INLINED = ['comlink', 'denque'];

const isPackage = (id) => !id.startsWith('.') && !isAbsolute(id);

/** A chunk for the code of these workspaces that several entries share. What only one entry uses stays in that entry. */
function sharedChunk(name, ...workspaces) {
  const folders = workspaces.map((workspace) => inPackages(`${workspace}/`));
  return { name, minShareCount: 2, test: (id) => folders.some((folder) => id.startsWith(folder)) };
}

await build({
  input: ENTRIES,
  platform: 'node',
  external: (id) => isPackage(id) && !['@corecast', ...INLINED].includes(id.split('/')[0]),
  resolve: {
    alias: Object.fromEntries(
      readdirSync(inPackages('')).map((name) => [`@corecast/${name}`, inPackages(`${name}/src`)]),
    ),
  },
  checks: { circularDependency: true, pluginTimings: false },
  // Any warning, such as that of an import cycle, fails the build.
  onLog: (level, log, handle) => handle(level === 'warn' ? 'error' : level, log),
  output: {
    dir: dist,
    chunkFileNames: '[name].js',
    codeSplitting: {
      groups: [
        sharedChunk('parser', 'hocon'),
        sharedChunk('runtime', 'wire', 'core'),
        sharedChunk('journal', 'persistence'),
      ],
    },
    comments: false,
    // Errors and stats show the names of classes, which the bundler would change if two collide.
    keepNames: true,
    sourcemap: true,
  },
  experimental: { attachDebugInfo: 'none' },
});
cpSync(inPackages('../configs/reference.conf'), `${dist}/reference.conf`);
cpSync(inPackages('inspector/dist/page'), `${dist}/page`, { recursive: true });
for (const name of INLINED) {
  cpSync(new URL('LICENSE', import.meta.resolve(`${name}/package.json`)), `${dist}/licenses/${name}.txt`);
}
// The command has no API, so its declarations are not shipped.
rmSync(`${dist}/cli`, { recursive: true });
