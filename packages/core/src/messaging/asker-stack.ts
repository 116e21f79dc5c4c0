/**
 * Adds the asker's frames to the stack of the error that rejects its ask, and takes corecast's own out.
 *
 * To capture a stack at each ask would cost many times the ask. But V8 lists the functions that await a promise, so the
 * stack is captured only on failure, in an async function whose promise the ask has been resolved with.
 */
import { fileURLToPath } from 'node:url';

/** Stack frames name the bundle by URL, or with source maps its sources by path. */
const OWN_FOLDERS = ['./', ...['core', 'wire', 'persistence', 'cluster', 'testkit'].map((name) => `../../${name}/src/`)]
  .map((folder) => new URL(folder, import.meta.url))
  .flatMap((url) => [url.href, fileURLToPath(url)]);

/** What lies between corecast's own frames on a task's thread. */
const CALLS_TASKS = /\(node:(async_hooks|internal\/async_local_storage)|piscina.(dist|src).worker\.[jt]s/;

const FRAME = '    at ';

/** The stacks as they arrived. One error may reject many asks, and must not collect the frames of all. */
const originalStacks = new WeakMap<Error, string>();

/**
 * Rejects an ask three microtasks from now.
 * @param resolve resolves the ask's promise
 * @param onRejected is called right after that
 */
export async function rejectWithAskerStack(
  resolve: (outcome: unknown) => void,
  error: Error,
  onRejected: () => void,
): Promise<void> {
  resolve(throwWithAskerStack(error));
  // It cannot await the throw, since V8 follows only a promise that has one subscriber.
  for (let microtask = 0; microtask < 3; microtask++) await undefined;
  onRejected();
}

async function throwWithAskerStack(error: Error): Promise<never> {
  // The ask's promise subscribes to this one in the second microtask from now.
  await undefined;
  await undefined;
  addAskerStack(error);
  throw error;
}

/** Call it in a function that the asker awaits. */
export function addAskerStack(error: Error): void {
  try {
    const asker = { stack: '' };
    Error.captureStackTrace(asker, addAskerStack);
    const stack = originalStacks.get(error) ?? error.stack!;
    const askerFrames = programLines(asker.stack).filter((line) => line.startsWith(FRAME) && !isNodeFrame(line));
    error.stack = [...programLines(stack), ...askerFrames].join('\n');
    originalStacks.set(error, stack);
  } catch {
    // The error is frozen, or its stack is no text, or the program's `prepareStackTrace` has thrown. It stays as it is.
  }
}

function programLines(stack: string): string[] {
  let isBelowOwnFrame = false;
  return stack.split('\n').filter((line) => {
    if (!line.startsWith(FRAME)) return true;
    isBelowOwnFrame = isOwnFrame(line) || (isBelowOwnFrame && isNodeFrame(line));
    return !isBelowOwnFrame;
  });
}

function isOwnFrame(line: string): boolean {
  return OWN_FOLDERS.some((folder) => line.includes(folder)) || CALLS_TASKS.test(line);
}

function isNodeFrame(line: string): boolean {
  return /[( ](node:\S+|<anonymous>\))$/.test(line);
}
