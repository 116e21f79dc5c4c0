/**
 * Ends a dispatcher's child process, and all that it has started. Windows has no process groups, so there it ends the one.
 * Only a signal can end a process one of whose threads is stuck in native code.
 */
export function killGroup(pid: number): void {
  try {
    process.kill(process.platform === 'win32' ? pid : -pid, 'SIGKILL');
  } catch {
    // It has ended already.
  }
}
