import type { Doorbell } from '@corecast/wire';
import type { ThreadTable } from './thread-table.js';

/** A thread that is awake shows that it is between two handlers about twice in this time. */
const LONG_HANDLER_MS = 1;
/** A thread does not renew its utilization while it is parked, so an older figure no longer counts. */
const UTILIZATION_LASTS_MS = 100;
const BUSY_UTILIZATION = 0.5;

/** How busy the system's threads are, from what each shows in shared memory. It needs no answer from them. */
export class ThreadLoad {
  readonly ownSlot: number;
  readonly #table: ThreadTable;
  readonly #doorbell: Doorbell;

  constructor(table: ThreadTable, doorbell: Doorbell, ownSlot: number) {
    this.ownSlot = ownSlot;
    this.#table = table;
    this.#doorbell = doorbell;
  }

  isParked(slot: number): boolean {
    return !this.#doorbell.isAwake(slot);
  }

  /** Whether the thread is parked, and none of its handlers is awaiting. */
  isIdle(slot: number): boolean {
    return this.isParked(slot) && !this.#table.isAwaiting(slot);
  }

  /** Whether the thread has worked for most of the recent past, or has a handler on its stack that takes long. */
  isBusy(slot: number, now: number): boolean {
    const table = this.#table;
    if (this.isBlockedSince(slot, now - LONG_HANDLER_MS)) return true;
    return table.utilization(slot) >= BUSY_UTILIZATION && now - table.utilizationAt(slot) < UTILIZATION_LASTS_MS;
  }

  /** Whether the thread has work, and has not been between two handlers since that time. One that is starting is not. */
  isBlockedSince(slot: number, time: number): boolean {
    const activeAt = this.#table.activeAt(slot);
    return activeAt !== 0 && activeAt < time && !this.isParked(slot);
  }
}
