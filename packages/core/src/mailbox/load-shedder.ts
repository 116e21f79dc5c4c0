/**
 * Keeps an overloaded actor answering. In a FIFO queue under overload, each ask would begin just before its `timeout`
 * and expire while it ran, so all the work would be wasted. Once an ask has missed its deadline by waiting, the asks
 * for that method that have too little time left are skipped, until the misses stop. Their askers time out as they
 * would have anyway, and the other asks keep their order. Without a miss, nothing is skipped.
 *
 * Each actor is measured by its own asks, since one actor of a class may be slow and the rest healthy. The actors of a
 * class are measured together only when their mailboxes are otherwise empty and they wait for the thread.
 */
import type { Clock } from '../base/clock.js';
import type { Envelope } from '../protocol/envelope.js';
import type { ReportedActor, Reporter } from '../protocol/reporter.js';

/** The fraction of a timeout that is reserved for the reply. An ask that has waited less than this is never skipped. */
const SLACK = 0.1;
/** The weights of a new sample, as in TCP's estimate of a round trip (RFC 6298). */
const MEAN_GAIN = 1 / 8;
const DEVIATION_GAIN = 1 / 4;

/** Estimates how long one method of an actor or a class takes, while it is overloaded. */
class Overload {
  /** The overload ends at this time, unless another ask is missed or skipped. */
  endsAt = 0;
  /** The timeout of the last ask that missed. */
  timeoutMs = 0;
  #meanMs: number | undefined;
  #deviationMs = 0;

  get neededMs(): number {
    return (this.#meanMs ?? 0) + 2 * this.#deviationMs + SLACK * this.timeoutMs;
  }

  addSample(ms: number): void {
    this.#meanMs ??= ms;
    this.#deviationMs += DEVIATION_GAIN * (Math.abs(ms - this.#meanMs) - this.#deviationMs);
    this.#meanMs += MEAN_GAIN * (ms - this.#meanMs);
  }

  /** Records an ask that timed out while it ran, and so needed more than `ms`. */
  addLowerBound(ms: number): void {
    this.#meanMs = Math.max(this.#meanMs ?? 0, ms + SLACK * this.timeoutMs);
  }
}

export class LoadShedder {
  readonly #clock: Clock;
  readonly #reporter: Reporter;
  readonly #overloads = new Map<string, Overload>();

  constructor(clock: Clock, reporter: Reporter) {
    this.#clock = clock;
    this.#reporter = reporter;
  }

  /**
   * Whether to handle an ask that has a deadline. If not, the ask is reported as a dead letter.
   * @param contended what other messages are waiting for, if there are any
   */
  admits(actor: ReportedActor, envelope: Envelope, contended: 'actor' | 'thread' | undefined): boolean {
    const { deadline, timeoutMs, broadcast } = envelope.headers!;
    const clock = this.#clock;
    const now = clock.now();
    const leftMs = deadline - now;
    const waited = leftMs < (1 - SLACK) * timeoutMs;
    if (!waited && this.#overloads.size === 0) return true;
    const key = keyOf(contended === 'thread' ? actor.metrics.className : actor.address.id, envelope);
    const overload = this.#overloads.get(key);
    // A broadcast's copy is still wanted after its deadline if another has been answered. Only a cancel says otherwise.
    const late = leftMs < 0 && !broadcast;
    if (late || (waited && contended && overload !== undefined && leftMs < overload.neededMs)) {
      if (late) this.#recordMiss(key, timeoutMs);
      else if (!broadcast) overload!.endsAt = now + overload!.timeoutMs;
      envelope.abandon();
      this.#reporter.deadLetter(envelope, late ? 'asker-gave-up' : 'expired');
      envelope.args = [];
      return false;
    }
    envelope.whenSettled((answered) => {
      const endedAt = clock.now();
      const measured =
        waited && endedAt >= deadline && !(broadcast && answered) ? this.#recordMiss(key, timeoutMs) : overload;
      if (answered) measured?.addSample(endedAt - now);
      else if (endedAt >= deadline) measured?.addLowerBound(endedAt - now);
    });
    return true;
  }

  /** The asker has given up on an ask that the actor had not begun. */
  givenUp({ address }: ReportedActor, envelope: Envelope): void {
    const { broadcast, deadline, timeoutMs } = envelope.headers!;
    if (broadcast && this.#clock.now() >= deadline) this.#recordMiss(keyOf(address.id, envelope), timeoutMs);
  }

  #recordMiss(key: string, timeoutMs: number): Overload {
    const overload = this.#overloads.get(key) ?? new Overload();
    overload.timeoutMs = timeoutMs;
    overload.endsAt = this.#clock.now() + timeoutMs;
    if (!this.#overloads.has(key)) this.#scheduleRemoval(key, overload);
    this.#overloads.set(key, overload);
    return overload;
  }

  #scheduleRemoval(key: string, overload: Overload): void {
    const clock = this.#clock;
    clock.after(overload.endsAt - clock.now(), () => {
      if (clock.now() < overload.endsAt) this.#scheduleRemoval(key, overload);
      else this.#overloads.delete(key);
    });
  }
}

function keyOf(owner: string, { method }: Envelope): string {
  return `${owner} ${method.name}`;
}
