import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { applyCuts } from './cuts.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const DIST = 'packages/corecast/dist';

/**
 * Copies the built package to a temporary folder, and makes the cuts. bench/ goes along: there `corecast` resolves to
 * the copy, and the loops that drive it are compiled for it alone.
 */
export function copyWith(cuts) {
  const runtime = applyCuts(readFileSync(join(ROOT, DIST, 'runtime.js'), 'utf8'), cuts);
  const folder = mkdtempSync(join(tmpdir(), 'corecast-variant-'));
  for (const path of ['package.json', DIST, 'bench']) cpSync(join(ROOT, path), join(folder, path), { recursive: true });
  writeFileSync(join(folder, DIST, 'runtime.js'), runtime);
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'), 'junction');
  return { folder, remove: () => rmSync(folder, { recursive: true }) };
}
