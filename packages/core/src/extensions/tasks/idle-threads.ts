import { hasOpenStreams } from '@corecast/wire';
import type { Cancel, Clock } from '../../base/clock.js';
import type { TaskThread } from './task-thread.js';

interface IdleThread {
  readonly thread: TaskThread;
  cancelTimeout?: Cancel;
}

/** A runner's threads that have no task. The one that was used last goes first, so that the others reach `idle-timeout`. */
export class IdleThreads {
  readonly #clock: Clock;
  readonly #timeoutMs: number;
  readonly #stack: IdleThread[] = [];

  constructor(clock: Clock, timeoutMs: number) {
    this.#clock = clock;
    this.#timeoutMs = timeoutMs;
  }

  /** @param isSpent whether it is past a `recycle` limit. It then ends, unless a web stream may still come from it */
  add(thread: TaskThread, isSpent: boolean): void {
    if (isSpent && !hasOpenStreams()) {
      thread.meter.ending = 'recycled';
      void thread.destroy();
      return;
    }
    const idle = { thread };
    this.#stack.push(idle);
    this.#endLater(idle);
  }

  take(): TaskThread | undefined {
    for (let top = this.#stack.pop(); top !== undefined; top = this.#stack.pop()) {
      top.cancelTimeout!();
      if (top.thread.alive) return top.thread;
    }
    return undefined;
  }

  *takeAll(): Generator<TaskThread> {
    for (let thread = this.take(); thread !== undefined; thread = this.take()) yield thread;
  }

  /** A web stream that a task has returned passes through the runner's thread too, and so is counted here. */
  #endLater(idle: IdleThread): void {
    idle.cancelTimeout = this.#clock.after(this.#timeoutMs, () => {
      if (hasOpenStreams()) this.#endLater(idle);
      else void this.#stack.splice(this.#stack.indexOf(idle), 1)[0]!.thread.destroy();
    });
  }
}
