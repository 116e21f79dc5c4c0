/**
 * Which routees of an elastic pool exist. Each of the `max` has its address from the start, and two words in shared memory:
 * its state, and its *room*, which is how many more calls it could begin on. The first `min` never end.
 *
 *   absent ── any thread ──► starting ── it runs ──► present ── it has been idle ──► ending ── its parent ──► absent
 *
 * The thread that swaps a routee to `starting` tells the pool's thread, which creates it (`resizer.ts`). A routee that is
 * starting has room already, so a burst starts all that it needs at once, and one call starts no more than one.
 *
 * No queued message is stranded, because whoever could leave one without room then calls `grow`. A sender does so after it has
 * published, a routee after it has lowered its room, and the parent after it has marked a routee absent. Each writes and then
 * reads, so of two that race, one sees both writes. If a thread dies between its write and its look, or before it has told the
 * pool's thread, that one makes up for it when it hears of the death.
 *
 * No assigned message is stranded, because it does not depend on these words. A routee that is ending keeps what arrives for
 * the directory (`elastic-routee.ts`). That holds all mail for a routee that is not there, and asks the pool's thread for it.
 * The question follows the news of the end on one link, so the pool's thread then starts the routee again.
 */

import type { Address } from '../../protocol/address.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { type ElasticPlan, MOST_CALLS, routeeSerial } from './plan.js';
import type { PoolQueue } from './pool-queue.js';
import { ABSENT, PRESENT, ROUTEE_STATES, type RouteeStates, STARTING } from './routee-states.js';

/** A routee with room may have no thread to run on. A guess, long beside a thread's wake-up and about as long as its start. */
const OVERDUE_MS = 50;

/** One thread's view of those words. */
export class ElasticSize {
  readonly min: number;
  readonly max: number;
  readonly idleMs: number;
  readonly concurrency: number;
  readonly queue: PoolQueue;
  readonly states: RouteeStates;
  readonly #runtime: ThreadRuntime;
  readonly #pool: Address;
  #isTiming = false;

  constructor(runtime: ThreadRuntime, pool: Address, plan: ElasticPlan, queue: PoolQueue, concurrency: number) {
    this.min = plan.min;
    this.max = plan.max;
    this.idleMs = plan.idleMs;
    this.concurrency = Math.min(concurrency, MOST_CALLS);
    this.queue = queue;
    this.#runtime = runtime;
    this.#pool = pool;
    this.states = runtime.sharedMemory.open(ROUTEE_STATES, plan.states);
  }

  /** The calls for which routees will have room once they have started. Those do not count towards `maxQueue`. */
  get spareRoom(): number {
    return (this.max - this.states.count(PRESENT)) * this.concurrency;
  }

  /** Starts routees for the messages that wait beyond the room of the others. */
  grow(): void {
    if (this.states.count(ABSENT) === 0) return;
    // A routee takes a message before it lowers its room, so in this order none counts twice.
    const { room } = this.states;
    const waiting = this.queue.surelyUnassigned;
    this.#startSome(Math.ceil((waiting - room) / this.concurrency));
    if (waiting > 0 && !this.#isTiming) this.#growIfOverdue();
  }

  /** Takes room for a message that cannot wait in the queue, and returns the routee's index. Undefined if none has any. */
  takeRoom(): number | undefined {
    const chosen = this.states.firstWithRoom ?? this.#startNext();
    if (chosen !== undefined) this.states.lowerRoom(chosen);
    return chosen;
  }

  /** Room is of no use while a routee's thread computes, or while it waits to restart. */
  #growIfOverdue(): void {
    const { clock } = this.#runtime;
    const since = clock.now();
    this.#isTiming = true;
    clock.after(OVERDUE_MS, () => {
      this.#isTiming = false;
      if (this.queue.closed) return;
      const waiting = this.queue.surelyUnassigned;
      const isOverdue = waiting > 1 || this.queue.lastStartedAt() <= since;
      if (isOverdue && this.states.count(STARTING) === 0) this.#startSome(waiting);
      this.grow();
    });
  }

  #startSome(count: number): void {
    for (let left = count; left > 0 && this.#startNext() !== undefined; ) left--;
  }

  #startNext(): number | undefined {
    const index = this.states.markNextStarting(this.min);
    if (index !== undefined)
      this.#runtime.peers.control(this.#pool.slot, { kind: 'locate', serial: routeeSerial(this.#pool, index) });
    return index;
  }
}
