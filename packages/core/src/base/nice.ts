import { messageOf } from './errors.js';

/** On Linux this id stands for the calling thread, and elsewhere for its process. */
const SELF = 0;

/** Linux allows one such change in this time on the whole machine, to all but root. */
const AUTOGROUP_RETRY_MS = 100;
const AUTOGROUP_ATTEMPTS = 256;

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
  if (isLinux && scope === 'process') void applyToAutogroup(nice);
  return undefined;
}

/**
 * Linux may share the cores out between sessions first, and a child process leads a session of its own. Its threads'
 * priority would then count only among themselves.
 */
async function applyToAutogroup(nice: number): Promise<void> {
  const { writeFile } = process.getBuiltinModule('node:fs/promises');
  for (let attempt = 0; attempt < AUTOGROUP_ATTEMPTS; attempt++) {
    const error = await writeFile('/proc/self/autogroup', String(nice)).catch((error: NodeJS.ErrnoException) => error);
    if (error?.code !== 'EAGAIN') return;
    await process.getBuiltinModule('node:timers/promises').setTimeout(AUTOGROUP_RETRY_MS);
  }
}
