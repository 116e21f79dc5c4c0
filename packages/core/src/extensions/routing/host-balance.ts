import type { SharedQueue } from '@corecast/wire';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';

/** The shortest delay of a timer. A thread that is woken comes well within it. */
const PATIENCE_MS = 1;

/**
 * Spreads the calls of a pool whose routees take several at a time. The thread that is awake first would otherwise take a
 * whole burst, and compute for all of it alone. So a host leaves a message to one that has far fewer calls in progress.
 * If the message still waits after a moment, that host is busy with something else, and this one takes what it can.
 */
export class HostBalance {
  readonly #runtime: ThreadRuntime;
  readonly #queue: SharedQueue;
  readonly #onOverdue: () => void;
  #state: 'taking' | 'waiting' | 'overdue' = 'taking';

  constructor(runtime: ThreadRuntime, queue: SharedQueue, onOverdue: () => void) {
    this.#runtime = runtime;
    this.#queue = queue;
    this.#onOverdue = onOverdue;
  }

  /** @param room how many more calls this host could take */
  leavesToOthers(calls: number, room: number): boolean {
    if (calls === 0 || this.#state === 'overdue') return false;
    return this.#queue.hostSlots.some((_, host) => -this.#queue.load(host) > room + calls / 2);
  }

  /** This host has left a message in the queue. */
  awaitOthers(): void {
    if (this.#state !== 'taking') return;
    const { clock, queue } = this.#runtime;
    this.#state = 'waiting';
    queue.beginAsync();
    clock.after(PATIENCE_MS, () => {
      this.#state = 'overdue';
      this.#onOverdue();
      queue.endAsync();
    });
  }

  /** This host has found the queue empty. */
  reset(): void {
    if (this.#state === 'overdue') this.#state = 'taking';
  }
}
