/**
 * Runs a `ThreadRuntime` on a real thread, inside Node's event loop.
 *
 * A pass reads the rings and handles a few messages. Passes follow one another as microtasks, so that code that awaits
 * an answer continues at once. After each time slice the event loop gets a turn, so that timers and I/O never starve.
 * When there is no work, the `IdleStrategy` decides whether to look again or to park.
 */

import { performance } from 'node:perf_hooks';
import { setImmediate } from 'node:timers';
import { inEmptyContext } from '../base/async-context.js';
import { realNow } from '../base/clock.js';
import { realTime, timeScope } from '../base/time-source.js';
import type { Driver, Workload } from '../runtime/platform.js';
import { type IdleOptions, IdleStrategy } from './idle-strategy.js';

/** A turn of the event loop costs a few microseconds, about 1% of this. */
const SLICE_MS = 0.5;
/** Reading the clock costs about 80 ns, as much as a short message does, so a pass handles up to this many. */
const MAX_BATCH_SIZE = 32;
/** After a longer pass than this, the clock is read after every message. The number is a guess. */
const LONG_PASS_MS = 0.1;
/**
 * Reading a ring takes its cache lines from the writer, whose next frame then waits about 100 ns for them. A thread
 * that has read this many times without sending anything keeps nobody waiting, so it delays its next poll and reads
 * more frames at once.
 */
const READS_BEFORE_POLL_DELAY = 8;
const POLL_DELAY_MS = 0.02;

/** The shortest time over which the thread's utilization is measured. */
const UTILIZATION_MS = 10;
/** Bun gives a constant, and Deno nothing. */
const MEASURES_IDLE_TIME = process.versions.bun === undefined && process.versions.deno === undefined;

/**
 * A thread that searches, or has polled for a while, looks this often before it lets microtasks run. Senders then seldom
 * find a search paused. And each microtask leaves garbage, whose collection copies every message that waits.
 */
const LOOKS_PER_PASS = 32;

/** The first idle passes look once and read no clock, so that they hold up no chain of promises that a reply has begun. */
const QUICK_LOOKS = 8;

const resolved = Promise.resolve();

export interface LoopOptions extends IdleOptions {
  /** Shows the watchdog that the thread is not stuck. */
  beat(): void;
  /** The runtime itself has thrown, and the thread's state cannot be trusted. */
  crash(error: unknown): void;
}

export class Loop implements Driver {
  readonly #workload: Workload;
  readonly #options: LoopOptions;
  readonly #idleStrategy: IdleStrategy;
  #parked = true;
  #closed = false;
  #sliceEnd = 0;
  #passStart = 0;
  #batchSize = 1;
  /** Whether the last poll brought messages that are still being handled. */
  #hasBacklog = false;
  /** How many passes in a row have found nothing to do. */
  #idlePasses = 0;
  #framesSent = 0;
  #readsSinceSending = 0;
  #nextPollAt = 0;
  /** When the utilization was last measured, and how long the event loop had been idle by then. Booting is no work. */
  #measuredAt = realNow();
  #idleMs = performance.nodeTiming.idleTime;

  constructor(workload: Workload, options: LoopOptions) {
    this.#workload = workload;
    this.#options = options;
    this.#idleStrategy = new IdleStrategy(workload, options);
  }

  get isOversubscribed(): boolean {
    return this.#idleStrategy.isOversubscribed;
  }

  wake(): void {
    if (!this.#parked) return;
    this.#unpark();
    this.#passStart = realNow();
    // Otherwise the loop would keep the waker's stores, and decode other messages in them.
    inEmptyContext(() => this.#scheduleNextPass());
  }

  close(): void {
    this.#closed = true;
  }

  readonly #onDoorbell = (): void => {
    if (!this.#parked) return;
    this.#unpark();
    this.#beginSlice();
  };

  readonly #beginSlice = (): void => {
    this.#options.beat();
    this.#workload.recordActive();
    this.#passStart = realNow();
    this.#sliceEnd = this.#passStart + SLICE_MS;
    this.#hasBacklog = false;
    if (this.#passStart - this.#measuredAt >= UTILIZATION_MS) this.#measureUtilization();
    this.#pass();
  };

  /** The event loop's own measure also covers what a handler does after an `await`, which no pass sees. */
  #measureUtilization(): void {
    const { idleTime } = performance.nodeTiming;
    const utilization = 1 - (idleTime - this.#idleMs) / (this.#passStart - this.#measuredAt);
    this.#workload.recordUtilization(MEASURES_IDLE_TIME ? utilization : 0);
    this.#idleMs = idleTime;
    this.#measuredAt = this.#passStart;
  }

  readonly #pass = (): void => {
    // A test kit on the same thread must not lend its time to these actors.
    const outer = timeScope.current;
    timeScope.current = realTime;
    try {
      this.#passEnded(this.#workAndSearch());
    } catch (error) {
      this.#options.crash(error);
    }
    timeScope.current = outer;
  };

  #workAndSearch(): boolean {
    const workload = this.#workload;
    let worked = this.#work();
    if (!worked && (workload.isSearching || this.#idlePasses > QUICK_LOOKS)) worked = this.#lookAgain();
    while (!workload.pause()) worked = workload.run(1) || worked;
    return worked;
  }

  #lookAgain(): boolean {
    for (let left = LOOKS_PER_PASS; left > 0; left--) if (this.#work()) return true;
    return false;
  }

  #work(): boolean {
    const workload = this.#workload;
    let worked = false;
    if ((!this.#hasBacklog && this.#passStart >= this.#nextPollAt) || workload.alarmed)
      worked = this.#hasBacklog = this.#poll();
    // A poll was skipped, or may have left frames behind.
    worked = workload.run(this.#batchSize) || worked || this.#hasBacklog;
    if (this.#hasBacklog) this.#hasBacklog = workload.hasWork;
    return worked;
  }

  #poll(): boolean {
    if (!this.#workload.poll()) return false;
    const { framesSent } = this.#workload;
    if (framesSent !== this.#framesSent) this.#readsSinceSending = 0;
    else if (this.#readsSinceSending < READS_BEFORE_POLL_DELAY) this.#readsSinceSending++;
    else this.#nextPollAt = this.#passStart + POLL_DELAY_MS;
    this.#framesSent = framesSent;
    return true;
  }

  #passEnded(worked: boolean): void {
    this.#idlePasses = worked ? 0 : this.#idlePasses + 1;
    if (this.#idlePasses > 1 && this.#idlePasses <= QUICK_LOOKS) {
      void resolved.then(this.#pass);
      return;
    }
    const time = realNow();
    this.#batchSize = time - this.#passStart > LONG_PASS_MS ? 1 : Math.min(MAX_BATCH_SIZE, this.#batchSize * 2);
    this.#passStart = time;
    if (worked) {
      this.#idleStrategy.foundWork();
    } else if (this.#closed || !this.#idleStrategy.shouldLookAgain(time)) {
      this.#idlePasses = 0;
      if (this.#park()) return;
    }
    this.#scheduleNextPass();
  }

  #scheduleNextPass(): void {
    if (this.#passStart < this.#sliceEnd) void resolved.then(this.#pass);
    else setImmediate(this.#beginSlice);
  }

  #park(): boolean {
    if (!this.#closed && !this.#workload.park(this.#onDoorbell)) return false;
    this.#parked = true;
    return true;
  }

  #unpark(): void {
    this.#parked = false;
    if (!this.#closed) this.#workload.unpark();
  }
}
