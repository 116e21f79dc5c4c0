/** What corecast knows of bundlers at run time. `corecast/src/plugin.ts` says how a bundled program works. */

/**
 * In a bundle, a module's URL is this and its path in the project. No such file exists. It is a file URL so that a
 * program can convert it to a path and back, and it has a drive so that this works on Windows too.
 */
export const BUNDLE_URL = 'file:///B:/bundle/';

export const USE_PLUGIN = 'add corecast/plugin to the build, as docs/loading.md shows';

export function bundledWithoutPlugin(options?: ErrorOptions): Error {
  return new Error(`corecast is in a bundle, where it cannot find its own files. To bundle it, ${USE_PLUGIN}`, options);
}

declare const __webpack_require__: unknown;

/** The folder of corecast's files, once it is built. */
export const OWN_DIRECTORY = directoryOf(import.meta.url);

/** In a bundle, webpack makes `import.meta.url` a path of the machine that built it, and esbuild may leave it out. */
export function directoryOf(url: string | undefined): URL {
  if (url === undefined || typeof __webpack_require__ === 'function') throw bundledWithoutPlugin();
  return new URL('.', url);
}
