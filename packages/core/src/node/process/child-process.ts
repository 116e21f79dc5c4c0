import { type ChildProcess, spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { OWN_DIRECTORY } from '../../base/bundled.js';

/** Options that would run another program, open a port, or read a file whose variables the environment already has. */
const NOT_INHERITED =
  /^"?(-[eip]|-pe|--(eval|print|interactive|input[-_]type|(inspect|test|watch|env[-_]file)([-_][\w-]+)?))(=|"?$)/;

/** One argument in `NODE_OPTIONS`, where double quotes keep spaces. */
const ARGUMENT = /("(\\.|[^"\\])*"|[^\s"])+/g;

export interface SpawnedChild {
  readonly child: ChildProcess;
  /** Resolves once all that the child wrote has been read, or to the error if it could not be spawned. */
  readonly ended: Promise<Error | undefined>;
}

/**
 * The child leads a process group of its own. So a terminal's Ctrl-C reaches only the parent, which ends it in good order,
 * and whatever the child has started can be ended with it.
 */
export function spawnChild(args: readonly string[]): SpawnedChild {
  const entry = fileURLToPath(new URL('process-entry.js', OWN_DIRECTORY));
  const child = spawn(process.execPath, [...inheritedOptions(process.execArgv), entry, ...args], {
    env: inheritedEnv(),
    stdio: ['ignore', 'inherit', 'inherit', 'pipe', 'pipe', 'ipc'],
    serialization: 'advanced',
    // Windows has no process groups, and would give a detached child a console of its own.
    detached: process.platform !== 'win32',
    windowsHide: true,
  });
  const ended = new Promise<Error | undefined>((resolve) => {
    child.once('close', () => resolve(undefined));
    child.on('error', (error) => {
      if (child.pid === undefined) resolve(error);
    });
  });
  return { child, ended };
}

/** An argument that is no option is the value of the option before it. */
function inheritedOptions(options: readonly string[]): string[] {
  let isInherited = true;
  return options.filter((arg) => {
    if (/^"?-/.test(arg)) isInherited = !NOT_INHERITED.test(arg);
    return isInherited;
  });
}

function inheritedEnv(): NodeJS.ProcessEnv {
  // `--watch` sets this, to have Node report each import on the channel, which here leads to the relay.
  const { WATCH_REPORT_DEPENDENCIES: _, ...env } = process.env;
  env.NODE_OPTIONS &&= inheritedOptions(env.NODE_OPTIONS.match(ARGUMENT) ?? []).join(' ');
  return env;
}
