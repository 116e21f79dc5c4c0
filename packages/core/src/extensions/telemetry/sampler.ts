import type { Clock } from '../../base/clock.js';
import { MAX_METHODS, type Method } from '../../protocol/method.js';

/**
 * The target time between two samples of a method. The sampling code never gets hot, so a sample costs as much as a
 * hundred messages: an interval of 10 ms took about 4% of the peak throughput.
 */
const INTERVAL_MS = 50;
/** About this many messages can go unsampled after a burst has ended, unless `sampleNext` is called. */
const MAX_MEAN_GAP = 65_536;
/** After this long without a sample, the unsampled messages are too old for the next sample to represent them. */
const STALE_MS = 2000;

interface Schedule {
  /** The number of messages from the last sample to the next. */
  gap: number;
  meanGap: number;
  sampledAt: number;
}

/**
 * Picks which of a thread's outgoing messages are timed. Each method has its own countdown, so that a rare method is
 * sampled even among many messages to others.
 */
export class Sampler {
  readonly #clock: Clock;
  readonly #countdowns = new Int32Array(MAX_METHODS + 1);
  readonly #schedules = new Map<number, Schedule>();
  /** The state of a private generator, so that sampling does not change a simulation's random sequence. */
  #random = 1;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Counts one message. If it returns true, the message is a sample and `take` or `takeAll` must follow. */
  isDue({ id }: Method): boolean {
    return --this.#countdowns[id]! <= 0;
  }

  /** Schedules the next sample, and returns this one's weight: the number of messages that it represents. */
  take({ id }: Method): number {
    const now = this.#clock.now();
    const schedule = this.#schedules.get(id) ?? { gap: 1, meanGap: 1, sampledAt: -Infinity };
    const weight = now - schedule.sampledAt > STALE_MS ? 1 : schedule.gap;
    const perInterval = Math.floor((weight * INTERVAL_MS) / (now - schedule.sampledAt));
    schedule.meanGap = Math.max(1, Math.min(perInterval, 2 * schedule.meanGap, MAX_MEAN_GAP));
    // The gap is random, or sends in round-robin order could be sampled at the same recipient every time.
    this.#random = (Math.imul(this.#random, 1664525) + 1013904223) | 0;
    schedule.gap = Math.ceil(schedule.meanGap / 2) + ((this.#random >>> 16) % schedule.meanGap);
    schedule.sampledAt = now;
    this.#schedules.set(id, schedule);
    this.#countdowns[id] = schedule.gap;
    return weight;
  }

  /** Like `take`, when every message is to be a sample. */
  takeAll({ id }: Method): number {
    this.#countdowns[id] = 0;
    return 1;
  }

  /** Makes each method's next message a sample, since a burst may have ended. */
  sampleNext(): void {
    for (const [id, schedule] of this.#schedules) {
      schedule.gap -= Math.max(0, this.#countdowns[id]! - 1);
      this.#countdowns[id] = 0;
    }
  }
}
