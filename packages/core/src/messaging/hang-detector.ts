/**
 * Applies `ask-timeout`, whose purpose is to catch a hang. It counts from an ask's last progress: the send, the last
 * time that the queue it waits in moved, or the start of its handler.
 *
 * Nothing is recorded while asks are answered in time. When an ask is due, its progress is looked up. A queue in shared
 * memory shows it directly. Otherwise the recipient's thread is asked. Since a handler may be blocking that thread, the
 * ask meanwhile counts from when the thread was last between two handlers, as no progress can be later.
 */
import type { Clock } from '../base/clock.js';

/** The pending asks are scanned this often in one timeout. An ask that is due before the next scan gets a timer. */
const SCANS_PER_TIMEOUT = 16;

/** A pending ask. */
export interface Timed {
  /** A time on the system's clock. It is Infinity unless `ask-timeout` applies. */
  deadline: number;
}

export interface TimedAsks<Ask extends Timed> {
  readonly all: Iterable<[number, Ask]> & { get(id: number): Ask | undefined };
  /** Sets the alarm of the ask's thread, so that the time at which it was last active is up to date. */
  alarm(ask: Ask): void;
  /** Whether the ask has no deadline here, but is forwarded on behalf of an ask that may have one. */
  isForwarded(ask: Ask): boolean;
  /** The latest time at which the ask can have made progress. The exact time may follow through `progressed`. */
  inquire(id: number): number;
  expire(id: number): void;
}

export class HangDetector<Ask extends Timed> {
  readonly #timeoutMs: number;
  readonly #clock: Clock;
  readonly #asks: TimedAsks<Ask>;
  /** The ids of the asks that are due before the next scan, by the millisecond in which they are due. */
  readonly #due = new Map<number, number[]>();
  /** Undefined while no ask has a deadline. */
  #nextScanAt: number | undefined;

  constructor(clock: Clock, timeoutMs: number, asks: TimedAsks<Ask>) {
    this.#timeoutMs = timeoutMs;
    this.#clock = clock;
    this.#asks = asks;
  }

  /** Returns the deadline for an ask that begins to wait now. */
  start(): number {
    this.watch();
    return this.#clock.now() + this.#timeoutMs;
  }

  /** Makes sure that a scan is scheduled. */
  watch(): void {
    if (this.#nextScanAt === undefined && this.#timeoutMs !== Infinity) this.#scheduleScan();
  }

  progressed(id: number, at: number): void {
    const ask = this.#asks.all.get(id);
    if (ask === undefined || ask.deadline === Infinity) return;
    ask.deadline = at + this.#timeoutMs;
    if (ask.deadline <= this.#clock.now()) this.#asks.expire(id);
    else this.#schedule(id, ask);
  }

  #scheduleScan(): void {
    this.#nextScanAt = this.#clock.now() + this.#timeoutMs / SCANS_PER_TIMEOUT;
    this.#clock.after(this.#timeoutMs / SCANS_PER_TIMEOUT, this.#scan);
  }

  readonly #scan = (): void => {
    const alertDeadline = this.#clock.now() + this.#timeoutMs * (1 - 1 / SCANS_PER_TIMEOUT);
    this.#nextScanAt = undefined;
    for (const [id, ask] of this.#asks.all) {
      const forwarded = this.#asks.isForwarded(ask);
      if (ask.deadline === Infinity && !forwarded) continue;
      if (this.#nextScanAt === undefined) this.#scheduleScan();
      if (forwarded || ask.deadline <= alertDeadline) this.#asks.alarm(ask);
      this.#schedule(id, ask);
    }
  };

  #schedule(id: number, { deadline }: Ask): void {
    if (deadline > this.#nextScanAt!) return;
    const millisecond = Math.ceil(deadline);
    if (this.#due.get(millisecond)?.push(id)) return;
    const ids = [id];
    this.#due.set(millisecond, ids);
    this.#clock.after(deadline - this.#clock.now(), () => {
      this.#due.delete(millisecond);
      for (const each of ids) this.#check(each);
    });
  }

  #check(id: number): void {
    const ask = this.#asks.all.get(id);
    if (ask === undefined) return;
    if (ask.deadline > this.#clock.now()) this.#schedule(id, ask);
    else this.progressed(id, this.#asks.inquire(id));
  }
}
