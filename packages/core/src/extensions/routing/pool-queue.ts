import { Doorbell, type ProducerOwner, QueueProducer, type Readiness, SharedQueue } from '@corecast/wire';
import { MAIN_SLOT } from '../../protocol/address.js';
import type { SharingThread } from '../../runtime/shared-memory.js';

export type QueueWriter = Omit<QueueProducer, never>;

/** One thread's view of a pool's shared queue. */
export class PoolQueue extends SharedQueue {
  readonly #thread: SharingThread;

  constructor(thread: SharingThread, buffer: SharedArrayBuffer, concurrency: number) {
    const doorbells: Doorbell[] = [];
    super(buffer, {
      ownSlot: thread.slot,
      alarm(slot) {
        doorbells[slot] ??= new Doorbell(thread.doorbells, slot);
        doorbells[slot].alarm();
      },
      after: (ms, callback) => thread.clock.after(ms, callback),
      // A routee that has room for another call may be in the middle of one.
      readiness: (host, room) => readinessOf(thread, host, concurrency > 1 ? 0 : room),
    });
    this.#thread = thread;
  }

  /**
   * The count of assigned messages, for a consumer that has run out of work. In a child process it can be a stale 0, which
   * saves a round trip. The relay then raises this thread's alarm, so that the consumer asks again.
   */
  assignedWhenIdle(host: number): number {
    return this.assigned(host);
  }

  // These two read topology events, so they must not be called in the middle of a frame.

  /** Returns the writer of this thread's segment, or undefined if other threads have all the segments. */
  openWriter(taken: ProducerOwner['taken']): QueueWriter | undefined {
    const { thread, slot, isAlive } = this.#thread;
    const segment = this.claimSegment(thread, isAlive);
    return segment < 0 ? undefined : new QueueProducer(this, segment, { thread, slot, taken });
  }

  forgetDeadWriters(): void {
    this.forgetDeadProducers(this.#thread.isAlive);
  }
}

function readinessOf({ table, load }: SharingThread, slot: number, idleRoutees: number): Readiness {
  if (slot === MAIN_SLOT) return 'doubtful';
  if (table.actors(slot) <= idleRoutees) return 'certain';
  return load.isIdle(slot) ? 'likely' : 'doubtful';
}
