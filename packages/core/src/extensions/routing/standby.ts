import type { SharedQueue } from '@corecast/wire';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';

/** One thread can take messages as short as this about as fast as another can send them. */
const SHORT_MESSAGE_MS = 0.002;
/** One sample counts for at most this, so that a thread that has lost its core for a moment is not misjudged for long. */
const LONGEST_SAMPLE_MS = 0.1;
/** The mean covers about this many samples. */
const SAMPLES = 16;
/** The shortest delay of a timer. A thread that waits for a core waits about as long. */
const STANDBY_MS = 1;

/**
 * Keeps a host away from a pool's queue for a moment, when it would only take a core from the sender. That is so if more
 * threads are awake than there are cores, the messages are very short, and a host before this one is serving them.
 */
export class Standby {
  isOn = false;
  readonly #runtime: ThreadRuntime;
  readonly #queue: SharedQueue;
  readonly #host: number;
  #meanMs = LONGEST_SAMPLE_MS;

  constructor(runtime: ThreadRuntime, queue: SharedQueue, host: number) {
    this.#runtime = runtime;
    this.#queue = queue;
    this.#host = host;
  }

  /** Takes a sample of how long a message keeps its routee busy. */
  record(ms: number): void {
    this.#meanMs += (Math.min(ms, LONGEST_SAMPLE_MS) - this.#meanMs) / SAMPLES;
  }

  get wouldHelp(): boolean {
    if (this.#meanMs > SHORT_MESSAGE_MS || !this.#runtime.isOversubscribed) return false;
    return this.#runtime.clock.now() - this.#queue.lastStartedAt(this.#host) < STANDBY_MS;
  }

  begin(onEnd: () => void): void {
    const { clock, queue } = this.#runtime;
    this.isOn = true;
    // The thread must not count as idle, since messages may be waiting for it.
    queue.beginAsync();
    clock.after(STANDBY_MS, () => {
      this.isOn = false;
      onEnd();
      queue.endAsync();
    });
  }
}
