import type { Cancel, Clock } from '../../base/clock.js';
import type { TaskThread } from './task-thread.js';

/** A runner's threads that have no task. The one that was used last goes first, so that the others reach `idle-timeout`. */
export class IdleThreads {
  readonly #clock: Clock;
  readonly #timeoutMs: number;
  readonly #stack: { readonly thread: TaskThread; readonly cancelTimeout: Cancel }[] = [];

  constructor(clock: Clock, timeoutMs: number) {
    this.#clock = clock;
    this.#timeoutMs = timeoutMs;
  }

  add(thread: TaskThread): void {
    // The oldest timer is always that of the bottom of the stack.
    const cancelTimeout = this.#clock.after(this.#timeoutMs, () => void this.#stack.shift()!.thread.destroy());
    this.#stack.push({ thread, cancelTimeout });
  }

  take(): TaskThread | undefined {
    for (let top = this.#stack.pop(); top !== undefined; top = this.#stack.pop()) {
      top.cancelTimeout();
      if (top.thread.alive) return top.thread;
    }
    return undefined;
  }

  *takeAll(): Generator<TaskThread> {
    for (let thread = this.take(); thread !== undefined; thread = this.take()) yield thread;
  }
}
