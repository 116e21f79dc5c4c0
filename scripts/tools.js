/** Runs npm and turbo through Node itself, which needs no shell and so works alike on every platform. */
import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

export function npm(args) {
  const cli = process.env.npm_execpath;
  if (cli?.endsWith('npm-cli.js')) quietly(process.execPath, [cli, ...args]);
  else quietly('npm', args, { shell: process.platform === 'win32' });
}

export function turbo(tasks) {
  const cli = createRequire(import.meta.url).resolve('turbo/bin/turbo');
  const env = { ...process.env, TURBO_TELEMETRY_DISABLED: '1', TURBO_NO_UPDATE_NOTIFIER: '1' };
  quietly(process.execPath, [cli, 'run', ...tasks, '--output-logs=errors-only'], { env });
}

/** If the command fails, shows its output and ends this process. */
function quietly(command, args, options) {
  const result = spawnSync(command, args, { cwd: root, encoding: 'utf8', maxBuffer: Infinity, ...options });
  if (result.status === 0) return;
  console.error(result.error?.message ?? result.stdout + result.stderr);
  process.exit(result.status ?? 1);
}
