import { onAbort } from '../base/abort.js';
import { type Backoff, backoffMs, checkBackoff } from '../base/backoff.js';
import { Rejection } from '../base/errors.js';
import { checkCount, checkFunction, checkOptions, checkSignal } from '../base/options.js';
import { currentTime, type TimeSource } from '../base/time-source.js';

export interface RetryOptions {
  /** Counts the first attempt too, and may be `Infinity`. Left out, 3. */
  readonly maxAttempts?: number | undefined;
  /** The waits between attempts. Left out, from 100 ms to 10 s. */
  readonly backoff?: Backoff | undefined;
  /** Whether an error is worth another attempt. Left out, any but a `Rejection` is. */
  readonly when?: ((error: unknown) => boolean) | undefined;
  /** Ends a wait with the signal's reason, and allows no further attempt. To end an ask, give it the signal too. */
  readonly signal?: AbortSignal | undefined;
}

/** The default for `when`. A `Rejection` is an answer, and another attempt would get the same one. */
export function isFailure(error: unknown): boolean {
  return !(error instanceof Rejection);
}

/** Calls `action`, with the attempt's number from 1, until it succeeds. Rejects with the last attempt's error. */
export async function retry<T>(
  action: (attempt: number) => T | PromiseLike<T>,
  options: RetryOptions = {},
): Promise<T> {
  checkOptions('retry', options, ['maxAttempts', 'backoff', 'when', 'signal']);
  const { maxAttempts = 3, backoff = { min: 100, max: 10_000 }, when = isFailure, signal } = options;
  checkFunction('The action to retry', action);
  checkCount('maxAttempts', maxAttempts);
  checkBackoff(backoff);
  checkFunction('when', when);
  checkSignal(signal);

  const time = currentTime();
  for (let attempt = 1; ; attempt++) {
    signal?.throwIfAborted();
    try {
      return await action(attempt);
    } catch (error) {
      if (attempt === maxAttempts || !when(error)) throw error;
    }
    if (!signal?.aborted) await pause(time, backoffMs(backoff, attempt - 1, time.random()), signal);
  }
}

/** Resolves early if the signal aborts. */
function pause(time: TimeSource, ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      cancel();
      stopListening?.();
      resolve();
    };
    const cancel = time.after(ms, end);
    const stopListening = signal && onAbort(signal, end);
  });
}
