import { MemoryGauge } from '../../base/memory-gauge.js';
import type { DispatcherSettings } from '../../config/index.js';
import { inMiB } from '../../mailbox/mailbox-memory.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { ThreadMeters } from '../telemetry/meters.js';

/** A thread that waits for its turn goes on until it is past a limit by this share. */
const OVERRUN = 0.5;
/** A measurement takes up to 10 µs. */
const MEASURE_EVERY_MS = 1;

/** One thread's standing against its dispatcher's `recycle` limits. */
export class Limits {
  /** The limit that has been passed, in words. It stays passed. */
  passed: string | undefined;
  /** Whether its memory has gone far past the limit, or far past what it was at the last `watchGrowth`. */
  hasGrown = false;
  readonly #runtime: ThreadRuntime;
  readonly #meters: ThreadMeters;
  /** Undefined without `after-memory`, and on a simulated thread, which has no memory of its own. */
  readonly #gauge: MemoryGauge | undefined;
  readonly #settings: DispatcherSettings['recycle'];
  readonly #mostMessages: number;
  readonly #maxMemoryBytes: number;
  /** The memory at which it next counts as having grown. */
  #mostBytes: number;
  #messages = 0;
  #measuredAt = -Infinity;
  #isFarPast = false;

  constructor(runtime: ThreadRuntime, dispatcher: DispatcherSettings, meters: SharedArrayBuffer) {
    const { afterMemoryBytes, afterMessages } = dispatcher.recycle;
    this.#runtime = runtime;
    this.#meters = new ThreadMeters(meters);
    this.#settings = dispatcher.recycle;
    this.#mostMessages = Math.floor(afterMessages * (1 + OVERRUN));
    this.#maxMemoryBytes = dispatcher.maxMemoryBytes;
    this.#mostBytes = this.#farPast(afterMemoryBytes);
    if (afterMemoryBytes < Infinity && runtime.heap().capacity !== undefined)
      this.#gauge = new MemoryGauge(afterMemoryBytes, dispatcher.isolation);
  }

  /** Whether the thread is so far past a limit that it should begin on no more messages. */
  get isFarPast(): boolean {
    return this.#isFarPast;
  }

  /** How many messages may be handled before the next `update`. Any one of them may leak much. */
  get messagesLeft(): number {
    if (this.#gauge !== undefined) return 1;
    if (this.#isFarPast) return Infinity;
    return (this.passed === undefined ? this.#settings.afterMessages : this.#mostMessages) - this.#messages;
  }

  update(): void {
    this.#messages = this.#meters.messages;
    if (this.#messages >= this.#settings.afterMessages) this.passed ??= `has handled ${this.#messages} messages`;
    if (this.#messages >= this.#mostMessages) this.#isFarPast = true;
    // Every thread handles a message, or one that starts above the limit would be replaced without end.
    if (this.#gauge !== undefined && this.#messages > 0) this.#measure(this.#gauge);
  }

  watchGrowth(): void {
    if (this.#gauge === undefined) return;
    this.hasGrown = false;
    const bytes = this.#gauge.bytes - this.#runtime.memory.bytes;
    this.#mostBytes = this.#farPast(Math.max(bytes, this.#settings.afterMemoryBytes));
  }

  #farPast(bytes: number): number {
    return Math.min(bytes + OVERRUN * this.#settings.afterMemoryBytes, (bytes + this.#maxMemoryBytes) / 2);
  }

  /** Waiting messages do not count, since they would only move to the next thread. */
  #measure(gauge: MemoryGauge): void {
    const { clock, memory } = this.#runtime;
    const now = clock.now();
    if (now < this.#measuredAt + MEASURE_EVERY_MS) return;
    this.#measuredAt = now;
    if (this.passed === undefined && gauge.isPastLimit(memory.bytes))
      this.passed = `uses more than ${inMiB(this.#settings.afterMemoryBytes)}`;
    if (this.passed !== undefined && gauge.bytes - memory.bytes > this.#mostBytes)
      this.hasGrown = this.#isFarPast = true;
  }
}
