/**
 * Gives the simulated threads their turns, one at a time, and moves virtual time.
 *
 * A run replays because the dice are thrown only when a thread is ready, and what is ready follows from the turns
 * before. Nothing depends on when Node delivers a wake-up: a needless one finds no thread ready and throws no dice.
 * Time moves only while somebody waits for it, and only when no thread is ready.
 */
import type { Cancel } from '@corecast/core/seams';
import { Dice } from './dice.js';
import { nextTurn } from './real-time.js';
import { replayHint } from './seed.js';
import type { Timeline } from './virtual-clock.js';

export interface Player {
  readonly ready: boolean;
  /** When its next timer is due. */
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

/** With equal speeds no thread would fall far behind, and many races need one that does. */
const SPEEDS = [1, 4, 4, 16, 64];
/** About how many turns the speeds last. A guess. */
const TURNS_PER_PACE = 64;
/** So many turns without a pause are taken for an endless exchange. They take a few seconds. */
const RESTLESS_TURNS = 500_000;
/** Fixed, so that a seed replays alike on any day. */
const EPOCH = Date.UTC(2000, 0, 1);

export class Scheduler implements Timeline {
  readonly seed: number;
  readonly dice: Dice;
  now = 0;
  readonly #startDate: number;
  /** Called between turns, while the simulation is not at rest. */
  onActivity: (() => void) | undefined;
  readonly #speeds = new Map<Player, number>();
  readonly #waiters = new Set<Waiter>();
  readonly #holds: Promise<unknown>[] = [];
  #running = false;
  #turnsSincePause = 0;

  constructor(seed: number, startDate = EPOCH) {
    this.seed = seed;
    this.dice = new Dice(seed);
    this.#startDate = startDate;
  }

  get date(): number {
    return this.#startDate + Math.floor(this.now);
  }

  add(player: Player): void {
    this.#speeds.set(player, this.dice.pick(SPEEDS));
  }

  remove(player: Player): void {
    this.#speeds.delete(player);
  }

  readonly wake = (): void => {
    if (this.#running) return;
    this.#running = true;
    void this.#run();
  };

  /** No thread gets a turn until `work` has settled, so the real time that it takes changes nothing. */
  holdFor(work: Promise<unknown>): void {
    this.#holds.push(work.catch(() => {}));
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
    const dueAt = this.#nextDueAt;
    if (dueAt !== Infinity) this.now = Math.max(this.now, dueAt);
    this.wake();
  }

  failure(message: string, options?: ErrorOptions): Error {
    return new Error(`${message} (${replayHint(this.seed)})`, options);
  }

  get #nextDueAt(): number {
    return Math.min(...Array.from(this.#speeds.keys(), (player) => player.nextDueAt));
  }

  async #run(): Promise<void> {
    for (;;) {
      await nextTurn();
      this.onActivity?.();
      if (this.#holds.length > 0) {
        await Promise.all(this.#holds.splice(0));
      } else if (this.#giveTurn()) {
        // A real thread's passes are microtasks too, so a turn may come in the middle of a promise chain.
        while (!this.dice.oneIn(3)) {
          await undefined;
          if (this.#holds.length === 0 && this.dice.oneIn(2)) this.#giveTurn();
        }
      } else if (!this.#passTime()) {
        break;
      }
    }
    this.#running = false;
  }

  /** False means that no thread is ready. */
  #giveTurn(): boolean {
    const ready = [...this.#speeds].filter(([player]) => player.ready);
    if (ready.length === 0) return false;
    let lot = this.dice.fraction() * ready.reduce((sum, [, speed]) => sum + speed, 0);
    const [player] = ready.find(([, speed]) => {
      lot -= speed;
      return lot < 0;
    })!;
    if (this.dice.oneIn(TURNS_PER_PACE)) for (const each of this.#speeds.keys()) this.add(each);
    try {
      player.takeTurn();
    } catch (cause) {
      const error = this.failure('corecast itself has thrown on a simulated thread', { cause });
      // Left unhandled, it fails the test even if nobody waits.
      if (this.#waiters.size === 0) void Promise.reject(error);
      this.#rejectWaiters(error);
    }
    if (this.#waiters.size > 0 && ++this.#turnsSincePause === RESTLESS_TURNS) {
      this.#rejectWaiters(this.failure(`The actors are still busy after ${RESTLESS_TURNS} turns, and may never pause`));
    }
    return true;
  }

  /** Ends one wait, so that what follows it has run before the next ends; or moves time. False means that nobody waits. */
  #passTime(): boolean {
    this.#turnsSincePause = 0;
    let next = this.#nextDueAt;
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
    this.#turnsSincePause = 0;
  }
}
