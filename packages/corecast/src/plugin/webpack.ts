/** In webpack, the thread bundle is one more entry of the same compilation. */
import { promisify } from 'node:util';
import type { UnpluginOptions, WebpackCompiler } from 'unplugin';
import { Program } from './program.js';
import { LIST, ownFile, specifierOf } from './stand-ins.js';

/** The parts of webpack's types that are used here. */
interface Module {
  readonly resource?: string;
  readonly layer: string | null;
  readonly buildInfo: { cacheable: boolean };
}

interface Compilation {
  readonly modules: Set<Module>;
  readonly entries: Map<string, { dependencies: object[] }>;
  readonly moduleGraph: { getModule(dependency: object): Module | null };
  readonly hooks: Record<
    'succeedModule' | 'processAssets',
    { tap(options: unknown, run: (module: Module) => void): void }
  >;
  addEntry(context: string, dependency: object, options: object, done: (error: unknown) => void): void;
  addModuleTree(tree: object, done: (error: unknown) => void): void;
  rebuildModule(module: Module, done: (error: unknown) => void): void;
  emitAsset(path: string, source: object, info: object): void;
}

export function forWebpack(): UnpluginOptions {
  const program = new Program();
  return { ...program.hooks(), webpack: (compiler) => setUp(compiler, program) };
}

function setUp(compiler: WebpackCompiler, program: Program): void {
  const { context: root, options, hooks, webpack } = compiler;
  const identity = [options.name, options.entry, options.output.filename];
  program.configure({ root, identity, location: '__webpack_base_uri__' });
  const threadBundle = () => `${program.folder}/threads.${options.output.module ? 'mjs' : 'cjs'}`;

  hooks.thisCompilation.tap('corecast', (compilation: Compilation) => {
    program.clear();
    // A module that came from webpack's cache would not pass the plugin, which must learn what it names.
    compilation.hooks.succeedModule.tap('corecast', ({ resource = '', buildInfo }) => {
      if (program.namedBy(resource).length > 0 || ownFile(resource) === LIST) buildInfo.cacheable = false;
    });
    // After the minifier, which would rename corecast's classes.
    const stage = webpack.Compilation.PROCESS_ASSETS_STAGE_SUMMARIZE;
    compilation.hooks.processAssets.tap({ name: 'corecast', stage }, () => {
      if (!program.hasCorecast) return;
      for (const [path, text] of program.files(threadBundle())) {
        compilation.emitAsset(path, new webpack.sources.RawSource(text), { minimized: true });
      }
    });
  });

  // Last, since other plugins add entries in this hook too.
  hooks.finishMake.tapPromise({ name: 'corecast', stage: Infinity }, async (compilation: Compilation) => {
    const lists = () => [...compilation.modules].filter(({ resource = '' }) => ownFile(resource) === LIST);
    // A framework may compile the server's code in a layer that has rules of its own.
    const layer = lists()[0]?.layer ?? undefined;
    const dependencyOn = (file: string) => webpack.EntryPlugin.createDependency(specifierOf(file, root), {});
    await loadAll(compilation, program, (file) => {
      const tree = { context: root, dependency: dependencyOn(file), contextInfo: { issuerLayer: layer } };
      return promisify(compilation.addModuleTree).call(compilation, tree);
    });
    program.checkNotExternal();
    if (!program.hasCorecast) return;
    await Promise.all(lists().map((list) => promisify(compilation.rebuildModule).call(compilation, list)));
    const entry = { name: program.folder, filename: threadBundle(), layer };
    await promisify(compilation.addEntry).call(compilation, root, dependencyOn(LIST), entry);
  });
}

/** Adds the modules that are named and not imported, which may name further ones. */
async function loadAll(
  compilation: Compilation,
  program: Program,
  add: (file: string) => Promise<void>,
): Promise<void> {
  const entries = [...compilation.entries.values()]
    .flatMap(({ dependencies }) => dependencies)
    .flatMap((dependency) => compilation.moduleGraph.getModule(dependency)?.resource ?? []);
  const files = () => [...compilation.modules].flatMap(({ resource }) => resource ?? []);
  while (program.update(files(), entries)) await Promise.all(program.modules.map(add));
}
