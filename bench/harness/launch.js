import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const ONE_SCRIPT = fileURLToPath(new URL('../one.js', import.meta.url));
const DEFAULT_LIMIT_SECONDS = 30;

/** Runs one contender in a fresh process. Resolves with `{ sample }`, `{ absent: why }` or `{ failed: why }`. */
export function launch(benchCase, contender, { mode, pace }) {
  const { name, limitSeconds = DEFAULT_LIMIT_SECONDS } = benchCase;
  const args = [ONE_SCRIPT, name, contender, `--pace=${pace}`, ...(mode.name === 'quick' ? ['--quick'] : [])];
  // A config named in the environment would take the place of the defaults.
  const { CORECAST_CONFIG: _, ...env } = process.env;
  return new Promise((resolve) => {
    const options = { env, timeout: Math.ceil(limitSeconds * 1000), killSignal: 'SIGKILL' };
    execFile(process.execPath, args, options, (error, stdout, stderr) => {
      if (error?.killed) resolve({ failed: `over its limit of ${limitSeconds} s` });
      else if (error) resolve({ failed: causeIn(stderr) ?? `ended with ${error.signal ?? error.code}` });
      else resolve(outcomeIn(stdout));
    });
  });
}

function causeIn(stderr) {
  return stderr.match(/^(\w*Error\b|FATAL ERROR).*/m)?.[0].slice(0, 200);
}

function outcomeIn(stdout) {
  const line = stdout.match(/^\{"(sample|absent)":.*/m)?.[0];
  return line === undefined ? { failed: 'ended with no result' } : JSON.parse(line);
}
