/**
 * Keeps an overloaded actor answering. In a queue that is first in, first out, each ask would begin just before its
 * `timeout` and expire as it ran, so that all the work was wasted. Once an ask has missed its deadline by waiting, the
 * asks for that method that have too little time left are skipped, for as long as that goes on. Their askers time out as
 * they would have, the rest keep their order, and without a miss nothing is skipped.
 *
 * Each actor is judged by its own asks, since one of a class may be slow and the rest healthy. Only where actors with
 * nothing else in their mailboxes wait for the thread's turn are they judged together.
 */
import type { Envelope } from '../actor/envelope.js';
import type { Metered, Venue } from '../actor/venue.js';

/** Of a timeout: what is left for the answer's way back, and the wait below which no ask is skipped. */
const SLACK = 0.1;
/** The weights of a new sample, as in TCP's estimate of a round trip (RFC 6298). */
const MEAN_GAIN = 1 / 8;
const DEVIATION_GAIN = 1 / 4;

/** One method of an actor or a class, while it is overloaded. */
class Overload {
  /** It is over if no ask has been missed or skipped by then. */
  endsAt = 0;
  /** The timeout of the last ask that missed. */
  timeoutMs = 0;
  #meanMs: number | undefined;
  #deviationMs = 0;

  get neededMs(): number {
    return (this.#meanMs ?? 0) + 2 * this.#deviationMs + SLACK * this.timeoutMs;
  }

  took(ms: number): void {
    this.#meanMs ??= ms;
    this.#deviationMs += DEVIATION_GAIN * (Math.abs(ms - this.#meanMs) - this.#deviationMs);
    this.#meanMs += MEAN_GAIN * (ms - this.#meanMs);
  }

  /** The ask was given up as it ran, and needed more than that. */
  tookOver(ms: number): void {
    this.#meanMs = Math.max(this.#meanMs ?? 0, ms + SLACK * this.timeoutMs);
  }
}

/** One for each thread. */
export class LoadShedder {
  readonly #venue: Pick<Venue, 'clock' | 'reports'>;
  readonly #overloads = new Map<string, Overload>();

  constructor(venue: Pick<Venue, 'clock' | 'reports'>) {
    this.#venue = venue;
  }

  /**
   * Whether to begin on an ask with a deadline. If not, it is a dead letter.
   * @param contended what other work waits for, if any does
   */
  admits(actor: Metered, envelope: Envelope, contended: 'actor' | 'thread' | undefined): boolean {
    const { deadline, timeoutMs, broadcast } = envelope.terms!;
    const { clock, reports } = this.#venue;
    const now = clock.now();
    const leftMs = deadline - now;
    const waited = leftMs < (1 - SLACK) * timeoutMs;
    if (!waited && this.#overloads.size === 0) return true;
    const key = keyOf(contended === 'thread' ? actor.meter.className : actor.address.id, envelope);
    const overload = this.#overloads.get(key);
    // A broadcast's copy is still wanted after its deadline if another has been answered. Only a cancel says otherwise.
    const late = leftMs < 0 && !broadcast;
    if (late || (waited && contended && overload !== undefined && leftMs < overload.neededMs)) {
      if (late) this.#missed(key, timeoutMs);
      else if (!broadcast) overload!.endsAt = now + overload!.timeoutMs;
      envelope.abandon();
      reports.deadLetter(envelope, late ? 'asker-gave-up' : 'expired');
      envelope.args = [];
      return false;
    }
    envelope.whenSettled((answered) => {
      const endedAt = clock.now();
      const measured =
        waited && endedAt >= deadline && !(broadcast && answered) ? this.#missed(key, timeoutMs) : overload;
      if (answered) measured?.took(endedAt - now);
      else if (endedAt >= deadline) measured?.tookOver(endedAt - now);
    });
    return true;
  }

  /** The asker has given up on an ask that the actor had not begun. */
  givenUp({ address }: Metered, envelope: Envelope): void {
    const { broadcast, deadline, timeoutMs } = envelope.terms!;
    if (broadcast && this.#venue.clock.now() >= deadline) this.#missed(keyOf(address.id, envelope), timeoutMs);
  }

  #missed(key: string, timeoutMs: number): Overload {
    const overload = this.#overloads.get(key) ?? new Overload();
    overload.timeoutMs = timeoutMs;
    overload.endsAt = this.#venue.clock.now() + timeoutMs;
    if (!this.#overloads.has(key)) this.#forgetAtEnd(key, overload);
    this.#overloads.set(key, overload);
    return overload;
  }

  #forgetAtEnd(key: string, overload: Overload): void {
    const { clock } = this.#venue;
    clock.after(overload.endsAt - clock.now(), () => {
      if (clock.now() < overload.endsAt) this.#forgetAtEnd(key, overload);
      else this.#overloads.delete(key);
    });
  }
}

function keyOf(owner: string, { method }: Envelope): string {
  return `${owner} ${method.name}`;
}
