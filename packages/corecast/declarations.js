/**
 * Gathers the declarations that the subpaths need from all workspaces into dist/types, with relative imports, which
 * every kind of module resolution follows.
 *
 * There is one set, since two would declare two incompatible `Actor` types. It is CommonJS, since an ES module may
 * import that, but not the other way round.
 */
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { dist, SUBPATHS } from './subpaths.js';

/** As tsc prints one after `from`, `import`, `import(` or `declare module`, on a line that is no comment. */
const OWN_SPECIFIER = /(?<=^(?!\s*\/?\*).*\b(?:from |import |import\(|module )['"])(?:\.\.?|@corecast)\/[^'"]+/gm;
/** These spare a program from listing them in its tsconfig.json. */
const REFERENCES = '/// <reference types="node" />\n/// <reference lib="esnext.disposable" />\n';

const packages = resolve(dist, '../..');

/** A module is named by the path of its compiled `.js` file in its workspace. */
function gatheredPath(module) {
  const [workspace, , ...path] = relative(packages, module).split(sep);
  return join(dist, 'types', workspace, ...path).replace(/\.js$/, '.d.cts');
}

function specifierOf(module, importer) {
  const path = relative(dirname(importer), gatheredPath(module)).replaceAll(sep, '/');
  return (path.startsWith('.') ? path : `./${path}`).replace(/\.d\.cts$/, '.cjs');
}

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

const modules = new Set(SUBPATHS.map((name) => join(dist, `${name}.js`)));
for (const module of modules) {
  const declarations = readFileSync(module.replace(/\.js$/, '.d.ts'), 'utf8');
  const path = gatheredPath(module);
  const redirect = (specifier) => {
    const isRelative = specifier.startsWith('.');
    const imported = isRelative ? resolve(dirname(module), specifier) : createRequire(module).resolve(specifier);
    modules.add(imported);
    return specifierOf(imported, path);
  };
  write(path, declarations.replace(OWN_SPECIFIER, redirect));
}

for (const file of readdirSync(dist, { recursive: true })) if (file.endsWith('.d.ts')) rmSync(join(dist, file));
for (const name of SUBPATHS) {
  for (const path of [join(dist, `${name}.d.ts`), join(dist, 'commonjs', `${name}.d.cts`)]) {
    write(path, `${REFERENCES}export * from '${specifierOf(join(dist, `${name}.js`), path)}';\n`);
  }
}
