import type { Inputs, MapOptions } from '../../api/map-options.js';
import type { Clock } from '../../base/clock.js';
import { type MapTarget, MapWindow } from './map-window.js';

/**
 * The replies of `ref.map`. Like any generator, it does nothing until it is asked for its first item.
 * @param connect gets the signal that gives up the calls in flight
 */
export async function* mapReplies(
  connect: (signal: AbortSignal) => MapTarget,
  clock: Clock,
  inputs: Inputs<unknown>,
  options: MapOptions,
  signal: AbortSignal | undefined,
): AsyncGenerator<unknown, void> {
  const calls = new AbortController();
  const window = new MapWindow(connect(calls.signal), clock, inputs, options);
  const onAbort = (): void => {
    calls.abort(signal!.reason);
    window.wake();
  };
  signal?.addEventListener('abort', onAbort);
  try {
    for (signal?.throwIfAborted(); !window.isDone; signal?.throwIfAborted()) {
      const call = window.takeAnswered();
      if (call === undefined) {
        await window.changed();
        continue;
      }
      for (const value of call.values!) {
        yield options.settle ? { status: 'fulfilled', value } : value;
        signal?.throwIfAborted();
      }
      const { error, inputs: failed = 0 } = call.failure ?? {};
      if (failed > 0 && !options.settle) throw error;
      for (let left = failed; left > 0; left--) yield { status: 'rejected', reason: error };
      window.release(call);
    }
    if (window.inputFailure !== undefined) throw window.inputFailure.error;
  } finally {
    signal?.removeEventListener('abort', onAbort);
    const closed = window.close();
    calls.abort();
    await closed;
  }
}
