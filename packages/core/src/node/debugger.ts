/** Asks Node's inspector whether a worker is paused, since from outside that looks like an endless loop. */
import type { Session } from 'node:inspector';
import { clearTimeout, setTimeout } from 'node:timers';
import { isMainThread } from 'node:worker_threads';

/** A thread answers between two instructions, paused or not, unless it is in a native call. The number is a guess. */
const ANSWER_MS = 1000;

/** The module is loaded on first use, and some builds of Node lack it. */
function inspector(): typeof import('node:inspector') | undefined {
  return process.features.inspector ? process.getBuiltinModule('node:inspector') : undefined;
}

/** Whether a debugger can attach from outside, as after `--inspect`. */
export function isInspectorOpen(): boolean {
  return inspector()?.url() !== undefined;
}

export async function isPaused(threadId: number): Promise<boolean> {
  let session: Session | undefined;
  let timer: NodeJS.Timeout | undefined;
  try {
    session = new (inspector()!.Session)();
    // Only the main thread's inspector knows of workers.
    if (isMainThread) session.connect();
    else session.connectToMainThread();
    return await new Promise((resolve) => {
      timer = setTimeout(resolve, ANSWER_MS, false).unref();
      probe(session!, threadId, resolve);
    });
  } catch {
    // There is no inspector, or Node's permissions forbid it. Then no debugger is attached either.
    return false;
  } finally {
    clearTimeout(timer);
    session?.disconnect();
  }
}

/** A paused thread tells a new debugger so before it answers `Debugger.enable`. */
function probe(session: Session, threadId: number, answer: (paused: boolean) => void): void {
  session.on('NodeWorker.attachedToWorker', ({ params: { sessionId, workerInfo } }) => {
    // `workerInfo.workerId` is the session's own numbering, so the title is matched instead.
    if (!workerInfo.title.startsWith(`[worker ${threadId}]`)) return;
    const message = JSON.stringify({ id: 1, method: 'Debugger.enable' });
    session.post('NodeWorker.sendMessageToWorker', { sessionId, message });
  });
  session.on('NodeWorker.receivedMessageFromWorker', ({ params }) => {
    const { id, method } = JSON.parse(params.message);
    if (method === 'Debugger.paused' || id !== undefined) answer(id === undefined);
  });
  session.post('NodeWorker.enable', { waitForDebuggerOnStart: false });
}
