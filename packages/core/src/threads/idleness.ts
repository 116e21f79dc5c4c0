/**
 * What a thread does when it runs out of work, before it parks. Waking it again costs both sides many times what a
 * message does, and there are two ways round that.
 *
 * With a core to itself it *polls*. With more threads awake than cores, polling would take its time from one that has
 * work. But a thread that awaits many answers need not be woken for each: it *naps*, and finds a batch.
 */
import type { Workload } from '../stage/facilities.js';

/** On a pool of 20 µs tasks, this was measured to save twice as much as 0.1 ms does. It holds up the event loop. */
const NAP_MS = 0.25;
/** A guess. With fewer answers to come, the threads that give them would soon run dry. */
const ASKS_TO_NAP = 32;
/** At worst one idle spell in 2⁸ is spent in vain, which costs about a microsecond for each. */
const MAX_MISSES = 8;

const NEVER_NOTIFIED = new Int32Array(new SharedArrayBuffer(4));

export interface IdleOptions {
  readonly pollMs: number;
  readonly cores: number;
  /** Holds the thread without using its core. */
  sleep(ms: number): void;
}

export function sleep(ms: number): void {
  Atomics.wait(NEVER_NOTIFIED, 0, 0, ms);
}

/** Something to try for as long as it pays. Each miss doubles the number of chances that are then let go. */
class Habit {
  #misses = 0;
  #chancesToSkip = 0;

  takesChance(): boolean {
    if (this.#chancesToSkip === 0) return true;
    this.#chancesToSkip--;
    return false;
  }

  paid(): void {
    if (this.#misses > 0) this.#misses--;
  }

  missed(): void {
    this.#misses = Math.min(MAX_MISSES, this.#misses + 1);
    this.#chancesToSkip = 2 ** this.#misses - 2;
  }
}

export class Idleness {
  readonly #workload: Pick<Workload, 'awakeThreads' | 'awaitedAnswers' | 'answers'>;
  readonly #options: IdleOptions;
  /** Apart, since one may pay and the other not: a gateway's answers come soon, and its next request does not. */
  readonly #pollingForAnswers = new Habit();
  readonly #pollingForWork = new Habit();
  /** The one of the present idle spell. */
  #polling = this.#pollingForWork;
  readonly #napping = new Habit();
  #pollingSince: number | undefined;
  /** As they stood before the nap that has yet to be judged. */
  #beforeNap: { readonly awaitedAnswers: number; readonly answers: number } | undefined;

  constructor(workload: Pick<Workload, 'awakeThreads' | 'awaitedAnswers' | 'answers'>, options: IdleOptions) {
    this.#workload = workload;
    this.#options = options;
  }

  /** The thread has found work. */
  end(): void {
    if (this.#pollingSince === undefined) return;
    this.#pollingSince = undefined;
    this.#polling.paid();
  }

  /** The thread has found no work. Says whether it should look again, rather than park. */
  lingers(time: number): boolean {
    this.#judgeNap();
    const crowded = this.#workload.awakeThreads > this.#options.cores;
    if (!crowded && this.#polls(time)) return true;
    this.#pollingSince = undefined;
    return crowded && this.#naps();
  }

  #polls(time: number): boolean {
    if (this.#pollingSince === undefined) {
      this.#polling = this.#workload.awaitedAnswers > 0 ? this.#pollingForAnswers : this.#pollingForWork;
    }
    if (this.#options.cores === 1 || !this.#polling.takesChance()) return false;
    this.#pollingSince ??= time;
    if (time - this.#pollingSince < this.#options.pollMs) return true;
    this.#polling.missed();
    return false;
  }

  #naps(): boolean {
    const { awaitedAnswers, answers, awakeThreads } = this.#workload;
    if (awaitedAnswers < ASKS_TO_NAP || !this.#napping.takesChance()) return false;
    this.#options.sleep(NAP_MS);
    // One that has parked meanwhile has run dry, however many answers others still owe.
    if (this.#workload.awakeThreads < awakeThreads) this.#napping.missed();
    else this.#beforeNap = { awaitedAnswers, answers };
    return true;
  }

  /** A nap has paid if it saved a wake-up, and left the other threads with work to spare. */
  #judgeNap(): void {
    if (this.#beforeNap === undefined) return;
    const gathered = (this.#workload.answers - this.#beforeNap.answers) | 0;
    if (gathered >= 2 && gathered <= this.#beforeNap.awaitedAnswers / 2) this.#napping.paid();
    else this.#napping.missed();
    this.#beforeNap = undefined;
  }
}
