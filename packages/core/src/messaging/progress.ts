import { AsyncResource } from 'node:async_hooks';
import { closeMoved } from '@corecast/wire';
import { isThenable } from '../base/promises.js';
import type { Cause } from '../protocol/control.js';
import type { Envelope } from '../protocol/envelope.js';
import type { AskOptions, PendingAsks, Sender } from './pending-asks.js';

/**
 * An ask whose handler may report progress. The values come as a stream's items do. Each reaches the callback in a
 * microtask, so that is on a stack of its own and still ahead of the reply. If the callback throws, the ask fails with that.
 */
export async function askWithProgress(
  asks: PendingAsks,
  request: Envelope,
  options: AskOptions,
  sender: Sender | undefined,
  callback: (value: unknown) => unknown,
): Promise<unknown> {
  const askersScope = new AsyncResource('corecast.progress');
  let failure: Cause | undefined;
  let hasEnded = false;
  const fail = (error: unknown): void => {
    // An async callback that fails after the ask has ended has nobody to tell but the process.
    if (hasEnded) throw error;
    failure ??= { error };
    asks.giveUp(request.askId, error);
  };
  const report = (value: unknown): void => {
    try {
      const isWanted = failure === undefined && !options.signal?.aborted;
      const result = isWanted ? askersScope.runInAsyncScope(callback, undefined, value) : closeMoved([value]);
      if (isThenable(result)) result.then(undefined, fail);
    } catch (error) {
      fail(error);
    }
  };
  const onProgress = (value: unknown): void => void Promise.resolve().then(() => report(value));
  request.ensureHeaders().progress = true;
  const reply = await asks.send(request, { ...options, onProgress }, sender);
  hasEnded = failure === undefined;
  if (failure === undefined) return reply;
  closeMoved([reply]);
  throw failure.error;
}
