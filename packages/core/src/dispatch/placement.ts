import { OverloadedError } from '../base/errors.js';
import type { DispatcherSettings, Settings } from '../config/index.js';
import { MAIN_SLOT } from '../protocol/address.js';
import type { ThreadTable } from './thread-table.js';

/** Chooses the thread for each actor that this thread spawns, and keeps count of what it has placed where. */
export class Placement {
  readonly #ownSlot: number;
  readonly #settings: Settings;
  readonly #table: ThreadTable;
  readonly #reconcile: () => void;
  /** For each dispatcher, the slots of its threads by ordinal, as far as this thread has used them. */
  readonly #slots = new Map<DispatcherSettings, number[]>();

  /** @param reconcile makes the main thread start and end threads to match the table */
  constructor(ownSlot: number, settings: Settings, table: ThreadTable, reconcile: () => void) {
    this.#ownSlot = ownSlot;
    this.#settings = settings;
    this.#table = table;
    this.#reconcile = reconcile;
  }

  dispatcherOf(slot: number): DispatcherSettings {
    return this.#settings.dispatcherAt(this.#table.dispatcherIndex(slot));
  }

  /** Places an actor on the dispatcher's least loaded thread, and returns its slot. */
  place(dispatcher: DispatcherSettings): number {
    if (dispatcher.isMain) return this.placeAt(MAIN_SLOT);
    if (dispatcher.type === 'CallingThreadDispatcher') return this.placeAt(this.#ownSlot);
    if (dispatcher.type === 'PinnedDispatcher') {
      return this.placeAt(this.#startThread(dispatcher, this.#table.claimPinned(dispatcher.index, this.#ownSlot)));
    }
    return this.placeAt(this.#leastLoaded(dispatcher, []));
  }

  /** Places `count` actors, or none. Whatever the loads, no thread gets a second before each has one. */
  placeApart(dispatcher: DispatcherSettings, count: number): number[] {
    const hasSharedThreads = dispatcher.type === 'Dispatcher' && !dispatcher.isMain;
    const slots: number[] = [];
    try {
      while (slots.length < count) {
        const usedThisRound = slots.slice(slots.length - (slots.length % dispatcher.threads));
        slots.push(
          hasSharedThreads ? this.placeAt(this.#leastLoaded(dispatcher, usedThisRound)) : this.place(dispatcher),
        );
      }
    } catch (error) {
      for (const slot of slots) this.vacate(slot);
      throw error;
    }
    return slots;
  }

  placeAt(slot: number): number {
    this.#table.addLoad(this.#ownSlot, slot, 1);
    return slot;
  }

  /** Undoes a placement. A pinned thread ends with the actor that it was claimed for. */
  vacate(slot: number): void {
    this.#table.addLoad(this.#ownSlot, slot, -1);
    if (slot === this.#ownSlot || !this.#table.isPinned(slot)) return;
    this.#table.release(slot);
    this.#reconcile();
  }

  /** The slot of one of a dispatcher's threads, which is started if need be. Its load is not changed. */
  slotOf(dispatcher: DispatcherSettings, ordinal: number): number {
    if (dispatcher.isMain) return MAIN_SLOT;
    if (!this.#slots.has(dispatcher)) this.#slots.set(dispatcher, []);
    const slots = this.#slots.get(dispatcher)!;
    slots[ordinal] ??= this.#startThread(dispatcher, this.#table.claimShared(dispatcher.index, ordinal));
    return slots[ordinal];
  }

  #leastLoaded(dispatcher: DispatcherSettings, except: readonly number[]): number {
    let best = MAIN_SLOT;
    let bestLoad = Infinity;
    for (let ordinal = 0; ordinal < dispatcher.threads && bestLoad > 0; ordinal++) {
      const slot = this.slotOf(dispatcher, ordinal);
      const load = except.includes(slot) ? Infinity : this.#table.load(slot);
      if (load < bestLoad) [best, bestLoad] = [slot, load];
    }
    return best;
  }

  #startThread(dispatcher: DispatcherSettings, slot: number | undefined): number {
    if (slot === undefined) {
      throw new OverloadedError(
        `Dispatcher ${dispatcher.id} needs another thread, but the system has its limit of ` +
          `${this.#settings.maxThreads}. Stop some pinned actors, or raise corecast.max-threads`,
      );
    }
    this.#reconcile();
    return slot;
  }
}
