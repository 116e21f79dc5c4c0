import { backoffMs } from '../../base/backoff.js';
import type { FailureOrigin, RestartDelay } from '../../protocol/control.js';

const BACKOFF = { min: 100, max: 10_000 };
/** This many failures in a row restart at once, since their cause may have passed already. */
const UNDELAYED_OWN_FAILURES = 2;
const UNDELAYED_UNKNOWN_FAILURES = 10;

/**
 * Delays restarts when the strategy has neither a limit nor a backoff. The delay depends on the origin of the failure.
 */
export class DefaultBackoff {
  #ownFailures = 0;
  #unknownFailures = 0;
  #startedAt = -Infinity;

  /** @param random gives a number from 0 to 1 */
  next(origin: FailureOrigin, now: number, random: () => number): RestartDelay {
    const ranMs = now - this.#startedAt;
    const waitMs = (waits: number): number => (waits < 0 ? 0 : backoffMs(BACKOFF, waits, random()));
    if (ranMs >= BACKOFF.max) this.#ownFailures = 0;
    if (ranMs >= BACKOFF.min || origin === 'caller') this.#unknownFailures = 0;
    // Even with a success each time, an actor that fails right after its start must not restart at its callers' pace.
    if (origin === 'self-after-success')
      this.#ownFailures = ranMs >= BACKOFF.min ? 0 : Math.min(this.#ownFailures, UNDELAYED_OWN_FAILURES);

    const own = origin !== 'caller' && origin !== 'unknown';
    const delayMs = own ? waitMs(this.#ownFailures++ - UNDELAYED_OWN_FAILURES) : 0;
    const untilMessageMs = origin === 'unknown' ? waitMs(this.#unknownFailures++ - UNDELAYED_UNKNOWN_FAILURES) : 0;
    this.#startedAt = now + delayMs + untilMessageMs;
    return { delayMs, untilMessageMs };
  }
}
