import { type Backoff, backoffMs, checkBackoff } from '../base/backoff.js';
import { CorecastError, messageOf } from '../base/errors.js';
import { checkCount, checkFunction, checkOptions, checkSignal } from '../base/options.js';
import { currentTime, type TimeSource } from '../base/time-source.js';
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

/** The wait of an open circuit for its next trial. */
interface Wait {
  readonly time: TimeSource;
  readonly endsAt: number;
}

class Breaker implements CircuitBreaker {
  readonly #maxFailures: number;
  readonly #backoff: Backoff;
  readonly #when: (error: unknown) => boolean;
  #state: CircuitBreaker['state'] = 'closed';
  #failuresInARow = 0;
  #failedTrials = 0;
  #wait: Wait | undefined;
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
    // The action never runs on the caller's stack.
    await undefined;
    signal?.throwIfAborted();
    const isTrial = this.#state !== 'closed';
    if (isTrial) this.#beginTrial();

    const time = currentTime();
    let outcome: 'answered' | 'failed' | 'unknown' = 'unknown';
    try {
      const value = await action();
      outcome = 'answered';
      return value;
    } catch (error) {
      if (!signal?.aborted) outcome = this.#when(error) ? 'failed' : 'answered';
      if (outcome === 'failed') this.#lastFailure = error;
      throw error;
    } finally {
      // An abandoned trial has proved nothing, and a call from before the circuit opened says nothing new.
      if (isTrial) this.#endTrial(outcome === 'answered', time);
      else if (outcome !== 'unknown' && this.#state === 'closed') this.#count(outcome === 'failed', time);
    }
  }

  #count(failed: boolean, time: TimeSource): void {
    this.#failuresInARow = failed ? this.#failuresInARow + 1 : 0;
    if (this.#failuresInARow >= this.#maxFailures) this.#open(time);
  }

  #open(time: TimeSource): void {
    this.#state = 'open';
    this.#wait = { time, endsAt: time.now() + backoffMs(this.#backoff, this.#failedTrials, time.random()) };
  }

  #beginTrial(): void {
    const { time, endsAt } = this.#wait!;
    // A breaker can outlive the test kit in whose time it opened.
    if (this.#state === 'half-open' || (time.now() < endsAt && !time.hasEnded)) throw this.#openError();
    this.#state = 'half-open';
  }

  #endTrial(answered: boolean, time: TimeSource): void {
    this.#failuresInARow = 0;
    this.#failedTrials = answered ? 0 : this.#failedTrials + 1;
    if (answered) this.#state = 'closed';
    else this.#open(time);
  }

  #openError(): CorecastError {
    const cause = this.#lastFailure;
    return new CorecastError('CIRCUIT_OPEN', `The circuit is open. Its last failure: ${messageOf(cause)}`, { cause });
  }
}
