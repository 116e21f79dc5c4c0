/** The files of the output's folder for corecast: its own, and those of the packages that it loads by path. */
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { DIST, requireFromDist } from './stand-ins.js';

/** The optional packages that are bundled if they are installed, by the subpath that needs them. Addons cannot be. */
const OPTIONAL_PACKAGES: Record<string, readonly string[]> = {
  index: ['@opentelemetry/api', 'prom-client'],
  cluster: ['@nats-io/jetstream', '@nats-io/kv', '@nats-io/transport-node'],
  persistence: ['pg'],
};

/** piscina starts a thread from a file of its own, and msgpackr must be a copy that the program cannot reach. */
const COPIED_PACKAGES = [
  { name: 'piscina', specifier: 'piscina', main: 'dist/main.js', files: /^dist\/.*\.js$/ },
  { name: 'msgpackr', specifier: 'msgpackr/index-no-eval', main: 'dist/index-no-eval.cjs' },
];

const NOT_AT_RUN_TIME = /\.map$|\.d\.c?ts$|^(commonjs|types)\/|^(cli|internal|plugin)\.js$/;

export function installedPackages(subpaths: readonly string[]): string[] {
  return subpaths.flatMap((subpath) => OPTIONAL_PACKAGES[subpath] ?? []).filter(isInstalled);
}

/**
 * Gives each file's text by its path in the folder.
 * @param threadBundle the specifier of the thread bundle, from the folder
 */
export function runtimeFiles(threadBundle: string, subpaths: readonly string[]): Map<string, string> {
  const files = new Map<string, string>();
  for (const path of filesIn(DIST)) {
    if (!NOT_AT_RUN_TIME.test(path)) files.set(path, redirect(readCode(join(DIST, path))));
  }
  for (const { name, specifier, main, files: pattern } of COPIED_PACKAGES) {
    const root = dirname(dirname(requireFromDist.resolve(specifier)));
    const paths = filesIn(root).filter(
      (path) => ['package.json', 'LICENSE', main].includes(path) || pattern?.test(path),
    );
    for (const path of paths) files.set(`${name}/${path}`, readCode(join(root, path)));
  }
  // The bundle loads the subpaths with `require`, which fails on a module that another import is still loading.
  const imports = [...subpaths.map((name) => `./${name}.js`), threadBundle];
  files.set('thread-bundle.js', imports.map((specifier) => `import ${JSON.stringify(specifier)};\n`).join(''));
  return files.set('package.json', '{ "type": "module" }\n');
}

/** Leads corecast's imports of other packages to their copies, or into the bundle. */
function redirect(code: string): string {
  let result = code;
  for (const { name, specifier, main } of COPIED_PACKAGES) {
    result = result.replaceAll(`("${specifier}")`, `("./${name}/${main}")`);
  }
  for (const name of Object.values(OPTIONAL_PACKAGES).flat()) {
    const bundled = `import("./bundle-entry.js").then((bundle) => bundle.importBundled("${name}"))`;
    result = result.replaceAll(`import("${name}")`, bundled);
  }
  return result;
}

/** Source maps are left out, as they are several times the size of the code. */
function readCode(file: string): string {
  return readFileSync(file, 'utf8').replace(/^\/\/# sourceMappingURL=.*$/m, '');
}

function filesIn(directory: string): string[] {
  return readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) =>
      join(parentPath, name)
        .slice(directory.length + 1)
        .replaceAll(sep, '/'),
    );
}

function isInstalled(name: string): boolean {
  try {
    requireFromDist.resolve(name);
    return true;
  } catch {
    return false;
  }
}
