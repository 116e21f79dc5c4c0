import type { Worker } from 'node:worker_threads';
import { realNow } from '../../base/clock.js';
import type { Heap } from '../../base/heap.js';
import { eventLoopUsageOf } from '../../base/worker-usage.js';
import type { TaskThreadReading } from '../../runtime/pool-registry.js';

/** A thread waits for about this long at most between being given a task and beginning on it. A guess. */
const HAND_OVER_MS = 50;

interface MeasuredThread {
  readonly alive: boolean;
  readonly worker: Worker | undefined;
}

let lastId = 0;

/** The figures of one task thread, as its runner sees them. Only a reading or a sampled task reads a clock. */
export class TaskThreadMeter {
  /** Set if the thread has ended for another reason than an idle timeout, a cancellation or a stop. */
  ending: 'lost' | 'recycled' | undefined;
  readonly #id = ++lastId;
  readonly #thread: MeasuredThread;
  #messages = 0;
  #method: string | undefined;
  #heap: Heap = { heapBytes: 0, heapLimitBytes: 0 };
  /** The last that was read, since a thread that has ended reports none. */
  #usage = { idle: 0, active: 0, utilization: 0 };
  /** The first reading since which the thread has neither waited nor begun another task. */
  #held = { since: 0, idle: 0, messages: 0 };

  constructor(thread: MeasuredThread) {
    this.#thread = thread;
  }

  begin(method: string, isSample: boolean): void {
    this.#messages++;
    this.#method = method;
    if (isSample) this.#measure();
  }

  /** @param heap given after a sample */
  end(heap: Heap | undefined): void {
    this.#method = undefined;
    if (heap === undefined) return;
    this.#heap = heap;
    this.#measure();
  }

  read(actor: string, dispatcher: string): TaskThreadReading {
    this.#measure();
    const method = this.#method;
    return {
      id: this.#id,
      actor,
      dispatcher,
      state: this.ending ?? (this.#thread.alive ? 'running' : 'ended'),
      busyMs: this.#usage.active,
      utilization: this.#usage.utilization,
      messages: this.#messages,
      heapBytes: this.#heap.heapBytes,
      heapLimitBytes: this.#heap.heapLimitBytes,
      task: method === undefined ? undefined : { method, heldMs: this.#usage.active && realNow() - this.#held.since },
    };
  }

  #measure(): void {
    const usage = eventLoopUsageOf(this.#thread.worker);
    if (usage.active > 0) this.#usage = { ...usage, active: Math.max(usage.active, this.#usage.active) };
    const { idle } = this.#usage;
    if (this.#held.messages !== this.#messages || idle - this.#held.idle > HAND_OVER_MS)
      this.#held = { since: realNow(), idle, messages: this.#messages };
  }
}
