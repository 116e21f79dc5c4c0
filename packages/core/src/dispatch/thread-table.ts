/**
 * What all threads of a system know about each slot, in shared memory. Any thread can claim a slot and place an actor
 * on it at once; the main thread then makes the threads match the table. Nothing here is a lock, so a thread that dies
 * in mid-update holds nobody up.
 *
 * Slot 0 is the main thread. Odd slots hold dispatchers' threads, and are claimed from the bottom and never freed, so
 * two threads that race to claim the same one meet at the same slot. Even slots hold pinned threads, and are reused.
 */
import { SLOT_BITS } from '../actor/address.js';
import type { Clock } from '../clock.js';
import { type ClockReadings, Lease } from '../remote/lease.js';

// Words for the whole system.
const THREADS = 0; // claimed and not released; written by claimers and releasers
const BULLETINS = 1; // how many main has posted; written by main
const DEAD_LETTERS = 2; // how many were logged; written by anyone
const TOP_SLOT = 3; // the highest ever claimed; written by claimers
const TIMERS_OFF = 4; // 1 once the shutdown has cancelled the actors' timers; written by main
const CLUSTERED = 5; // 1 once the system has begun to join a cluster; written by main
const LEASE = 8; // three float64s in six words; written by main
const ROWS = 32;

// Words of each slot's row.
const CLAIM = 0; // dispatcher index, then the thread's ordinal or a pinned slot's claimer; 0 if free
const STATE = 1;
const LOAD = 2; // actors placed here; written by their parents' threads
const TOPICS = 3; // a bit for each hash of a topic with a subscriber here; written by the slot's thread
const ORPHANAGES = 4; // deaths whose orphans are still stopping here; raised by main, lowered by the slot's thread
const ACTIVE_AT = 6; // a float64 in two words: when it was last between two handlers; written by the slot's thread
const PLACED = 8; // one word for each slot: this slot's share of that one's LOAD; written by the slot's thread

const OPEN = 0;
/** A pinned slot whose actor has stopped. */
const RELEASED = 1;
/** A pinned slot whose thread has ended, until it is claimed again. */
const CLOSED = 2;

const ORDINAL_MASK = (1 << SLOT_BITS) - 1;

export class ThreadTable {
  readonly buffer: SharedArrayBuffer;
  readonly slots: number;
  readonly #maxThreads: number;
  readonly #words: Int32Array;
  readonly #times: Float64Array;
  readonly #lease: Lease;

  constructor(maxThreads: number, buffer?: SharedArrayBuffer) {
    // Twice as many pinned slots as threads, since a released thread takes a moment to end.
    this.slots = Math.min(1 << SLOT_BITS, 4 * maxThreads + 64);
    this.#maxThreads = maxThreads;
    this.buffer = buffer ?? new SharedArrayBuffer(4 * this.#at(this.slots, 0));
    this.#words = new Int32Array(this.buffer);
    this.#times = new Float64Array(this.buffer);
    this.#lease = new Lease(this.buffer, 4 * LEASE);
  }

  get topSlot(): number {
    return Atomics.load(this.#words, TOP_SLOT);
  }

  /** The slot of a dispatcher's thread, claimed if need be. Undefined means that the thread limit is reached. */
  claimPooled(dispatcherIndex: number, ordinal: number): number | undefined {
    const claim = (dispatcherIndex << SLOT_BITS) | ordinal;
    for (let slot = 1; slot < this.slots; slot += 2) {
      if (this.#load(slot, CLAIM) === 0 && !this.#tryClaim(slot, claim)) break;
      if (this.#load(slot, CLAIM) === claim) return slot;
    }
    return undefined;
  }

  claimPinned(dispatcherIndex: number, claimerSlot: number): number | undefined {
    if (!this.#reserveThread()) return undefined;
    for (let slot = 2; slot < this.slots; slot += 2) {
      if (!this.#swapClaim(slot, (dispatcherIndex << SLOT_BITS) | claimerSlot)) continue;
      this.#store(slot, STATE, OPEN);
      return slot;
    }
    Atomics.sub(this.#words, THREADS, 1);
    return undefined;
  }

  /** False means that the slot is still free, for the thread limit is reached. */
  #tryClaim(slot: number, claim: number): boolean {
    if (this.#reserveThread() && !this.#swapClaim(slot, claim)) Atomics.sub(this.#words, THREADS, 1);
    return this.#load(slot, CLAIM) !== 0;
  }

  #reserveThread(): boolean {
    if (Atomics.add(this.#words, THREADS, 1) < this.#maxThreads) return true;
    Atomics.sub(this.#words, THREADS, 1);
    return false;
  }

  #swapClaim(slot: number, claim: number): boolean {
    for (let top = this.topSlot; top < slot; top = this.topSlot) {
      Atomics.compareExchange(this.#words, TOP_SLOT, top, slot);
    }
    return Atomics.compareExchange(this.#words, this.#at(slot, CLAIM), 0, claim) === 0;
  }

  isPinned(slot: number): boolean {
    return slot !== 0 && slot % 2 === 0;
  }

  /** Whether the slot has a thread, or will get one. */
  isOccupied(slot: number): boolean {
    return slot === 0 || (this.#load(slot, CLAIM) !== 0 && this.#load(slot, STATE) !== CLOSED);
  }

  /** Whether the slot's thread is on its way out, or has gone. */
  isEnding(slot: number): boolean {
    return this.#load(slot, STATE) !== OPEN;
  }

  isReleased(slot: number): boolean {
    return this.#load(slot, STATE) === RELEASED;
  }

  dispatcherIndex(slot: number): number {
    return this.#load(slot, CLAIM) >> SLOT_BITS;
  }

  /** The thread's number within its dispatcher, from 1. */
  threadNumber(slot: number): number {
    return this.isPinned(slot) ? slot / 2 : (this.#load(slot, CLAIM) & ORDINAL_MASK) + 1;
  }

  release(slot: number): void {
    if (Atomics.compareExchange(this.#words, this.#at(slot, STATE), OPEN, RELEASED) !== OPEN) return;
    Atomics.sub(this.#words, THREADS, 1);
  }

  /** For main. No thread links to the slot from here on, and none can claim it before `announce` has told them all. */
  free(slot: number, announce: () => void): void {
    this.#store(slot, STATE, CLOSED);
    announce();
    this.#store(slot, CLAIM, 0);
  }

  load(slot: number): number {
    return this.#load(slot, LOAD);
  }

  addLoad(creatorSlot: number, slot: number, actors: number): void {
    this.#words[this.#at(creatorSlot, PLACED + slot)]! += actors;
    Atomics.add(this.#words, this.#at(slot, LOAD), actors);
  }

  /** For main, once the slot's thread is gone: takes back what it had written, and marks who hosts its orphans. */
  bury(slot: number): number[] {
    const orphanHosts: number[] = [];
    for (let host = 0; host <= this.topSlot; host++) {
      const orphans = Atomics.exchange(this.#words, this.#at(slot, PLACED + host), 0);
      Atomics.sub(this.#words, this.#at(host, LOAD), orphans);
      if (orphans > 0 && host !== slot) orphanHosts.push(host);
      const claim = this.#load(host, CLAIM);
      if (this.isPinned(host) && claim !== 0 && (claim & ORDINAL_MASK) === slot) this.release(host);
    }
    this.#store(slot, TOPICS, 0);
    return orphanHosts;
  }

  hasOrphans(slot: number): boolean {
    return this.#load(slot, ORPHANAGES) > 0;
  }

  addOrphanages(slot: number, count: number): void {
    Atomics.add(this.#words, this.#at(slot, ORPHANAGES), count);
  }

  /** For main, once it has announced the death: whoever then finds none here also sees that announcement. */
  clearOrphanages(slot: number): void {
    this.#store(slot, ORPHANAGES, 0);
  }

  activeAt(slot: number): number {
    return this.#times[this.#at(slot, ACTIVE_AT) / 2]!;
  }

  setActiveAt(slot: number, time: number): void {
    this.#times[this.#at(slot, ACTIVE_AT) / 2] = time;
  }

  topics(slot: number): number {
    return this.#load(slot, TOPICS);
  }

  setTopics(slot: number, bits: number): void {
    this.#store(slot, TOPICS, bits);
  }

  get timersOff(): boolean {
    return Atomics.load(this.#words, TIMERS_OFF) === 1;
  }

  turnTimersOff(): void {
    Atomics.store(this.#words, TIMERS_OFF, 1);
  }

  get clustered(): boolean {
    return Atomics.load(this.#words, CLUSTERED) === 1;
  }

  /** Whether this member's entities may handle messages. */
  hasLease(clock: Clock): boolean {
    return this.#lease.leftMs(clock) > 0;
  }

  leaseLeftMs(clock: Clock): number {
    return this.#lease.leftMs(clock);
  }

  /** The first call makes the system a clustered one, for good. */
  setLease(endsAt: number, grantedAt?: ClockReadings): void {
    this.#lease.set(endsAt, grantedAt);
    Atomics.store(this.#words, CLUSTERED, 1);
  }

  get bulletins(): number {
    return Atomics.load(this.#words, BULLETINS);
  }

  countBulletin(): void {
    Atomics.add(this.#words, BULLETINS, 1);
  }

  /** Counts a dead letter as logged unless `limit` have been, and returns its number from 1, or 0. */
  countDeadLetter(limit: number): number {
    if (Atomics.load(this.#words, DEAD_LETTERS) >= limit) return 0;
    const number = Atomics.add(this.#words, DEAD_LETTERS, 1) + 1;
    return number <= limit ? number : 0;
  }

  #load(slot: number, word: number): number {
    return Atomics.load(this.#words, this.#at(slot, word));
  }

  #store(slot: number, word: number, value: number): void {
    Atomics.store(this.#words, this.#at(slot, word), value);
  }

  #at(slot: number, word: number): number {
    return ROWS + slot * (PLACED + this.slots) + word;
  }
}
