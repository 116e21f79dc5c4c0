import { type ChildProcess, spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';

/** Options that would run another program, or open a port. */
const NOT_INHERITED =
  /^(-e|-p|-pe|--eval|--print|--input-type|--inspect(-[\w-]+)?|--test(-[\w-]+)?|--watch(-[\w-]+)?)(=|$)/;

/** Windows has no process groups, and would give a detached child a console of its own. */
const HAS_GROUPS = process.platform !== 'win32';

/**
 * The child leads a process group of its own. So a terminal's Ctrl-C reaches only the parent, which ends it in good order,
 * and whatever the child has started can be ended with it.
 */
export function spawnChild(): ChildProcess {
  const entry = fileURLToPath(new URL('./process-entry.js', import.meta.url));
  return spawn(process.execPath, [...inheritedOptions(process.execArgv), entry, ...process.argv.slice(2)], {
    stdio: ['ignore', 'inherit', 'inherit', 'pipe', 'pipe', 'ipc'],
    serialization: 'advanced',
    detached: HAS_GROUPS,
    windowsHide: true,
  });
}

/** An argument that is no option is the value of the option before it. */
export function inheritedOptions(execArgv: readonly string[]): string[] {
  let isInherited = true;
  return execArgv.filter((arg) => {
    if (arg.startsWith('-')) isInherited = !NOT_INHERITED.test(arg);
    return isInherited;
  });
}

export function killGroup(pid: number): void {
  try {
    process.kill(HAS_GROUPS ? -pid : pid, 'SIGKILL');
  } catch {
    // It has ended already.
  }
}
