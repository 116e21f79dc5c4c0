/**
 * Applies `ask-timeout`, which is there to catch a hang. It counts from an ask's last progress: from the send, from when
 * the queue that it waits in last moved, or from when its handler began.
 *
 * Nothing is noted while asks are answered in time. When one is due, its progress is looked up. A pool's queue shows that
 * in shared memory. Otherwise the recipient's thread is asked, and since a handler may be holding that thread, the ask
 * meanwhile counts from when the thread was last between two handlers, which no progress can be later than.
 */
import type { Clock } from '../clock.js';

/** The open asks are walked this often in one timeout. Those due before the next walk get a timer. */
const WALKS = 16;

/** An open ask. */
export interface Timed {
  /** By the system's clock. Infinity unless `ask-timeout` applies. */
  deadline: number;
}

export interface OpenRequests<Ask extends Timed> {
  readonly all: Iterable<[number, Ask]> & { get(id: number): Ask | undefined };
  /** Has the ask's thread note the time of each handler's start, which it otherwise does only now and then. */
  alert(ask: Ask): void;
  /** Whether it has no deadline here, but is sent on for an ask that may have one. */
  isRelayed(ask: Ask): boolean;
  /** The latest time that its progress can have been. If a thread is asked, `progressed` follows with the true one. */
  inquire(id: number): number;
  expire(id: number): void;
}

export class HangDetector<Ask extends Timed> {
  readonly timeoutMs: number;
  readonly #clock: Clock;
  readonly #requests: OpenRequests<Ask>;
  /** The asks that are due before the next walk, by their millisecond. */
  readonly #due = new Map<number, number[]>();
  /** Undefined while no ask has a deadline. */
  #nextWalkAt: number | undefined;

  constructor(clock: Clock, timeoutMs: number, requests: OpenRequests<Ask>) {
    this.timeoutMs = timeoutMs;
    this.#clock = clock;
    this.#requests = requests;
  }

  /** Returns the deadline for an ask that begins to wait now. */
  start(): number {
    this.walk();
    return this.#clock.now() + this.timeoutMs;
  }

  /** Makes sure that the open asks are walked. */
  walk(): void {
    if (this.#nextWalkAt === undefined && this.timeoutMs !== Infinity) this.#walkLater();
  }

  progressed(id: number, at: number): void {
    const ask = this.#requests.all.get(id);
    if (ask === undefined || ask.deadline === Infinity) return;
    ask.deadline = at + this.timeoutMs;
    if (ask.deadline <= this.#clock.now()) this.#requests.expire(id);
    else this.#schedule(id, ask);
  }

  #walkLater(): void {
    this.#nextWalkAt = this.#clock.now() + this.timeoutMs / WALKS;
    this.#clock.after(this.timeoutMs / WALKS, this.#walk);
  }

  readonly #walk = (): void => {
    const waitedFrom = this.#clock.now() + this.timeoutMs * (1 - 1 / WALKS);
    this.#nextWalkAt = undefined;
    for (const [id, ask] of this.#requests.all) {
      const relayed = this.#requests.isRelayed(ask);
      if (ask.deadline === Infinity && !relayed) continue;
      if (this.#nextWalkAt === undefined) this.#walkLater();
      if (relayed || ask.deadline <= waitedFrom) this.#requests.alert(ask);
      this.#schedule(id, ask);
    }
  };

  #schedule(id: number, { deadline }: Ask): void {
    if (deadline > this.#nextWalkAt!) return;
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
    const ask = this.#requests.all.get(id);
    if (ask === undefined) return;
    if (ask.deadline > this.#clock.now()) this.#schedule(id, ask);
    else this.progressed(id, this.#requests.inquire(id));
  }
}
