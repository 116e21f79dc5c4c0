import { messageOf } from './errors.js';

/** On Linux this id stands for the calling thread, and elsewhere for its process. */
const SELF = 0;

/**
 * Sets the scheduling priority of this thread, or of its whole process. Only Linux has one for each thread, so elsewhere a
 * thread is left as it is. Resolves with a warning if the system refuses.
 */
export async function applyNice(nice: number, scope: 'thread' | 'process'): Promise<string | undefined> {
  const isLinux = process.platform === 'linux';
  if (!isLinux && scope === 'thread') return undefined;
  const { readdir } = process.getBuiltinModule('node:fs/promises');
  const { setPriority } = process.getBuiltinModule('node:os');
  // This also starts libuv's pool, whose threads serve the whole process and would inherit the priority of their creator.
  const threads = isLinux ? await readdir('/proc/self/task').catch(() => []) : [];
  for (const id of scope === 'process' ? [SELF, ...threads.map(Number)] : [SELF]) {
    try {
      setPriority(id, nice);
    } catch (error) {
      // Another thread may have ended since.
      if (id === SELF) return `nice = ${nice} has no effect: ${messageOf(error)}`;
    }
  }
  return undefined;
}
