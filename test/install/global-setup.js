/** Packs corecast once for all test files, into a folder outside the checkout that also holds their projects. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export default function setup({ config: { root }, provide }) {
  const kept = process.env.KEEP_PROJECTS;
  if (kept) mkdirSync(kept, { recursive: true });
  const scratch = realpathSync(kept || mkdtempSync(join(tmpdir(), 'corecast-install-')));

  // What a deleted source file leaves behind. A test checks that it is not packed.
  for (const name of ['core', 'corecast']) writeFileSync(join(root, 'packages', name, 'dist/deleted-source.js'), '');
  const options = { cwd: root, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] };
  const [{ filename, files }] = JSON.parse(
    execFileSync('npm', ['pack', '--json', '--loglevel=error', '--pack-destination', scratch], options),
  );

  provide('scratch', scratch);
  provide('tarball', { path: join(scratch, filename), files: files.map(({ path }) => path) });
  return () => {
    if (!kept) rmSync(scratch, { recursive: true, force: true });
  };
}
