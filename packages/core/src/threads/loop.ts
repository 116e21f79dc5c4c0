/**
 * Runs a stage on a real thread, inside Node's event loop.
 *
 * A *pass* reads the rings and handles a few messages. Passes follow one another as microtasks, so that whatever awaits
 * an answer goes on at once; after each *slice* of time the event loop gets a turn, so that timers and I/O never starve.
 * Out of work, the thread lingers a little if that has been paying, and then parks.
 */

import { setImmediate } from 'node:timers';
import { inEmptyContext } from '../async-context.js';
import type { Driver, Workload } from '../stage/facilities.js';
import { Idleness, type IdleOptions } from './idleness.js';
import { now } from './real-clock.js';

/** A turn of the event loop costs a few microseconds, about 1% of this. */
const SLICE_MS = 0.5;
/** Reading the clock costs about 80 ns, as much as a short message does, so a pass handles up to this many. */
const MAX_STRIDE = 32;
/** After a pass this long the messages are not short, and the clock is read after each. A guess. */
const LONG_PASS_MS = 0.1;
/**
 * A look at a ring takes its cache lines from the writer, whose next frame then waits about 100 ns for them. So a thread
 * that has read this many times without sending anything, and on whom evidently nobody waits, lets frames gather first.
 */
const READS_OF_A_LISTENER = 8;
const GATHER_MS = 0.02;

const settled = Promise.resolve();

export interface LoopOptions extends IdleOptions {
  /** Shows the watchdog that the thread is not stuck. */
  beat(): void;
  /** The runtime itself has thrown, and the thread's state cannot be trusted. */
  crash(error: unknown): void;
}

export class Loop implements Driver {
  readonly #workload: Workload;
  readonly #options: LoopOptions;
  readonly #idleness: Idleness;
  #parked = true;
  #closed = false;
  #sliceEnd = 0;
  #passStart = 0;
  #stride = 1;
  /** Whether the last poll brought messages that are still being handled. */
  #backlog = false;
  #framesSent = 0;
  #readsSinceSending = 0;
  #gatherUntil = 0;

  constructor(workload: Workload, options: LoopOptions) {
    this.#workload = workload;
    this.#options = options;
    this.#idleness = new Idleness(workload, options);
  }

  wake(): void {
    if (!this.#parked) return;
    this.#unpark();
    this.#passStart = now();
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
    this.#workload.progress.note();
    this.#passStart = now();
    this.#sliceEnd = this.#passStart + SLICE_MS;
    this.#backlog = false;
    this.#pass();
  };

  readonly #pass = (): void => {
    try {
      this.#passEnded(this.#work());
    } catch (error) {
      this.#options.crash(error);
    }
  };

  #work(): boolean {
    const workload = this.#workload;
    let worked = false;
    if ((!this.#backlog && this.#passStart >= this.#gatherUntil) || workload.alarmed)
      worked = this.#backlog = this.#poll();
    for (let left = this.#stride; left > 0; left--) {
      if (!workload.step()) {
        // A poll was skipped, or may have left frames behind.
        worked ||= this.#backlog;
        this.#backlog = false;
        break;
      }
      worked = true;
      if (workload.alarmed) break;
    }
    return worked;
  }

  #poll(): boolean {
    if (!this.#workload.poll()) return false;
    const { framesSent } = this.#workload;
    if (framesSent !== this.#framesSent) this.#readsSinceSending = 0;
    else if (this.#readsSinceSending < READS_OF_A_LISTENER) this.#readsSinceSending++;
    else this.#gatherUntil = this.#passStart + GATHER_MS;
    this.#framesSent = framesSent;
    return true;
  }

  #passEnded(worked: boolean): void {
    const time = now();
    this.#stride = time - this.#passStart > LONG_PASS_MS ? 1 : Math.min(MAX_STRIDE, this.#stride * 2);
    this.#passStart = time;
    if (worked) this.#idleness.end();
    else if ((this.#closed || !this.#idleness.lingers(time)) && this.#park()) return;
    this.#scheduleNextPass();
  }

  #scheduleNextPass(): void {
    if (this.#passStart < this.#sliceEnd) void settled.then(this.#pass);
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
