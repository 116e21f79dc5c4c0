/** esbuild lets a plugin neither see the modules of a build nor add an entry, so both take further builds. */
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, extname, join, resolve } from 'node:path';
import type { BuildOptions, Loader, OutputFile, Plugin, PluginBuild } from 'esbuild';
import { createEsbuildPlugin, type UnpluginOptions } from 'unplugin';
import { Program } from './program.js';
import { SCRIPT } from './references.js';
import { LIST } from './stand-ins.js';

/** Without it, a CommonJS module in an ES bundle cannot load Node's modules. */
const DEFINE_REQUIRE = `const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);`;

export function forEsbuild(): UnpluginOptions {
  const program = new Program();
  let loaders: BuildOptions['loader'];
  const loader = (_: string, file: string) => loaders?.[extname(file)] ?? (SCRIPT.exec(file)![1] as Loader);
  const hooks = { ...program.hooks(), esbuild: { onLoadFilter: SCRIPT, loader } };
  function setup(build: PluginBuild): void {
    loaders = build.initialOptions.loader;
    setUp(build, program, createEsbuildPlugin(() => hooks)());
  }
  return { ...hooks, esbuild: { ...hooks.esbuild, setup } };
}

/** @param inner this plugin as the further builds get it */
function setUp(
  { esbuild, initialOptions: options, onStart, onEnd }: PluginBuild,
  program: Program,
  inner: Plugin,
): void {
  const { entryPoints, outfile, format, platform, banner, absWorkingDir: root = process.cwd() } = options;
  if (platform !== 'node' || !options.bundle || (options.outdir ?? outfile) === undefined) {
    throw new Error("corecast/plugin needs the options bundle: true, platform: 'node', and outdir or outfile");
  }
  const isEsm = format === 'esm';
  const outdir = resolve(root, options.outdir ?? dirname(outfile!));
  const identity = [entryPoints, outfile, format];
  program.configure({ root, identity, location: isEsm ? 'import.meta.url' : '__filename', keepsNames: true });
  options.keepNames = true;
  if (isEsm && !/\brequire\b/.test(banner?.js ?? '')) {
    options.banner = { ...banner, js: [banner?.js, DEFINE_REQUIRE].filter(Boolean).join('\n') };
  }

  const threadBundle = `${program.folder}/threads.${isEsm ? 'mjs' : 'cjs'}`;
  let threadFiles: OutputFile[] = [];

  async function buildFurther(overrides: BuildOptions) {
    const plugins = options.plugins!.map((plugin) => (plugin.name === inner.name ? inner : withoutOnEnd(plugin)));
    const silent = { write: false, metafile: true, logLevel: 'silent' } as const;
    const { metafile, outputFiles } = await esbuild.build({ ...options, plugins, ...overrides, ...silent });
    const entries = Object.values(metafile.outputs).flatMap(({ entryPoint }) => entryPoint ?? []);
    const absolute = (paths: string[]) => paths.map((path) => resolve(root, path));
    return { files: absolute(Object.keys(metafile.inputs)), entries: absolute(entries), outputFiles };
  }

  async function buildThreadBundle(): Promise<void> {
    // An empty list, since the last build's may name a file that is gone.
    program.update([], []);
    const { files, entries } = await buildFurther({ splitting: false, minify: false, sourcemap: false });
    const asOnlyEntry = { entryPoints: [LIST], stdin: undefined, outdir: undefined, splitting: false };
    // A module that only the list imports may name further ones.
    for (let more: string[] = []; program.update([...files, ...more], entries) && program.hasCorecast; ) {
      ({ files: more, outputFiles: threadFiles } = await buildFurther({
        ...asOnlyEntry,
        outfile: join(outdir, threadBundle),
      }));
    }
    program.checkNotExternal();
  }

  onStart(() =>
    buildThreadBundle().catch((error) => {
      if (!Array.isArray(error.errors)) throw error;
      return { errors: error.errors };
    }),
  );

  onEnd(async ({ errors, outputFiles }) => {
    if (errors.length > 0 || !program.hasCorecast) return;
    const files = program.files(threadBundle).map(([path, text]) => outputFile(join(outdir, path), text));
    if (options.write === false) outputFiles!.push(...threadFiles, ...files);
    else await Promise.all([...threadFiles, ...files].map(write));
  });
}

/** Such callbacks copy files or start the program, which should happen once. */
function withoutOnEnd(plugin: Plugin): Plugin {
  return { name: plugin.name, setup: (build) => plugin.setup({ ...build, onEnd() {} }) };
}

function outputFile(path: string, text: string): OutputFile {
  return { path, text, contents: Buffer.from(text), hash: '' };
}

async function write({ path, contents }: OutputFile): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, contents);
}
