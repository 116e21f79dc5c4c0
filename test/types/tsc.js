import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const TSC = fileURLToPath(new URL('../../node_modules/typescript/bin/tsc', import.meta.url));

export const CASES = fileURLToPath(new URL('.', import.meta.url));

export function tsc(cwd, options = []) {
  return spawnSync(process.execPath, [TSC, '--pretty', 'false', ...options], { cwd, encoding: 'utf8' });
}

/** Compiles the given files with the options of the cases, and returns each error with its file and line. */
export function errorsIn(files) {
  // Inside the package, so that `corecast` resolves.
  const directory = mkdtempSync(join(CASES, '.generated-'));
  try {
    const tsconfig = JSON.stringify({ extends: '../tsconfig.json', include: ['*.ts'] });
    for (const [name, text] of Object.entries({ ...files, 'tsconfig.json': tsconfig }))
      writeFileSync(join(directory, name), text);
    const { stdout, stderr } = tsc(directory);
    if (stderr !== '' && stdout === '') throw new Error(stderr);
    return stdout
      .split(/\n(?=\S)/)
      .filter(Boolean)
      .map((text) => {
        const [, file, line] = /^(.+?)\((\d+),/.exec(text) ?? [];
        return { file, line: Number(line), text };
      });
  } finally {
    rmSync(directory, { recursive: true });
  }
}
