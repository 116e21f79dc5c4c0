/** What every thread of a member has to know about its cluster, in shared memory. The main thread writes it. */

import type { Clock } from '../../base/clock.js';
import { forwardTo, type SharedType } from '../../runtime/shared-memory.js';
import { type ClockReadings, LEASE_BYTES, Lease } from './lease.js';

const JOINED = 0;
const LEASE_OFFSET = 8;

export function createClusterState(): SharedArrayBuffer {
  return new SharedArrayBuffer(LEASE_OFFSET + LEASE_BYTES);
}

export class ClusterState {
  readonly #words: Int32Array;
  readonly #lease: Lease;
  readonly #clock: Clock;

  constructor(buffer: SharedArrayBuffer, clock: Clock) {
    this.#clock = clock;
    this.#words = new Int32Array(buffer);
    this.#lease = new Lease(buffer, LEASE_OFFSET);
  }

  /** Whether the system has begun to join a cluster. It stays true after the member has left. */
  get joined(): boolean {
    return Atomics.load(this.#words, JOINED) === 1;
  }

  /** Whether this member's entities may handle messages. */
  get hasLease(): boolean {
    return this.#lease.leftMs(this.#clock) > 0;
  }

  get leaseLeftMs(): number {
    return this.#lease.leftMs(this.#clock);
  }

  /** The first call sets `joined`. */
  setLease(endsAt: number, grantedAt?: ClockReadings): void {
    this.#lease.set(endsAt, grantedAt);
    Atomics.store(this.#words, JOINED, 1);
  }
}

/** A join takes many round trips to the server before any entity depends on it. */
const JOIN_UNSEEN_MS = 1;

export const CLUSTER_STATE: SharedType<ClusterState> = {
  id: 'clusterState',
  open: ({ clock }, buffer) => new ClusterState(buffer, clock),
  connect(relayed, clock) {
    let joined = false;
    let askedAt = -Infinity;
    const own = {
      // This is read for each message to an entity, and so must outlast the arrival of one.
      get joined(): boolean {
        if (joined || clock.now() - askedAt < JOIN_UNSEEN_MS) return joined;
        askedAt = clock.now();
        joined = relayed.read('joined');
        return joined;
      },
    };
    return forwardTo(relayed, ClusterState, { own });
  },
};
