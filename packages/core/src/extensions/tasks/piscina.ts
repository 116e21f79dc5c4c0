import { realpathSync } from 'node:fs';
import { createRequire } from 'node:module';

/**
 * Loads piscina by its real path. Node starts piscina's worker from there, so under `--preserve-symlinks` any other path
 * would give a second copy, which has neither the worker's data nor its symbols.
 */
export function loadPiscina(): typeof import('piscina') {
  const require = createRequire(import.meta.url);
  return require(realpathSync(require.resolve('piscina')));
}
