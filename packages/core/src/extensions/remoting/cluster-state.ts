/** What every thread of a member has to know about its cluster, in shared memory. The main thread writes it. */

import type { Clock } from '../../base/clock.js';
import { type ClockReadings, LEASE_BYTES, Lease } from './lease.js';

const JOINED = 0;
const LEASE_OFFSET = 8;

export function createClusterState(): SharedArrayBuffer {
  return new SharedArrayBuffer(LEASE_OFFSET + LEASE_BYTES);
}

export class ClusterState {
  readonly #words: Int32Array;
  readonly #lease: Lease;

  constructor(buffer: SharedArrayBuffer) {
    this.#words = new Int32Array(buffer);
    this.#lease = new Lease(buffer, LEASE_OFFSET);
  }

  /** Whether the system has begun to join a cluster. It stays true after the member has left. */
  get joined(): boolean {
    return Atomics.load(this.#words, JOINED) === 1;
  }

  /** Whether this member's entities may handle messages. */
  hasLease(clock: Clock): boolean {
    return this.#lease.leftMs(clock) > 0;
  }

  leaseLeftMs(clock: Clock): number {
    return this.#lease.leftMs(clock);
  }

  /** The first call sets `joined`. */
  setLease(endsAt: number, grantedAt?: ClockReadings): void {
    this.#lease.set(endsAt, grantedAt);
    Atomics.store(this.#words, JOINED, 1);
  }
}
