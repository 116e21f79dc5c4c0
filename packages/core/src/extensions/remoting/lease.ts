/**
 * When a member's lease ends, by each of the machine's clocks, in shared memory.
 *
 * No one clock will do. The monotonic clock stops while the machine is suspended, and the other members go on counting.
 * The wall clock counts that time, but can be set back. The uptime does neither, but is slow to read, and misses the pause
 * of a virtual machine, after which only the wall clock is put right. So the lease ends as soon as any of them says so,
 * and the uptime is read only while the other two disagree.
 *
 * A reader can see the ends of two renewals mixed. That is safe, since each end is one that the member has been granted.
 */
import type { Clock } from '../../base/clock.js';

/** All in milliseconds, and of one moment. */
export interface ClockReadings {
  readonly now: number;
  readonly date: number;
  readonly uptime: number;
}

/** Far below the fifth of a lease that a member leaves unused, and above the drift between two renewals. */
const AGREEMENT_MS = 20;

const NOW = 0;
const DATE = 1;
const UPTIME = 2;
export const LEASE_BYTES = 3 * Float64Array.BYTES_PER_ELEMENT;

export function readClocks(clock: Clock): ClockReadings {
  return { now: clock.now(), date: clock.date(), uptime: uptimeMs() };
}

function uptimeMs(): number {
  return process.getBuiltinModule('node:os').uptime() * 1000;
}

export class Lease {
  readonly #ends: Float64Array;

  constructor(buffer: SharedArrayBuffer, byteOffset: number) {
    this.#ends = new Float64Array(buffer, byteOffset, 3);
  }

  /**
   * @param endsAt by the monotonic clock
   * @param grantedAt without it, only that clock counts
   */
  set(endsAt: number, grantedAt?: ClockReadings): void {
    const { now, date, uptime } = grantedAt ?? { now: 0, date: Infinity, uptime: Infinity };
    this.#ends[UPTIME] = uptime + endsAt - now;
    this.#ends[DATE] = date + endsAt - now;
    this.#ends[NOW] = endsAt;
  }

  /** Zero or less once it has run out. */
  leftMs(clock: Clock): number {
    const byNow = this.#ends[NOW]! - clock.now();
    if (byNow <= 0) return byNow;
    const byDate = this.#ends[DATE]! - clock.date();
    if (Math.abs(byDate - byNow) <= AGREEMENT_MS) return byNow;
    return Math.min(byNow, byDate, this.#ends[UPTIME]! - uptimeMs());
  }
}
