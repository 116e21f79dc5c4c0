import { METHOD_IDS, type Method } from '../actor/method.js';
import type { Clock } from '../clock.js';

/**
 * The time between a method's samples, unless it is sent less often than that. Their code stays cold, so each costs as
 * much as a hundred messages: at 10 ms they took about 4% from a flood.
 */
const INTERVAL_MS = 50;
/** The longest mean gap. About so many messages can go unsampled when a flood has ended, unless it is hastened. */
const MAX_STRIDE = 65_536;
/** After so long without a sample, the messages that went unsampled are too old for the next one to stand for. */
const STALE_MS = 2000;

interface Pace {
  /** From the last sample to the next. */
  gap: number;
  stride: number;
  sampledAt: number;
}

/** Counts one message against a sampler's `countdowns`. If the result is false, it is a sample, and is to be taken. */
export function skips(countdowns: Int32Array, method: Method): boolean {
  return --countdowns[method.id]! > 0;
}

/**
 * Picks the messages of one sending thread that are timed. Each method has its own countdown, so that a rare one is not
 * lost among a flood of others.
 */
export class Sampler {
  readonly #clock: Clock;
  readonly countdowns = new Int32Array(METHOD_IDS);
  readonly #paces = new Map<number, Pace>();
  /** Its own, so that sampling takes nothing from a simulation's dice. */
  #random = 1;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Returns how many messages the sample stands for. */
  take({ id }: Method): number {
    const now = this.#clock.now();
    const pace = this.#paces.get(id) ?? { gap: 1, stride: 1, sampledAt: -Infinity };
    const weight = now - pace.sampledAt > STALE_MS ? 1 : pace.gap;
    const perInterval = Math.floor((weight * INTERVAL_MS) / (now - pace.sampledAt));
    pace.stride = Math.max(1, Math.min(perInterval, 2 * pace.stride, MAX_STRIDE));
    // Uneven, or a round of recipients could have the same one sampled every time.
    this.#random = (Math.imul(this.#random, 1664525) + 1013904223) | 0;
    pace.gap = Math.ceil(pace.stride / 2) + ((this.#random >>> 16) % pace.stride);
    pace.sampledAt = now;
    this.#paces.set(id, pace);
    this.countdowns[id] = pace.gap;
    return weight;
  }

  /** Like `take`, when every message is to be a sample. */
  takeAll({ id }: Method): number {
    this.countdowns[id] = 0;
    return 1;
  }

  /** Has each method's next message sampled, since a flood may have ended. */
  hasten(): void {
    for (const [id, pace] of this.#paces) {
      pace.gap -= Math.max(0, this.countdowns[id]! - 1);
      this.countdowns[id] = 0;
    }
  }
}
