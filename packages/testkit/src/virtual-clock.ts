import type { Cancel, Clock } from '@corecast/core/internal';

interface Timer {
  readonly dueAt: number;
  readonly callback: () => void;
}

/** The time that all threads of a simulation share. */
export interface VirtualTime {
  readonly now: number;
  readonly date: number;
  /** There may be something to do. */
  wake(): void;
}

/** One simulated thread's timers. They fire when the thread gets a turn, in the order in which they are due. */
export class VirtualClock implements Clock {
  readonly #time: VirtualTime;
  #timers: Timer[] = [];
  #closed = false;

  constructor(time: VirtualTime) {
    this.#time = time;
  }

  now(): number {
    return this.#time.now;
  }

  date(): number {
    return this.#time.date;
  }

  after(ms: number, callback: () => void): Cancel {
    if (ms === Infinity || this.#closed) return () => {};
    const timer = { dueAt: this.now() + Math.max(ms, 0), callback };
    this.#timers.splice(this.#timers.findLastIndex(({ dueAt }) => dueAt <= timer.dueAt) + 1, 0, timer);
    if (this.due) this.#time.wake();
    return () => {
      const index = this.#timers.indexOf(timer);
      if (index >= 0) this.#timers.splice(index, 1);
    };
  }

  close(): void {
    this.#closed = true;
    this.#timers = [];
  }

  get nextDueAt(): number {
    return this.#timers[0]?.dueAt ?? Infinity;
  }

  get due(): boolean {
    return this.nextDueAt <= this.now();
  }

  fireNext(): void {
    this.#timers.shift()!.callback();
  }
}
