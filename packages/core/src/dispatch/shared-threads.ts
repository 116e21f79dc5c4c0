import type { ActorSource } from '../protocol/props.js';
import { type Availability, BUSY, FREE, Rotation, type RotationThreads, SETTLING_MS, STUCK } from './rotation.js';
import type { ThreadLoad } from './thread-load.js';

/** The threads of one dispatcher whose actors share them, as one spawning thread sees them. Each has an *ordinal* from 0. */
export class SharedThreads implements RotationThreads {
  readonly #count: number;
  readonly #load: ThreadLoad;
  readonly #start: (ordinal: number) => number;
  // These two are by ordinal.
  readonly #slots: number[] = [];
  /** When the thread was given the oldest actor that it may not have started. */
  readonly #givenAt: number[];
  readonly #rotations = new Map<ActorSource, Rotation>();
  /** Where the next class begins its rotation, so that classes with one actor each are spread too. */
  #nextFirst: number;

  /** @param start starts the thread unless it is running, and returns its slot */
  constructor(count: number, first: number, load: ThreadLoad, start: (ordinal: number) => number) {
    this.#count = count;
    this.#nextFirst = first;
    this.#load = load;
    this.#start = start;
    this.#givenAt = new Array(count).fill(-Infinity);
  }

  slotOf(ordinal: number): number {
    this.#slots[ordinal] ??= this.#start(ordinal);
    return this.#slots[ordinal];
  }

  /** Returns the slot for a new actor. */
  take(source: ActorSource, serial: number, now: number): number {
    return this.#give(this.#rotationOf(source).take(serial, now), now);
  }

  /** Returns the slots for actors with serials in a row. No thread gets a second before each has one. */
  takeApart(source: ActorSource, firstSerial: number, count: number, now: number): number[] {
    const rotation = this.#rotationOf(source);
    rotation.restart();
    return Array.from({ length: count }, (_, index) => this.#give(rotation.takeInTurn(firstSerial + index, now), now));
  }

  giveBack(source: ActorSource, serial: number): void {
    const ordinal = this.#rotations.get(source)?.giveBack(serial) ?? -1;
    if (ordinal >= 0) this.#nextFirst = ordinal;
  }

  /** Whether a thread has nothing to do. One that this thread has never used is taken to be such. */
  get hasIdleThread(): boolean {
    for (let ordinal = 0; ordinal < this.#count; ordinal++) {
      const slot = this.#slots[ordinal];
      if (slot === undefined || this.#load.isParked(slot)) return true;
    }
    return false;
  }

  /** It starts the thread. A new thread is free, and so is chosen at once. */
  availability(ordinal: number, now: number): Availability {
    const slot = this.slotOf(ordinal);
    const givenAt = this.#givenAt[ordinal]!;
    // The spawning thread cannot start its actors before the handler that spawns them has ended, however long that takes.
    if (slot !== this.#load.ownSlot && now - givenAt > SETTLING_MS && this.#load.isBlockedSince(slot, givenAt))
      return STUCK;
    return this.#load.isBusy(slot, now) ? BUSY : FREE;
  }

  #give(ordinal: number, now: number): number {
    const slot = this.slotOf(ordinal);
    if (!this.#load.isBlockedSince(slot, this.#givenAt[ordinal]!)) this.#givenAt[ordinal] = now;
    return slot;
  }

  #rotationOf(source: ActorSource): Rotation {
    if (!this.#rotations.has(source)) this.#rotations.set(source, new Rotation(this, this.#count, this.#nextFirst++));
    return this.#rotations.get(source)!;
  }
}
