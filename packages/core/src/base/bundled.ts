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
