/** esbuild lets a plugin neither see the modules of a build nor add an entry, so both take further builds. */
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, extname, join, resolve } from 'node:path';
import type { BuildOptions, Loader, OutputFile, Plugin, PluginBuild } from 'esbuild';
import { createEsbuildPlugin } from 'unplugin';
import { Program } from './program.js';
import { SCRIPT } from './references.js';
import { LIST, resolveSubpath } from './stand-ins.js';

/** Without it, a CommonJS module in an ES bundle cannot load Node's modules. */
const DEFINE_REQUIRE = `const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);`;

const ONLY_THE_LIST: BuildOptions = { entryPoints: [LIST], entryNames: undefined, stdin: undefined, outdir: undefined };

export async function setUpEsbuild(build: PluginBuild): Promise<void> {
  const options = build.initialOptions;
  const { entryPoints, outfile, format, platform, banner, absWorkingDir: root = process.cwd() } = options;
  if (platform !== 'node' || !options.bundle || (options.outdir ?? outfile) === undefined) {
    throw new Error("corecast/plugin needs the options bundle: true, platform: 'node', and outdir or outfile");
  }
  const isEsm = format === 'esm';
  options.keepNames = true;
  if (isEsm && !/\brequire\b/.test(banner?.js ?? '')) {
    options.banner = { ...banner, js: [banner?.js, DEFINE_REQUIRE].filter(Boolean).join('\n') };
  }

  const program = new Program();
  const identity = [entryPoints, outfile, format];
  program.configure({ root, identity, location: isEsm ? 'import.meta.url' : '__filename', keepsNames: true });
  const inner = innerPlugin(program, options);
  await inner.setup(build);

  const outdir = resolve(root, options.outdir ?? dirname(outfile!));
  const threadBundle = `${program.folder}/threads.${isEsm ? 'mjs' : 'cjs'}`;
  let threadFiles: OutputFile[] = [];

  async function buildInMemory(overrides: BuildOptions) {
    const plugins = options.plugins!.map((plugin) => (plugin.name === inner.name ? inner : withoutOnEnd(plugin)));
    const inMemory = { write: false, metafile: true, logLevel: 'silent', splitting: false } as const;
    const { metafile, outputFiles } = await build.esbuild.build({ ...options, plugins, ...overrides, ...inMemory });
    const entries = Object.values(metafile.outputs).flatMap(({ entryPoint }) => entryPoint ?? []);
    const absolute = (paths: string[]) => paths.map((path) => resolve(root, path));
    return { files: absolute(Object.keys(metafile.inputs)), entries: absolute(entries), outputFiles };
  }

  async function buildThreadBundle(): Promise<void> {
    program.clear();
    const { files, entries } = await buildInMemory({ minify: false, sourcemap: false });
    // A module that only the list imports may name further ones.
    while (program.update(files, entries)) {
      const threads = await buildInMemory({ ...ONLY_THE_LIST, outfile: join(outdir, threadBundle) });
      files.push(...threads.files);
      threadFiles = threads.outputFiles;
    }
  }

  build.onStart(() =>
    buildThreadBundle().catch((error) => {
      if (!Array.isArray(error.errors)) throw error;
      return { errors: error.errors };
    }),
  );

  build.onEnd(async ({ errors, outputFiles }) => {
    if (errors.length > 0 || !program.hasCorecast) return;
    const files = program.files(threadBundle).map(([path, text]) => outputFile(join(outdir, path), text));
    if (options.write === false) outputFiles!.push(...threadFiles, ...files);
    else await Promise.all([...threadFiles, ...files].map(write));
  });
}

/** The hooks that the further builds have too. */
function innerPlugin(program: Program, options: BuildOptions): Plugin {
  const loader = (_: string, file: string) => options.loader?.[extname(file)] ?? (SCRIPT.exec(file)![1] as Loader);
  // Whatever `external` and `packages` say. unplugin's own `resolveId` would put absolute paths into the output.
  const setup = ({ onResolve }: PluginBuild) =>
    onResolve({ filter: /^corecast(\/|$)/ }, ({ path }) => ({ path: resolveSubpath(path) }));
  return createEsbuildPlugin(() => ({ ...program.hooks(), esbuild: { onLoadFilter: SCRIPT, loader, setup } }))();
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
