/**
 * A child leads a process group of its own. So a terminal's Ctrl-C reaches only the parent, which ends it in good order,
 * and whatever the child has started can be ended with it.
 */

/** Windows has no process groups, and would give a detached child a console of its own. */
export const HAS_GROUPS = process.platform !== 'win32';

/** Only a signal can end a process one of whose threads is stuck in native code. */
export function killGroup(pid: number): void {
  try {
    process.kill(HAS_GROUPS ? -pid : pid, 'SIGKILL');
  } catch {
    // It has ended already.
  }
}
