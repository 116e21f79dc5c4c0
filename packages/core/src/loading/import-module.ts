import { existsSync } from 'node:fs';
import { createRequire, Module } from 'node:module';
import { dirname } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { isMainThread } from 'node:worker_threads';
import { messageOf } from '../base/errors.js';
import { importRetrying } from './import-retry.js';

type Namespace = Record<string, unknown>;

const TYPESCRIPT = /\.[cm]?tsx?([?#]|$)/;
const INSTALL_TSX = 'Run `npm install tsx`, or compile them first';
/** The codes with which Node's type stripping fails on what tsx can load: enums, `./x.js` for `x.ts`, JSX, packages. */
const NEEDS_TSX = /^ERR_(UNSUPPORTED_\w*TYPE\w*|UNKNOWN_FILE_EXTENSION|MODULE_NOT_FOUND)$/;
/** Node does not turn `import` and `export` into CommonJS either, and has no code for that. */
const MIXES_MODULE_SYSTEMS = /import statement outside a module|token 'export'|not defined in ES module scope/;

const RUNTIME_COMPILES_TYPESCRIPT = process.versions.bun !== undefined || process.versions.deno !== undefined;

/** The option by which tsx runs this program, if it does: `tsx`, or a file of the package. */
const TSX_OPTION = [...process.execArgv, ...(process.env.NODE_OPTIONS?.split(' ') ?? [])]
  .map((option) => option.replace(/^--[\w-]+=/, ''))
  .find((option) => /^tsx(\/\w+)?$|^[^\n]*[\\/]tsx[\\/]dist[\\/][\w/\\]+\.[cm]js$/.test(option));

/** Defined only in the CommonJS build, which Jest runs. */
declare const commonJsRequire: NodeJS.Require | undefined;

let hasTsx: Promise<boolean> | undefined;

/** Imports one of the program's modules. A worker does not inherit its parent's way of loading TypeScript. */
export async function importModule(given: string): Promise<Namespace> {
  const url = sourceOf(given);
  // Jest compiles the module, applies its mocks, and gives the same instance that the test has.
  if (typeof commonJsRequire === 'function') return { default: commonJsRequire(displayPath(url)) };
  if (RUNTIME_COMPILES_TYPESCRIPT) return importRetrying(url);
  const isTypeScript = TYPESCRIPT.test(url);
  const needsTsx = isTypeScript || TSX_OPTION !== undefined;
  if (needsTsx) hasTsx ??= registerTsx(url);
  const nodeStripsTypes = needsTsx && !(await hasTsx) && isTypeScript;
  if (nodeStripsTypes && !(process.features as { typescript?: unknown }).typescript) {
    throw new Error(`Actors in TypeScript files need tsx. ${INSTALL_TSX}`);
  }
  try {
    // Imported through a loader, a CommonJS module gets a `require` that fails on corecast under Node 20.
    if (!nodeStripsTypes && url.endsWith('.cts')) return { default: createRequire(url)(fileURLToPath(url)) };
    return await importRetrying(url);
  } catch (error) {
    throw explainError(error, url, nodeStripsTypes);
  }
}

/** TypeScript names a file by what it compiles to, which does not exist if the program runs from its source. */
function sourceOf(url: string): string {
  const source = url.replace(/^(file:.*\.[cm]?)js$/, '$1ts');
  return source !== url && !existsSync(new URL(url)) && existsSync(new URL(source)) ? source : url;
}

export function displayPath(url: string): string {
  return url.startsWith('file:') ? fileURLToPath(url) : url;
}

/** Resolves with whether tsx now loads the modules of this thread. */
async function registerTsx(url: string): Promise<boolean> {
  await shareWithRequire();
  if (TSX_OPTION !== undefined && isMainThread) return true;
  // The tsx that runs the program may be a global one, and a linked corecast does not see the project's.
  const manifest = [TSX_OPTION, url, import.meta.url].map(findTsx).find((found) => found !== undefined);
  if (manifest === undefined) return false;
  for (const api of ['esm', 'cjs']) {
    const file = new URL(`dist/${api}/api/index.mjs`, pathToFileURL(manifest));
    if (!existsSync(file)) {
      throw new Error(`The tsx in ${dirname(manifest)} is too old to load actors. Run \`npm install tsx@latest\``);
    }
    const { register } = await import(file.href);
    register();
  }
  return true;
}

function findTsx(from: string | undefined): string | undefined {
  try {
    return from && createRequire(from).resolve('tsx/package.json');
  } catch {
    return undefined;
  }
}

/** Under tsx, `require` would compile a second copy of corecast, whose `Actor` is not the one that runs here. */
async function shareWithRequire(): Promise<void> {
  const require = createRequire(import.meta.url);
  // The package's entry points, which lie beside this code once it is bundled.
  for (const specifier of ['./hocon.js', './index.js', './persistence.js']) {
    const filename = require.resolve(specifier);
    if (require.cache[filename] !== undefined) continue;
    const exports = await import(specifier);
    require.cache[filename] ??= Object.assign(new Module(filename), { filename, exports, loaded: true });
  }
}

/** Adds the file or the remedy to an error that leaves it out. */
function explainError(cause: unknown, url: string, nodeStripsTypes: boolean): unknown {
  const { code = '' } = Object(cause) as NodeJS.ErrnoException;
  const message = messageOf(cause);
  if (nodeStripsTypes && (NEEDS_TSX.test(code) || MIXES_MODULE_SYSTEMS.test(message))) {
    return new Error(`${message}. Actors in TypeScript that Node cannot strip need tsx. ${INSTALL_TSX}`, { cause });
  }
  if (code === 'ERR_UNKNOWN_FILE_EXTENSION' && /"\.[cm]?tsx?"/.test(message)) {
    return new Error(`${message}. Make ${displayPath(url)} a TypeScript file too, or run the program with tsx`, {
      cause,
    });
  }
  if (cause instanceof SyntaxError) return new SyntaxError(`${message}, while loading ${displayPath(url)}`, { cause });
  return cause;
}
