/** In Rollup and Vite, the thread bundle is one more entry of the same build, and shares its chunks with the program. */
import { basename, dirname, extname, isAbsolute } from 'node:path';
import type { UnpluginOptions, VitePlugin } from 'unplugin';
import type { Rolldown } from 'vite';
import { Program } from './program.js';
import { LIST, ownFile, resolveSubpath } from './stand-ins.js';

type Context = Rolldown.PluginContext;

/** For a cached module, the CommonJS plugin waits for its imports. The list would then be waiting for itself. */
const UNCACHED_STAND_INS = {
  shouldTransformCachedModule: { order: 'pre', handler: ({ id }: { id: string }) => (ownFile(id) ? true : null) },
} as const;

export function forRollup(): UnpluginOptions {
  const program = new Program();
  let root = process.cwd();
  let inputs: string[] = [];
  let threadBundle: string | undefined;

  const hooks = {
    buildStart({ input }) {
      inputs = Object.values(input);
      threadBundle = undefined;
      program.configure({ root, identity: input, location: 'import.meta.url' });
    },
    // Vite would leave corecast out of a build for the server, and Rollup alone finds no package.
    resolveId: resolveSubpath,
    buildEnd(error) {
      if (error !== undefined || threadBundle !== undefined) return;
      program.update([...this.getModuleIds()], []);
      program.checkNotExternal();
    },
    outputOptions: (options) => (threadBundle === undefined ? null : withChunks(options)),
    // Last, since Vite drops the assets of a build for the server.
    generateBundle: {
      order: 'post',
      handler() {
        if (threadBundle === undefined) return;
        for (const [fileName, source] of program.files(this.getFileName(threadBundle))) {
          this.emitFile({ type: 'asset', fileName, source });
        }
      },
    },
  } satisfies Partial<VitePlugin>;

  async function beforeList(context: Context): Promise<void> {
    threadBundle = context.emitFile({ type: 'chunk', id: LIST, name: 'threads' });
    const resolved = await Promise.all(inputs.map((input) => context.resolve(input, undefined, { isEntry: true })));
    const entries = resolved.flatMap((entry) => entry?.id ?? []);
    program.update(await loadAll(context, program, [...entries, ...context.getModuleIds()]), entries);
  }

  return {
    ...program.hooks(beforeList),
    rollup: { ...hooks, ...UNCACHED_STAND_INS },
    vite: {
      ...hooks,
      ...UNCACHED_STAND_INS,
      // Vite's dev server and vitest run the source files, which need no plugin.
      apply: 'build',
      configResolved(config) {
        root = config.root;
      },
    },
  };
}

/** Loads all that these modules import or name, and gives the ids. The list is left out, as it is waiting for this. */
async function loadAll(context: Context, program: Program, ids: readonly string[]): Promise<string[]> {
  const seen = new Set<string>();
  async function visit(id: string): Promise<void> {
    const isExternal = !isAbsolute(id) && !id.startsWith('\0');
    if (seen.has(id) || isExternal || ownFile(id) === LIST) return;
    seen.add(id);
    if (ownFile(id) === id && id.endsWith('.js')) return;
    const { importedIds, dynamicallyImportedIds } = await context.load({ id, resolveDependencies: true });
    await Promise.all([...importedIds, ...dynamicallyImportedIds, ...program.namedBy(id)].map(visit));
  }
  await Promise.all(ids.map(visit));
  return [...seen];
}

/** The output must be several files, even if one was asked for. Each needs the extension by which Node tells its format. */
function withChunks({ file, inlineDynamicImports: _, ...options }: Rolldown.OutputOptions): Rolldown.OutputOptions {
  if (options.codeSplitting === false) delete options.codeSplitting;
  const entryFileNames = file === undefined ? options.entryFileNames : basename(file);
  if (typeof entryFileNames !== 'string') return options;
  const dir = file === undefined ? options.dir : dirname(file);
  return { chunkFileNames: `[name]-[hash]${extname(entryFileNames)}`, ...options, dir, entryFileNames };
}
