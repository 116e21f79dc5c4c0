/** The code that the bundler is given in place of corecast's own files. */
import { existsSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

/** corecast's files, of which this code is one once it is built. */
export const DIST = realpathSync(dirname(fileURLToPath(import.meta.url)));

/** The module list takes this file's place, since some bundlers can only load a module that exists. */
export const LIST = join(DIST, 'bundle-entry.js');

export const requireFromDist = createRequire(LIST);

export const SUBPATHS = ['index', 'cluster', 'hocon', 'inspector', 'persistence', 'testkit'];

/** May match a file that has a stand-in. `ownFile` tells for sure. */
export const OWN_FILE = new RegExp(
  String.raw`corecast[\\/]dist[\\/](commonjs[\\/])?(${SUBPATHS.join('|')}|bundle-entry)\.c?js$`,
);

export interface ModuleList {
  /** The name of the output's folder for corecast's files. */
  readonly folder: string;
  /** An expression that gives the path or URL of a file or folder of the output. */
  readonly location: string;
  readonly subpaths: readonly string[];
  /** By URL or package name, an expression that imports it. */
  readonly imports: ReadonlyMap<string, string>;
}

/** The real path of a file of this copy of corecast that has a stand-in. */
export function ownFile(id: string): string | undefined {
  const file = OWN_FILE.test(id) && existsSync(id) ? realpathSync(id) : undefined;
  return file?.startsWith(DIST + sep) ? file : undefined;
}

export function subpathFile(subpath: string): string {
  return join(DIST, `${subpath}.js`);
}

/** The file of `corecast`, `corecast/persistence` and so on. */
export function resolveSubpath(specifier: string): string | undefined {
  const subpath = SUBPATHS.find((name) => specifier === (name === 'index' ? 'corecast' : `corecast/${name}`));
  return subpath && subpathFile(subpath);
}

export function subpathStandIn(file: string): string {
  const subpath = /(\w+)\.c?js$/.exec(file)![1]!;
  if (file.endsWith('.cjs')) return `module.exports = require('../${subpath}.js');`;
  const names = Object.keys(requireFromDist(file));
  return [
    `import { subpaths } from './bundle-entry.js';`,
    ...names.map((name) => `export const ${name} = subpaths.${subpath}.${name};`),
  ].join('\n');
}

/**
 * The output's files may lie at any depth, so the folder is looked for upwards. All subpaths are loaded at once, since
 * Node cannot `require` a module while an `import()` of it is under way.
 */
export function listStandIn({ folder, location, subpaths, imports }: ModuleList): string {
  return `
const { existsSync } = process.getBuiltinModule('node:fs');
const { createRequire } = process.getBuiltinModule('node:module');
const { dirname, join } = process.getBuiltinModule('node:path');
const { fileURLToPath } = process.getBuiltinModule('node:url');

function findFrom(directory) {
  const file = join(directory, '${folder}', 'index.js');
  if (existsSync(file)) return file;
  if (dirname(directory) !== directory) return findFrom(dirname(directory));
  throw new Error('The folder ${folder} is missing. corecast/plugin wrote it with this bundle, and it must go with it');
}

const location = String(${location});
const load = createRequire(findFrom(location.startsWith('file:') ? fileURLToPath(location) : location));

load('./bundle-entry.js').register({
${Array.from(imports, ([specifier, expression]) => `  ${JSON.stringify(specifier)}: () => ${expression},`).join('\n')}
});

export const subpaths = { ${subpaths.map((name) => `${name}: load('./${name}.js')`).join(', ')} };
`;
}

/** A relative specifier, which unlike an absolute one cannot put this machine's paths into the output. */
export function specifierOf(file: string, directory: string): string {
  return `./${relative(directory, file).replaceAll(sep, '/')}`.replace(/^\.\/(?=\.\.\/)/, '');
}
