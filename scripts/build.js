/** Builds what has changed. It prints only a failure, and only to standard error. */
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { root, turbo } from './tools.js';

turbo(['build', 'build:examples']);
// The public package's files are bundles, which have no one source.
const compiled = readdirSync(join(root, 'packages')).filter((name) => name !== 'corecast');
for (const name of compiled) removeOrphans(join(root, 'packages', name));

/** Neither tsc nor turbo's cache removes the output of a deleted source, and it would be packed. */
function removeOrphans(directory) {
  const dist = join(directory, 'dist');
  if (!existsSync(dist)) return;
  const sources = existsSync(join(directory, 'src')) ? join(directory, 'src') : directory;
  for (const output of readdirSync(dist, { recursive: true })) {
    const stem = /^(.*?)\.(js|d\.ts)$/.exec(output)?.[1];
    if (stem !== undefined && !existsSync(join(sources, `${stem}.ts`))) rmSync(join(dist, output), { force: true });
  }
}
