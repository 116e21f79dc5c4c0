/**
 * Decides what a thread does between running out of work and parking. Waking a parked thread costs both sides many
 * times as much as a message, and there are two ways to avoid it.
 *
 * A thread with a core to itself polls. With more threads awake than cores, polling would take time from a thread that
 * has work. Then a thread that awaits many answers sleeps briefly, and reads them in one batch.
 */

import { availableParallelism } from 'node:os';
import type { Settings } from '../config/index.js';
import type { Workload } from '../runtime/platform.js';

/** With tasks of 20 µs, this was measured to save twice as much as 0.1 ms does. It blocks the event loop. */
const SLEEP_MS = 0.25;
/** With fewer answers outstanding, the threads that give them would soon run out of work. The number is a guess. */
const MIN_ASKS_TO_SLEEP = 32;
/** At worst one idle period in 2⁸ is wasted, which costs about a microsecond per period. */
const MAX_MISSES = 8;

/**
 * Answers that come in batches leave longer gaps. A thread that parks in one is often woken on the core of its waker, and the
 * two then take turns while another core idles. So each batch of this many answers earns another `pollMs`, up to a limit.
 */
const ANSWERS_PER_POLL_TIME = 32;
const MAX_POLL_TIMES = 5;

const NEVER_NOTIFIED = new Int32Array(new SharedArrayBuffer(4));

export interface IdleOptions {
  readonly pollMs: number;
  readonly cores: number;
  /** Blocks the thread without using its core. */
  sleep(ms: number): void;
}

export function sleep(ms: number): void {
  Atomics.wait(NEVER_NOTIFIED, 0, 0, ms);
}

export function idleOptionsOf({ wire, cores }: Pick<Settings, 'wire' | 'cores'>): IdleOptions {
  return {
    pollMs: wire.pollMs,
    cores: Math.min(cores, availableParallelism()),
    sleep,
  };
}

type Load = Pick<Workload, 'awakeThreads' | 'awaitedAnswers' | 'answers'>;

/** Tracks whether a way of waiting works. Each miss doubles the number of attempts that are then skipped. */
class Tactic {
  #misses = 0;
  #attemptsToSkip = 0;

  shouldTry(): boolean {
    if (this.#attemptsToSkip === 0) return true;
    this.#attemptsToSkip--;
    return false;
  }

  hit(): void {
    if (this.#misses > 0) this.#misses--;
  }

  miss(): void {
    this.#misses = Math.min(MAX_MISSES, this.#misses + 1);
    this.#attemptsToSkip = 2 ** this.#misses - 2;
  }
}

export class IdleStrategy {
  readonly #workload: Load;
  readonly #options: IdleOptions;
  /**
   * These are separate, since one may work and the other not. For example, a server's answers come soon, and its next
   * request does not.
   */
  readonly #pollingForAnswers = new Tactic();
  readonly #pollingForWork = new Tactic();
  /** The tactic of the current idle period. */
  #polling = this.#pollingForWork;
  readonly #sleeping = new Tactic();
  #pollingSince: number | undefined;
  #pollMs = 0;
  /** The count of answers when the current idle period began. */
  #answers = 0;
  /** The counts before the last sleep, until that sleep has been evaluated. */
  #beforeSleep: { readonly awaitedAnswers: number; readonly answers: number } | undefined;

  constructor(workload: Load, options: IdleOptions) {
    this.#workload = workload;
    this.#options = options;
  }

  get isOversubscribed(): boolean {
    return this.#workload.awakeThreads > this.#options.cores;
  }

  /** The thread has found work. */
  foundWork(): void {
    if (this.#pollingSince === undefined) return;
    this.#pollingSince = undefined;
    this.#polling.hit();
  }

  /** The thread has found no work. Returns whether it should look again instead of parking. */
  shouldLookAgain(time: number): boolean {
    this.#evaluateSleep();
    const oversubscribed = this.isOversubscribed;
    if (!oversubscribed && this.#tryPoll(time)) return true;
    this.#pollingSince = undefined;
    return oversubscribed && this.#trySleep();
  }

  #tryPoll(time: number): boolean {
    if (this.#pollingSince === undefined) this.#beginIdlePeriod();
    if (this.#options.cores === 1 || !this.#polling.shouldTry()) return false;
    this.#pollingSince ??= time;
    if (time - this.#pollingSince < this.#pollMs) return true;
    this.#polling.miss();
    return false;
  }

  #beginIdlePeriod(): void {
    const { awaitedAnswers, answers } = this.#workload;
    const batches = awaitedAnswers > 0 ? Math.floor(((answers - this.#answers) >>> 0) / ANSWERS_PER_POLL_TIME) : 0;
    this.#polling = awaitedAnswers > 0 ? this.#pollingForAnswers : this.#pollingForWork;
    this.#pollMs = this.#options.pollMs * Math.min(1 + batches, MAX_POLL_TIMES);
    this.#answers = answers;
  }

  #trySleep(): boolean {
    const { awaitedAnswers, answers, awakeThreads } = this.#workload;
    if (awaitedAnswers < MIN_ASKS_TO_SLEEP || !this.#sleeping.shouldTry()) return false;
    this.#options.sleep(SLEEP_MS);
    // A thread that has parked meanwhile has run out of work, however many answers the others still owe.
    if (this.#workload.awakeThreads < awakeThreads) this.#sleeping.miss();
    else this.#beforeSleep = { awaitedAnswers, answers };
    return true;
  }

  /** A sleep is a hit if it saved a wake-up and left the other threads with work to spare. */
  #evaluateSleep(): void {
    if (this.#beforeSleep === undefined) return;
    const arrived = (this.#workload.answers - this.#beforeSleep.answers) | 0;
    if (arrived >= 2 && arrived <= this.#beforeSleep.awaitedAnswers / 2) this.#sleeping.hit();
    else this.#sleeping.miss();
    this.#beforeSleep = undefined;
  }
}
