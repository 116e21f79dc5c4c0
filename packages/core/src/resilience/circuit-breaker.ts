/** cockatiel keeps the state. It is loaded by the first call, so a thread that has no breaker never pays for it. */

import type { CircuitBreakerPolicy } from 'cockatiel';
import { type Backoff, backoffMs, checkBackoff } from '../base/backoff.js';
import { CorecastError, messageOf } from '../base/errors.js';
import { checkCount, checkFunction, checkOptions, checkSignal } from '../base/options.js';
import { isFailure } from './retry.js';

export interface CircuitBreakerOptions {
  /** This many failures in a row open the circuit. Left out, 5. */
  readonly maxFailures?: number | undefined;
  /** How long it stays open before a trial call; longer after each failed trial. Left out, from 1 s to 30 s. */
  readonly backoff?: Backoff | undefined;
  /** Whether an error is a failure; if not, it counts as an answer. Left out, any but a `Rejection` is. */
  readonly when?: ((error: unknown) => boolean) | undefined;
}

export interface CircuitBreaker {
  /** `half-open` while a trial call runs. */
  readonly state: 'closed' | 'open' | 'half-open';
  /**
   * Calls `action`, or rejects with the code `CIRCUIT_OPEN`. An error that comes after `signal` has aborted is the
   * caller's doing, and is not counted.
   */
  run<T>(action: () => T | PromiseLike<T>, options?: { readonly signal?: AbortSignal | undefined }): Promise<T>;
}

/** Makes a breaker, which stops calling something that keeps failing. It belongs to the thread that made it. */
export function circuitBreaker(options: CircuitBreakerOptions = {}): CircuitBreaker {
  return new Breaker(options);
}

/** How a call ended, in cockatiel's terms: it counts a result as a success or a failure, and a throw as neither. */
type Outcome<T> = { failed: false; value: T } | { failed: boolean; error: unknown };

class Breaker implements CircuitBreaker {
  readonly #maxFailures: number;
  readonly #backoff: Backoff;
  readonly #when: (error: unknown) => boolean;
  #policy: Promise<CircuitBreakerPolicy> | undefined;
  #state: CircuitBreaker['state'] = 'closed';
  #lastFailure: unknown;

  constructor(options: CircuitBreakerOptions) {
    checkOptions('circuitBreaker', options, ['maxFailures', 'backoff', 'when']);
    const { maxFailures = 5, backoff = { min: 1000, max: 30_000 }, when = isFailure } = options;
    checkCount('maxFailures', maxFailures);
    checkBackoff(backoff);
    checkFunction('when', when);
    this.#maxFailures = maxFailures;
    this.#backoff = backoff;
    this.#when = when;
  }

  get state(): CircuitBreaker['state'] {
    return this.#state;
  }

  async run<T>(action: () => T | PromiseLike<T>, options: { signal?: AbortSignal | undefined } = {}): Promise<T> {
    checkOptions('run', options, ['signal']);
    const { signal } = options;
    checkFunction('The action to run', action);
    checkSignal(signal);
    this.#policy ??= this.#createPolicy();
    const policy = await this.#policy;
    signal?.throwIfAborted();
    // cockatiel would keep the call waiting for the trial, which may take a whole ask timeout.
    if (this.#state === 'half-open') throw this.#openError();

    let admitted = false;
    const outcome = await policy
      .execute(() => {
        admitted = true;
        return this.#attempt(action, signal);
      })
      .catch((error) => Promise.reject(admitted ? error : this.#openError()));
    if ('error' in outcome) throw outcome.error;
    return outcome.value;
  }

  async #attempt<T>(action: () => T | PromiseLike<T>, signal: AbortSignal | undefined): Promise<Outcome<T>> {
    const isTrial = this.#state === 'half-open';
    try {
      return { failed: false, value: await action() };
    } catch (error) {
      // An abandoned trial has proved nothing, and a throw from it would close the circuit.
      if (signal?.aborted && isTrial) return { failed: true, error };
      if (signal?.aborted) throw error;
      const failed = this.#when(error);
      if (failed) this.#lastFailure = error;
      return { failed, error };
    }
  }

  async #createPolicy(): Promise<CircuitBreakerPolicy> {
    const { circuitBreaker, ConsecutiveBreaker, DelegateBackoff, handleWhenResult } = await import('cockatiel');
    const policy = circuitBreaker(
      handleWhenResult((outcome) => (outcome as Outcome<unknown>).failed),
      {
        breaker: new ConsecutiveBreaker(this.#maxFailures),
        halfOpenAfter: new DelegateBackoff<unknown, number>((_, waits = 0) => ({
          delay: backoffMs(this.#backoff, waits, Math.random()),
          state: waits + 1,
        })),
      },
    );
    const enter = (state: CircuitBreaker['state']) => (): void => {
      this.#state = state;
    };
    policy.onBreak(enter('open'));
    policy.onHalfOpen(enter('half-open'));
    policy.onReset(enter('closed'));
    return policy;
  }

  #openError(): CorecastError {
    const cause = this.#lastFailure;
    return new CorecastError('CIRCUIT_OPEN', `The circuit is open. Its last failure: ${messageOf(cause)}`, { cause });
  }
}
