/** Imports modules from the program's bundle. Only a program that was built with `corecast/plugin` loads this file. */

type Namespace = Record<string, unknown>;

/** By the URL of a module or the name of a package, a function that runs it and gives its exports. */
type Importers = Record<string, () => Promise<Namespace>>;

/** The plugin writes this file beside corecast's own. It runs the bundle for threads, which calls `register`. */
const THREAD_BUNDLE = './thread-bundle.js';

let importers: Importers | undefined;
/** Failures are kept too. Asked again, some bundlers give the exports of a module that has run only in part. */
const imports = new Map<string, Promise<Namespace>>();

/** On the main thread the program's own bundle calls this, so corecast gets the same modules as the program has. */
export function register(given: Importers): void {
  importers = given;
  imports.clear();
}

/** What the bundle does not hold, such as an optional package that was not installed, is left to Node. */
export async function importBundled(specifier: string): Promise<Namespace> {
  if (importers === undefined) await import(new URL(THREAD_BUNDLE, import.meta.url).href);
  if (!imports.has(specifier)) imports.set(specifier, importers?.[specifier]?.() ?? import(specifier));
  return imports.get(specifier)!;
}
