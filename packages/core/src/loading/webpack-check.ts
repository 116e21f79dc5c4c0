import { existsSync, readFileSync } from 'node:fs';
import { BUNDLE_URL, USE_PLUGIN } from '../base/bundled.js';

/** The names that webpack gives a module's imports, unless it minifies. */
const WEBPACK_IMPORT = /\w__WEBPACK_IMPORTED_MODULE_\d|__WEBPACK_EXTERNAL_MODULE_\w|\w_namespaceObject\b/;

/**
 * webpack turns `import.meta.url` into the URL of the source file. Threads would run that file, so the program would
 * work where it was built and nowhere else.
 */
export function checkNotMovedByWebpack(type: { readonly name: string }, url: string): void {
  if (!url.startsWith('file:') || url.startsWith(BUNDLE_URL)) return;
  if (!WEBPACK_IMPORT.test(Function.prototype.toString.call(type))) return;
  const file = new URL(url);
  if (existsSync(file) && WEBPACK_IMPORT.test(readFileSync(file, 'utf8'))) return;
  throw new Error(`${type.name} is in a webpack bundle, and its module is outside it. To bundle it, ${USE_PLUGIN}`);
}
