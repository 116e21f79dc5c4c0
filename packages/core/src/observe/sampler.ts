import { METHOD_IDS, type Method } from '../actor/method.js';
import type { Clock } from '../clock.js';

/** A method that is sent less often than this has every message sampled. */
const INTERVAL_MS = 10;
/** The mean gap in a flood. It is also about how many messages go unsampled when one has ended. */
const MAX_STRIDE = 4096;

interface Pace {
  /** From the last sample to the next. */
  gap: number;
  stride: number;
  sampledAt: number;
}

/**
 * Picks the messages of one sending thread that are timed. Each method has its own countdown, so that a rare one is not
 * lost among a flood of others.
 */
export class Sampler {
  readonly #clock: Clock;
  readonly #countdowns = new Int16Array(METHOD_IDS);
  readonly #paces = new Map<number, Pace>();
  /** Its own, so that sampling takes nothing from a simulation's dice. */
  #random = 1;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Counts one message. If the result is false, call `take` or `takeAll`. */
  skips({ id }: Method): boolean {
    return --this.#countdowns[id]! > 0;
  }

  /** Returns how many messages the sample stands for. */
  take({ id }: Method): number {
    const now = this.#clock.now();
    const pace = this.#paces.get(id) ?? { gap: 1, stride: 1, sampledAt: -Infinity };
    const weight = pace.gap;
    const perInterval = Math.floor((weight * INTERVAL_MS) / (now - pace.sampledAt));
    pace.stride = Math.max(1, Math.min(perInterval, 2 * pace.stride, MAX_STRIDE));
    // Uneven, or a round of recipients could have the same one sampled every time.
    this.#random = (Math.imul(this.#random, 1664525) + 1013904223) | 0;
    pace.gap = Math.ceil(pace.stride / 2) + ((this.#random >>> 16) % pace.stride);
    pace.sampledAt = now;
    this.#paces.set(id, pace);
    this.#countdowns[id] = pace.gap;
    return weight;
  }

  /** Like `take`, when every message is to be a sample. */
  takeAll({ id }: Method): number {
    this.#countdowns[id] = 0;
    return 1;
  }

  /** Has each method's next message sampled, since a flood may have ended. */
  hasten(): void {
    for (const [id, pace] of this.#paces) {
      pace.gap -= Math.max(0, this.#countdowns[id]! - 1);
      this.#countdowns[id] = 0;
    }
  }
}
