/** Makes a fresh or changed checkout ready to run. Standard output is left to the program that follows. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { npm, root } from './tools.js';

if (!isInstalled()) {
  console.error('Installing dependencies and building…');
  npm(['install', '--no-save', '--include=dev', '--include=optional', '--no-audit', '--no-fund', '--loglevel=error']);
}
await import('./build.js');

/** Whether each package that the lockfile wants on every platform is there, at its version. */
function isInstalled() {
  const read = (...path) => JSON.parse(readFileSync(join(root, ...path), 'utf8'));
  // npm writes this file last, so an interrupted install has none.
  if (!existsSync(join(root, 'node_modules', '.package-lock.json'))) return false;
  return Object.entries(read('package-lock.json').packages).every(([path, { version, optional, link }]) => {
    if (optional || !path.includes('node_modules/')) return true;
    return existsSync(join(root, path, 'package.json')) && (link || read(path, 'package.json').version === version);
  });
}
