/**
 * Gives the simulated threads their turns, one at a time, and moves virtual time.
 *
 * A seed replays because a random number is drawn only when a thread is ready, and which threads are ready follows from
 * the earlier turns. Nothing depends on when Node delivers a wake-up: a needless one finds no thread ready and draws no
 * number. Time moves only while the test waits for it, and only when no thread is ready.
 */
import type { Cancel } from '@corecast/core/internal';
import { nextTurn } from './real-time.js';
import { Rng } from './rng.js';
import { replayHint } from './seed.js';
import type { VirtualTime } from './virtual-clock.js';

/** A simulated thread, as the scheduler sees it. */
export interface Schedulable {
  readonly ready: boolean;
  /** The virtual time of the thread's next timer. */
  readonly nextDueAt: number;
  takeTurn(): void;
}

export interface Wait {
  /** Resolves when the time has passed and no thread is ready, or on `cancel`. */
  readonly over: Promise<void>;
  readonly cancel: Cancel;
}

interface Waiter {
  readonly until: number;
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
}

/** A thread's speed is its weight in the choice of the next turn. Many races need a thread that falls far behind. */
const SPEEDS = [1, 4, 4, 16, 64];
/** On average, the speeds are drawn again after this many turns. The number is a guess. */
const TURNS_PER_SPEED_CHANGE = 64;
/** This many turns without the system going idle count as an endless exchange. They take a few seconds. */
const MAX_BUSY_TURNS = 500_000;
/** The start date is fixed, so that a seed replays alike on any day. */
const EPOCH = Date.UTC(2000, 0, 1);

export class Scheduler implements VirtualTime {
  readonly seed: number;
  readonly rng: Rng;
  now = 0;
  /** Whether the system has ended. */
  hasEnded = false;
  readonly #startDate: number;
  /** Called between turns, while the simulation is running. */
  onActivity: (() => void) | undefined;
  readonly #speeds = new Map<Schedulable, number>();
  readonly #waiters = new Set<Waiter>();
  readonly #pauses: Promise<unknown>[] = [];
  #running = false;
  #turnsSinceIdle = 0;

  constructor(seed: number, startDate = EPOCH) {
    this.seed = seed;
    this.rng = new Rng(seed);
    this.#startDate = startDate;
  }

  get date(): number {
    return this.#startDate + Math.floor(this.now);
  }

  add(thread: Schedulable): void {
    this.#speeds.set(thread, this.rng.pick(SPEEDS));
  }

  remove(thread: Schedulable): void {
    this.#speeds.delete(thread);
  }

  readonly wake = (): void => {
    if (this.#running) return;
    this.#running = true;
    void this.#run();
  };

  /** No thread gets a turn until `work` has settled, so the real time that it takes changes nothing. */
  pauseFor(work: Promise<unknown>): void {
    this.#pauses.push(work.catch(() => {}));
    this.wake();
  }

  /** Lets `ms` of virtual time pass. Waits that overlap share that time. */
  wait(ms: number): Wait {
    let cancel!: Cancel;
    const over = new Promise<void>((resolve, reject) => {
      const waiter = { until: this.now + ms, resolve, reject };
      this.#waiters.add(waiter);
      cancel = () => {
        this.#waiters.delete(waiter);
        resolve();
      };
    });
    this.wake();
    return { over, cancel };
  }

  /** Moves time to the next timer, whether or not a thread is ready. */
  skipToNextTimer(): void {
    const dueAt = this.#nextDueAt();
    if (dueAt !== Infinity) this.now = Math.max(this.now, dueAt);
    this.wake();
  }

  failure(message: string, options?: ErrorOptions): Error {
    return new Error(`${message} (${replayHint(this.seed)})`, options);
  }

  #nextDueAt(): number {
    return Math.min(...Array.from(this.#speeds.keys(), (thread) => thread.nextDueAt));
  }

  async #run(): Promise<void> {
    for (;;) {
      await nextTurn();
      this.onActivity?.();
      if (this.#pauses.length > 0) {
        await Promise.all(this.#pauses.splice(0));
      } else if (this.#giveTurn()) {
        // A real thread's loop runs in microtasks too, so a turn may come in the middle of a promise chain.
        while (!this.rng.oneIn(3)) {
          await undefined;
          if (this.#pauses.length === 0 && this.rng.oneIn(2)) this.#giveTurn();
        }
      } else if (!this.#passTime()) {
        break;
      }
    }
    this.#running = false;
  }

  /** Returns false if no thread is ready. */
  #giveTurn(): boolean {
    const ready = [...this.#speeds].filter(([thread]) => thread.ready);
    if (ready.length === 0) return false;
    let weightLeft = this.rng.fraction() * ready.reduce((sum, [, speed]) => sum + speed, 0);
    const [thread] = ready.find(([, speed]) => {
      weightLeft -= speed;
      return weightLeft < 0;
    })!;
    if (this.rng.oneIn(TURNS_PER_SPEED_CHANGE)) for (const each of this.#speeds.keys()) this.add(each);
    try {
      thread.takeTurn();
    } catch (cause) {
      const error = this.failure('corecast itself has thrown on a simulated thread', { cause });
      // An unhandled rejection fails the test even if it is not waiting.
      if (this.#waiters.size === 0) void Promise.reject(error);
      this.#rejectWaiters(error);
    }
    if (this.#waiters.size > 0 && ++this.#turnsSinceIdle === MAX_BUSY_TURNS) {
      this.#rejectWaiters(this.failure(`The actors are still busy after ${MAX_BUSY_TURNS} turns, and may never pause`));
    }
    return true;
  }

  /**
   * Ends one wait that is due, or else moves time. Only one ends, so that the code after it runs before the next ends.
   * Returns false if there is no wait.
   */
  #passTime(): boolean {
    this.#turnsSinceIdle = 0;
    let next = this.#nextDueAt();
    for (const waiter of this.#waiters) {
      if (waiter.until <= this.now) {
        this.#waiters.delete(waiter);
        waiter.resolve();
        return true;
      }
      next = Math.min(next, waiter.until);
    }
    if (this.#waiters.size > 0) this.now = next;
    return this.#waiters.size > 0;
  }

  #rejectWaiters(error: Error): void {
    for (const { reject } of this.#waiters) reject(error);
    this.#waiters.clear();
    this.#turnsSinceIdle = 0;
  }
}
