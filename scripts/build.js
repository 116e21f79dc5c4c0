/** Builds what has changed. It prints only a failure, and only to standard error. */
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { root, turbo } from './tools.js';

/** The bundled files that have no source file of the same name, besides the entries of threads and processes. */
const BUNDLED = [
  'rolldown-runtime',
  'api',
  'parser',
  'codec',
  'runtime',
  'system',
  'node-environment',
  'journal',
  'import-hooks',
  join('page', 'main'),
];

turbo(['build', 'build:examples']);
for (const name of readdirSync(join(root, 'packages'))) removeOrphans(join(root, 'packages', name));

/** Neither tsc nor turbo's cache removes the output of a deleted source, and it would be packed. */
function removeOrphans(directory) {
  const dist = join(directory, 'dist');
  if (!existsSync(dist)) return;
  const sources = existsSync(join(directory, 'src')) ? join(directory, 'src') : directory;
  for (const output of readdirSync(dist, { recursive: true })) {
    const stem = /^(.*?)\.(js|js\.map|d\.ts)$/.exec(output)?.[1];
    if (stem === undefined || BUNDLED.includes(stem) || /^\w+-entry$/.test(stem)) continue;
    if (!existsSync(join(sources, `${stem}.ts`))) rmSync(join(dist, output), { force: true });
  }
}
