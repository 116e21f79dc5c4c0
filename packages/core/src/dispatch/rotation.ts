/**
 * Spreads the actors of one class over one dispatcher's threads.
 *
 * Nothing shows yet how much work a new actor will get, but actors of one class tend to get alike. So they are placed in
 * *rounds*, in which each thread gets one, and the threads that are not busy go first. Other classes have rounds of their
 * own, and so neither their number nor their order makes a difference.
 *
 * A round ends early after a pause, since by then its actors show in their threads' load, or are idle. An actor that stops
 * gives its thread back to the round, so short-lived actors that come one at a time keep away from a busy thread.
 */

/** How much a thread should be avoided. */
export const FREE = 0;
export const BUSY = 1;
/** It has not even started an actor that it was given a while ago. It gets no more while another thread moves. */
export const STUCK = 2;
export type Availability = typeof FREE | typeof BUSY | typeof STUCK;

export interface RotationThreads {
  availability(ordinal: number, now: number): Availability;
}

/** A guess at how long a new actor that has work takes to show in its thread's load. */
export const SETTLING_MS = 100;
/** After this many rounds' worth of actors the order shifts by one, or every second actor would be on the same of two threads. */
const ROUNDS_TO_SHIFT = 4;

const NOBODY = 0;

export class Rotation {
  readonly #threads: RotationThreads;
  /** By the thread's ordinal, the serial of the actor that it has got in this round. */
  readonly #round: number[];
  #next: number;
  #takenSinceShift = 0;
  #lastAt = -Infinity;

  /** @param first the ordinal at which to begin */
  constructor(threads: RotationThreads, count: number, first: number) {
    this.#threads = threads;
    this.#round = new Array(count).fill(NOBODY);
    this.#next = first;
  }

  /** Returns the ordinal of the thread for the actor with this serial. */
  take(serial: number, now: number): number {
    if (now - this.#lastAt > SETTLING_MS) this.#beginNextRound();
    let ordinal = this.#best(now, BUSY);
    if (ordinal === undefined) {
      this.#beginNextRound();
      ordinal = this.#best(now, STUCK)!;
    }
    return this.#give(ordinal, serial, now);
  }

  /** Like `take`, but it passes over no thread, even one that is stuck. */
  takeInTurn(serial: number, now: number): number {
    if (!this.#round.includes(NOBODY)) this.restart();
    return this.#give(this.#best(now, STUCK)!, serial, now);
  }

  /** The actor has stopped. Returns its thread's ordinal if that may now get another in this round, or else -1. */
  giveBack(serial: number): number {
    const ordinal = this.#round.indexOf(serial);
    if (ordinal < 0) return ordinal;
    this.#round[ordinal] = NOBODY;
    this.#takenSinceShift--;
    this.#next = ordinal;
    return ordinal;
  }

  restart(): void {
    this.#round.fill(NOBODY);
  }

  #beginNextRound(): void {
    this.restart();
    if (this.#takenSinceShift < ROUNDS_TO_SHIFT * this.#round.length) return;
    this.#takenSinceShift = 0;
    this.#next++;
  }

  /** The most available thread that this round has left, if it is no worse than `worst`. */
  #best(now: number, worst: Availability): number | undefined {
    const round = this.#round;
    let best: number | undefined;
    let bestAvailability = worst + 1;
    for (let offset = 0; offset < round.length && bestAvailability !== FREE; offset++) {
      const ordinal = (this.#next + offset) % round.length;
      if (round[ordinal] !== NOBODY) continue;
      const availability = this.#threads.availability(ordinal, now);
      if (availability >= bestAvailability) continue;
      best = ordinal;
      bestAvailability = availability;
    }
    return best;
  }

  #give(ordinal: number, serial: number, now: number): number {
    this.#round[ordinal] = serial;
    this.#takenSinceShift++;
    this.#next = ordinal + 1;
    this.#lastAt = now;
    return ordinal;
  }
}
