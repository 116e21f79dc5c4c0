import { setImmediate } from 'node:timers/promises';
import { closeMoved } from '@corecast/wire';
import type { AnyMapOptions, Inputs } from '../../api/map-options.js';
import { onAbort } from '../../base/abort.js';
import type { Clock } from '../../base/clock.js';
import { interruptible } from '../../base/interrupts.js';
import { addAskerStack } from '../asker-stack.js';
import { type MapTarget, MapWindow } from './map-window.js';

/** A call that is refused at the send needs no turn of the event loop, so an endless input would never give it one. */
const FAILURES_PER_TURN = 64;

/**
 * The replies of `ref.map`. It reads and sends nothing until it is asked for its first item. It does take the iterator of the
 * inputs at once, since some inputs, such as `readline`, lose what comes before that.
 * @param connect gets the signal that gives up the calls in flight
 */
export function mapReplies(
  connect: (signal: AbortSignal) => MapTarget,
  clock: Clock,
  inputs: Inputs<unknown>,
  options: AnyMapOptions,
  signal: AbortSignal | undefined,
): AsyncGenerator<unknown, void> {
  const calls = new AbortController();
  const window = new MapWindow(connect(calls.signal), clock, inputs, options);
  return interruptible(readReplies(window, calls, options, signal), () => giveUp(window, calls, undefined));
}

function giveUp(window: MapWindow, calls: AbortController, reason: unknown): void {
  // A failure to close is thrown to the reader, if one comes.
  window.close().catch(() => {});
  calls.abort(reason);
  window.wake();
}

async function* readReplies(
  window: MapWindow,
  calls: AbortController,
  options: AnyMapOptions,
  signal: AbortSignal | undefined,
): AsyncGenerator<unknown, void> {
  const stopListening = signal && onAbort(signal, () => giveUp(window, calls, signal.reason));
  let failedCalls = 0;
  let [values, read]: [readonly unknown[], number] = [[], 0];
  try {
    for (signal?.throwIfAborted(); !window.isDone; calls.signal.throwIfAborted()) {
      const call = window.takeAnswered();
      if (call === undefined) {
        await window.changed();
        continue;
      }
      for (values = call.values!, read = 0; read < values.length; ) {
        const value = values[read++];
        yield options.settle ? { status: 'fulfilled', value } : value;
        signal?.throwIfAborted();
      }
      const { error, inputs: failed = 0 } = call.failure ?? {};
      if (error instanceof Error) addAskerStack(error);
      if (failed > 0 && !options.settle) throw error;
      for (let left = failed; left > 0; left--) yield { status: 'rejected', reason: error };
      if (failed > 0 && ++failedCalls % FAILURES_PER_TURN === 0) await setImmediate();
      window.release(call);
    }
    if (window.inputFailure !== undefined) throw window.inputFailure.error;
  } finally {
    stopListening?.();
    closeMoved(values.slice(read));
    const closed = window.close();
    calls.abort();
    await closed;
  }
}
