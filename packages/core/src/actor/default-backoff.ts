import { backoffMs } from './backoff.js';
import type { FailureOrigin } from './failure-origin.js';

const BACKOFF = { min: 100, max: 10_000 };
/** So many failures in a row restart at once, since their cause may have passed already. */
const FREE_OWN_FAILURES = 2;
const FREE_UNKNOWN_FAILURES = 10;

/** The time between an instance's end and the next one's start. */
export interface RestartWait {
  readonly delayMs: number;
  /** In place of a delay: a wait that lasts only while no message waits, and so holds up no caller. */
  readonly idleMs?: number;
}

export const NO_WAIT: RestartWait = { delayMs: 0 };

/** Spaces the restarts of an actor that no strategy limits or spaces, by where its failures come from. */
export class DefaultBackoff {
  #ownFailures = 0;
  #unknownFailures = 0;
  #startedAt = -Infinity;

  /** @param random gives a number from 0 to 1 */
  next(origin: FailureOrigin, now: number, random: () => number): RestartWait {
    const ranMs = now - this.#startedAt;
    const waitMs = (waits: number): number => (waits < 0 ? 0 : backoffMs(BACKOFF, waits, random()));
    if (ranMs >= BACKOFF.max) this.#ownFailures = 0;
    if (ranMs >= BACKOFF.min || origin === 'caller') this.#unknownFailures = 0;
    // Even with a success each time, an actor that fails right after its start must not restart at its callers' pace.
    if (origin === 'self-after-success')
      this.#ownFailures = ranMs >= BACKOFF.min ? 0 : Math.min(this.#ownFailures, FREE_OWN_FAILURES);

    const own = origin !== 'caller' && origin !== 'unknown';
    const delayMs = own ? waitMs(this.#ownFailures++ - FREE_OWN_FAILURES) : 0;
    const idleMs = origin === 'unknown' ? waitMs(this.#unknownFailures++ - FREE_UNKNOWN_FAILURES) : 0;
    this.#startedAt = now + delayMs + idleMs;
    return { delayMs, idleMs };
  }
}
