/**
 * Chooses the thread for each actor that this thread spawns. An actor never moves, so a wrong choice lasts.
 *
 * Actors are spread over their dispatcher's threads, as `rotation.ts` describes. The exception is a class whose actors this
 * thread has seen do little but pass messages. A crossing would cost them more than their work does, so they stay with their
 * parent and siblings, until another core would help: when actors wait for this thread while another has nothing to do, or
 * when one parent has spawned very many.
 */

import type { Clock } from '../base/clock.js';
import { OverloadedError } from '../base/errors.js';
import type { DispatcherSettings, Settings } from '../config/index.js';
import { type ActorName, MAIN_SLOT } from '../protocol/address.js';
import type { ActorSource, PropsInit } from '../protocol/props.js';
import { ClassProfiles } from './class-profiles.js';
import type { RunQueue } from './run-queue.js';
import { SharedThreads } from './shared-threads.js';
import type { ThreadLoad } from './thread-load.js';
import type { ThreadTable } from './thread-table.js';

/** The most siblings in a row that share a thread for passing messages. A guess at what one core can serve. */
const MAX_NEIGHBOURS = 128;

type Parent = Pick<ActorName, 'creator' | 'serial'>;
type Kind = Pick<PropsInit, 'source' | 'dispatcher'>;

export interface PlacementOptions {
  readonly slot: number;
  readonly settings: Settings;
  readonly table: ThreadTable;
  readonly load: ThreadLoad;
  readonly clock: Clock;
  readonly queue: RunQueue;
  /** Makes the main thread start and end threads to match the table. */
  reconcile(): void;
}

export class Placement {
  readonly profiles = new ClassProfiles();
  readonly #options: PlacementOptions;
  readonly #table: ThreadTable;
  readonly #ownSlot: number;
  readonly #sharedThreads = new Map<DispatcherSettings, SharedThreads>();
  /** The last parent to spawn children that only pass messages. */
  #lastParent: Parent = { creator: -1, serial: 0 };
  /** Where its next such children go, and how many more may. Undefined if they are spread. */
  #neighbourSlot: number | undefined;
  #neighboursLeft = 0;

  constructor(options: PlacementOptions) {
    this.#options = options;
    this.#table = options.table;
    this.#ownSlot = options.slot;
  }

  dispatcherOf(slot: number): DispatcherSettings {
    return this.#options.settings.dispatcherAt(this.#table.dispatcherIndex(slot));
  }

  /**
   * Places the actor that will have this serial, and returns its slot.
   * @param parent left out if that is not an actor of this thread
   */
  place({ source, dispatcher }: Kind, serial: number, parent?: Parent): number {
    if (!hasSharedThreads(dispatcher)) return this.placeAt(this.#unsharedSlot(dispatcher));
    const threads = this.#threadsOf(dispatcher);
    const staysNear =
      parent !== undefined &&
      this.profiles.onlyPassesMessages(source) &&
      this.dispatcherOf(this.#ownSlot) === dispatcher;
    return this.placeAt(
      staysNear ? this.#nearSlot(threads, source, serial, parent) : this.#spread(threads, source, serial),
    );
  }

  /** Places `count` actors with serials in a row, or none. No thread gets a second before each has one. */
  placeApart({ source, dispatcher }: Kind, firstSerial: number, count: number): number[] {
    if (hasSharedThreads(dispatcher)) {
      const slots = this.#threadsOf(dispatcher).takeApart(source, firstSerial, count, this.#options.clock.now());
      return slots.map((slot) => this.placeAt(slot));
    }
    const slots: number[] = [];
    try {
      while (slots.length < count) slots.push(this.placeAt(this.#unsharedSlot(dispatcher)));
    } catch (error) {
      for (const slot of slots) this.#release(slot);
      throw error;
    }
    return slots;
  }

  /** The slot's thread does not end while an actor is placed on it. If it has ended, the actor's creation starts another. */
  placeAt(slot: number): number {
    this.#table.addActors(this.#ownSlot, slot, 1);
    return slot;
  }

  /** Undoes a placement. */
  vacate({ source, dispatcher }: Kind, serial: number, slot: number): void {
    this.#sharedThreads.get(dispatcher)?.giveBack(source, serial);
    this.#release(slot);
  }

  /** The slot of one of a dispatcher's threads, which is started on its first use. Nothing is placed on it. */
  slotOf(dispatcher: DispatcherSettings, ordinal: number): number {
    return dispatcher.isMain ? MAIN_SLOT : this.#threadsOf(dispatcher).slotOf(ordinal);
  }

  /** Like `slotOf`, but no thread starts before an actor is created there. */
  reserve(dispatcher: DispatcherSettings, ordinal: number): number {
    if (dispatcher.isMain) return MAIN_SLOT;
    return this.#startThread(dispatcher, this.#table.claimShared(dispatcher.index, ordinal, false));
  }

  #spread(threads: SharedThreads, source: ActorSource, serial: number): number {
    return threads.take(source, serial, this.#options.clock.now());
  }

  #nearSlot(threads: SharedThreads, source: ActorSource, serial: number, parent: Parent): number {
    if (parent.serial !== this.#lastParent.serial || parent.creator !== this.#lastParent.creator) {
      // This is decided at a parent's first child, since from then on its own children wait for this thread.
      const anotherCoreWouldHelp = this.#options.queue.contended && threads.hasIdleThread;
      this.#lastParent = { creator: parent.creator, serial: parent.serial };
      this.#neighbourSlot = anotherCoreWouldHelp ? undefined : this.#ownSlot;
      this.#neighboursLeft = MAX_NEIGHBOURS;
    } else if (this.#neighboursLeft === 0) {
      this.#neighbourSlot = this.#spread(threads, source, serial);
      this.#neighboursLeft = MAX_NEIGHBOURS;
    }
    this.#neighboursLeft--;
    return this.#neighbourSlot ?? this.#spread(threads, source, serial);
  }

  #unsharedSlot(dispatcher: DispatcherSettings): number {
    if (dispatcher.isMain) return MAIN_SLOT;
    if (dispatcher.type === 'CallingThreadDispatcher') return this.#ownSlot;
    return this.#startThread(dispatcher, this.#table.claimPinned(dispatcher.index, this.#ownSlot));
  }

  /** A pinned thread ends with the actor that it was claimed for. */
  #release(slot: number): void {
    this.#table.addActors(this.#ownSlot, slot, -1);
    if (slot === this.#ownSlot || !this.#table.isPinned(slot)) return;
    this.#table.release(slot);
    this.#options.reconcile();
  }

  #threadsOf(dispatcher: DispatcherSettings): SharedThreads {
    let threads = this.#sharedThreads.get(dispatcher);
    if (threads === undefined) {
      // A thread begins with the one after itself, so that a parent and its only child can work at the same time.
      const first = this.dispatcherOf(this.#ownSlot) === dispatcher ? this.#table.threadNumber(this.#ownSlot) : 0;
      threads = new SharedThreads(dispatcher.threads, first, this.#options.load, (ordinal) =>
        this.#startThread(dispatcher, this.#table.claimShared(dispatcher.index, ordinal)),
      );
      this.#sharedThreads.set(dispatcher, threads);
    }
    return threads;
  }

  #startThread(dispatcher: DispatcherSettings, slot: number | undefined): number {
    if (slot === undefined) {
      throw new OverloadedError(
        `Dispatcher ${dispatcher.id} needs another thread, but the system has its limit of ` +
          `${this.#options.settings.maxThreads}. Stop some pinned actors, or raise corecast.max-threads`,
      );
    }
    this.#options.reconcile();
    return slot;
  }
}

function hasSharedThreads({ type, isMain }: DispatcherSettings): boolean {
  return type === 'Dispatcher' && !isMain;
}
