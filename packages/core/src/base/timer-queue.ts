export interface QueuedTimer {
  readonly dueAt: number;
  /** Its position in the queue, which alone writes this. */
  index: number;
}

export const NOT_QUEUED = -1;

/** A binary heap of timers, the earliest first. Each knows its position, so a cancelled one leaves at once. */
export class TimerQueue<T extends QueuedTimer> {
  readonly #heap: T[] = [];

  get first(): T | undefined {
    return this.#heap[0];
  }

  add(timer: T): void {
    this.#place(timer, this.#heap.length);
  }

  /** Does nothing if the timer is not in the queue. */
  delete(timer: T): void {
    const { index } = timer;
    if (index === NOT_QUEUED) return;
    timer.index = NOT_QUEUED;
    const last = this.#heap.pop()!;
    if (last !== timer) this.#place(last, index);
  }

  clear(): void {
    for (const timer of this.#heap.splice(0)) timer.index = NOT_QUEUED;
  }

  /** Moves the vacant position up or down to where the timer belongs, and puts it there. */
  #place(timer: T, vacant: number): void {
    const heap = this.#heap;
    let index = vacant;
    while (index > 0 && timer.dueAt < heap[(index - 1) >> 1]!.dueAt) index = this.#move((index - 1) >> 1, index);
    for (let child = 2 * index + 1; child < heap.length; child = 2 * index + 1) {
      if (child + 1 < heap.length && heap[child + 1]!.dueAt < heap[child]!.dueAt) child++;
      if (timer.dueAt <= heap[child]!.dueAt) break;
      index = this.#move(child, index);
    }
    heap[index] = timer;
    timer.index = index;
  }

  /** Returns the position that becomes vacant. */
  #move(from: number, to: number): number {
    const timer = this.#heap[from]!;
    this.#heap[to] = timer;
    timer.index = to;
    return from;
  }
}
