/**
 * What all threads of a system know about each slot, in shared memory. Any thread can claim a slot and place an actor
 * on it at once. The main thread then starts and ends threads to match the table. There are no locks, so a thread that
 * dies in the middle of an update blocks no other.
 *
 * Slot 0 is the main thread. Odd slots hold shared threads, which run many actors. They are claimed from the bottom and
 * stay claimed while they are vacant, so two threads that race to claim the same one meet at the same slot. Even slots
 * hold pinned threads, and are reused.
 *
 *   pinned   OPEN → RELEASED → CLOSED → OPEN
 *   shared   OPEN ⇄ IDLE → RELEASED → VACANT → OPEN, as `runtime/idle-timeout.ts` describes
 *
 * A slot of either kind stays open while its thread is recycled. That has phases of its own: see `extensions/recycling`.
 */
import { SLOT_BITS } from '../protocol/address.js';

// Words for the whole system.
const THREADS = 0; // how many are claimed and not released; written by any thread
const TOPOLOGY_VERSION = 1; // how many topology events have been posted; written by the main thread
const DEAD_LETTERS = 2; // how many were logged; written by any thread
const TOP_SLOT = 3; // the highest ever claimed; written by any thread
const TIMERS_OFF = 4; // 1 once the shutdown has cancelled the actors' timers; written by the main thread
const HEADER_WORDS = 32;

// Words of each slot's row.
const CLAIM = 0; // dispatcher index, then the thread's ordinal or a pinned slot's claimer; 0 if free
const STATE = 1;
const ACTORS = 2; // actors placed here; written by their parents' threads
const TOPICS = 3; // a bit for each hash of a topic with a subscriber here; written by the slot's thread
const ORPHAN_GROUPS = 4; // dead threads whose orphans are stopping here; raised by the main thread, lowered here
const AWAITING = 5; // 1 if a handler was awaiting when the thread last parked; written by the slot's thread
const ACTIVE_AT = 6; // a float64 in two words: when it was last between two handlers; written by the slot's thread
const UTILIZATION = 8; // a float64: the share of its recent time that it worked; written by the slot's thread
const UTILIZATION_AT = 10; // a float64: when that was measured
const ENDED_AT = 12; // the topology version of the last end of a thread here; written by the main thread
const RECYCLE_PHASE = 13; // written by the slot's thread up to `stopping`, and from then on by the main thread
const PLACED = 14; // one word for each slot: this slot's share of that one's ACTORS; written by the slot's thread
// The row ends with a bit for each slot whose thread holds this one; written by that thread.

const OPEN = 0;
/** Its thread is to end: a pinned one whose actor has stopped, or a shared one whose `idle-timeout` has passed. */
const RELEASED = 1;
/** Its thread has ended, and it is not claimed. */
const CLOSED = 2;
/** A shared slot whose thread will end, unless another takes a hold on it first. */
const IDLE = 3;
/** A shared slot whose thread has ended or has never started, and which gets one when one is needed. */
const VACANT = 4;

const RECYCLE_PHASES = ['none', 'draining', 'closed', 'stopping', 'drained', 'starting'] as const;
export type RecyclePhase = (typeof RECYCLE_PHASES)[number];

const ORDINAL_MASK = (1 << SLOT_BITS) - 1;

export class ThreadTable {
  readonly buffer: SharedArrayBuffer;
  readonly slots: number;
  readonly #maxThreads: number;
  readonly #rowWords: number;
  readonly #words: Int32Array;
  readonly #floats: Float64Array;

  constructor(maxThreads: number, buffer?: SharedArrayBuffer) {
    // Twice as many pinned slots as threads, since a released thread takes a moment to end.
    this.slots = Math.min(1 << SLOT_BITS, 4 * maxThreads + 64);
    this.#maxThreads = maxThreads;
    // The length is even, for the floats.
    this.#rowWords = PLACED + this.slots + 2 * Math.ceil(this.slots / 64);
    this.buffer = buffer ?? new SharedArrayBuffer(4 * this.#indexOf(this.slots, 0));
    this.#words = new Int32Array(this.buffer);
    this.#floats = new Float64Array(this.buffer);
    if (buffer === undefined) for (let slot = 1; slot < this.slots; slot += 2) this.#write(slot, STATE, VACANT);
  }

  get topSlot(): number {
    return Atomics.load(this.#words, TOP_SLOT);
  }

  /**
   * The slot of a shared thread, which is claimed if need be. Undefined means that the thread limit is reached.
   * @param opens false leaves a new slot vacant
   */
  claimShared(dispatcherIndex: number, ordinal: number, opens = true): number | undefined {
    const claim = (dispatcherIndex << SLOT_BITS) | ordinal;
    for (let slot = 1; slot < this.slots; slot += 2) {
      if (this.#read(slot, CLAIM) === 0 && this.#reserveThread()) {
        if (!this.#swapClaim(slot, claim)) Atomics.sub(this.#words, THREADS, 1);
        else if (opens) this.reopen(slot);
      }
      const owner = this.#read(slot, CLAIM);
      if (owner === claim) return slot;
      if (owner === 0) break;
    }
    return undefined;
  }

  claimPinned(dispatcherIndex: number, claimerSlot: number): number | undefined {
    if (!this.#reserveThread()) return undefined;
    for (let slot = 2; slot < this.slots; slot += 2) {
      if (!this.#swapClaim(slot, (dispatcherIndex << SLOT_BITS) | claimerSlot)) continue;
      this.#write(slot, STATE, OPEN);
      return slot;
    }
    Atomics.sub(this.#words, THREADS, 1);
    return undefined;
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
    return Atomics.compareExchange(this.#words, this.#indexOf(slot, CLAIM), 0, claim) === 0;
  }

  isPinned(slot: number): boolean {
    return slot !== 0 && slot % 2 === 0;
  }

  isShared(slot: number): boolean {
    return slot % 2 === 1;
  }

  /** Whether the slot has a thread, or will get one. */
  isOccupied(slot: number): boolean {
    if (slot === 0) return true;
    return this.#read(slot, CLAIM) !== 0 && ![CLOSED, VACANT].includes(this.#read(slot, STATE));
  }

  /** Whether the slot's thread is ending or has ended. */
  isEnding(slot: number): boolean {
    return ![OPEN, IDLE].includes(this.#read(slot, STATE));
  }

  isReleased(slot: number): boolean {
    return this.#read(slot, STATE) === RELEASED;
  }

  /** Whether the slot's thread is ending for its `idle-timeout`. */
  hasTimedOut(slot: number): boolean {
    return this.isShared(slot) && this.isReleased(slot);
  }

  dispatcherIndex(slot: number): number {
    return this.#read(slot, CLAIM) >> SLOT_BITS;
  }

  /** The thread's number within its dispatcher, from 1. */
  threadNumber(slot: number): number {
    return this.isPinned(slot) ? slot / 2 : (this.#read(slot, CLAIM) & ORDINAL_MASK) + 1;
  }

  release(slot: number): void {
    if (this.#swapState(slot, OPEN, RELEASED) === OPEN) Atomics.sub(this.#words, THREADS, 1);
  }

  /** For the main thread. No thread links to the slot from now on, and none can claim it until `announce` has run. */
  free(slot: number, announce: () => void): void {
    this.#end(slot, CLOSED, announce);
    this.#write(slot, CLAIM, 0);
  }

  markIdle(slot: number): void {
    this.#swapState(slot, OPEN, IDLE);
  }

  /** The slot still counts towards the thread limit, so that reopening it cannot fail. */
  releaseIfIdle(slot: number): boolean {
    return this.recyclePhase(slot) === 'none' && this.#swapState(slot, IDLE, RELEASED) === IDLE;
  }

  /** Like `free`, for a shared slot that stays claimed. */
  vacate(slot: number, announce: () => void): void {
    this.setActiveAt(slot, 0);
    this.#end(slot, VACANT, announce);
  }

  /** @param announce must post one topology event */
  #end(slot: number, state: number, announce: () => void): void {
    this.#write(slot, ENDED_AT, this.topologyVersion + 1);
    this.#write(slot, STATE, state);
    announce();
  }

  endedAt(slot: number): number {
    return this.#read(slot, ENDED_AT);
  }

  /** Returns whether the slot was vacant, and so now needs a thread. */
  reopen(slot: number): boolean {
    return this.#swapState(slot, VACANT, OPEN) === VACANT;
  }

  /** Keeps the slot's thread from ending, unless it is too late. Whatever the result, the bit stays until `letGo`. */
  hold(slot: number, holder: number): 'held' | 'ending' | 'vacant' | 'recycling' {
    Atomics.or(this.#words, this.#holderIndex(slot, holder), holderBit(holder));
    const phase = this.recyclePhase(slot);
    if (phase !== 'none' && phase !== 'draining') return 'recycling';
    const state = this.#swapState(slot, IDLE, OPEN);
    return state === RELEASED ? 'ending' : state === VACANT ? 'vacant' : 'held';
  }

  letGo(slot: number, holder: number): void {
    Atomics.and(this.#words, this.#holderIndex(slot, holder), ~holderBit(holder));
  }

  holders(slot: number): number[] {
    return Array.from({ length: this.topSlot + 1 }, (_, holder) => holder).filter(
      (holder) => (Atomics.load(this.#words, this.#holderIndex(slot, holder)) & holderBit(holder)) !== 0,
    );
  }

  recyclePhase(slot: number): RecyclePhase {
    return RECYCLE_PHASES[this.#read(slot, RECYCLE_PHASE)]!;
  }

  setRecyclePhase(slot: number, phase: RecyclePhase): void {
    this.#write(slot, RECYCLE_PHASE, RECYCLE_PHASES.indexOf(phase));
  }

  /** Goes on to `draining`, unless a thread of the dispatcher is being recycled, or this one is ending anyway. */
  beginRecycle(slot: number): boolean {
    if (this.timersOff || this.isEnding(slot) || this.recyclePhase(slot) !== 'none') return false;
    const isRival = (other: number): boolean =>
      this.recyclePhase(other) !== 'none' && this.dispatcherIndex(other) === this.dispatcherIndex(slot);
    return this.#enterAlone(slot, 'draining', isRival);
  }

  /** Goes on to `stopping`, unless any other thread is in that phase. */
  commitRecycle(slot: number): boolean {
    return this.#enterAlone(slot, 'stopping', (other) => this.recyclePhase(other) === 'stopping');
  }

  /** Whether a `commitRecycle` would fail at present. */
  isAnyStopping(): boolean {
    return this.#someSlot((slot) => this.recyclePhase(slot) === 'stopping');
  }

  /** It writes and then reads, so of two threads that race at least one sees the other, and steps back. */
  #enterAlone(slot: number, phase: RecyclePhase, isRival: (other: number) => boolean): boolean {
    const before = this.recyclePhase(slot);
    this.setRecyclePhase(slot, phase);
    const isAlone = !this.#someSlot((other) => other !== slot && isRival(other));
    if (!isAlone) this.setRecyclePhase(slot, before);
    return isAlone;
  }

  #someSlot(matches: (slot: number) => boolean): boolean {
    for (let slot = 1; slot <= this.topSlot; slot++) if (matches(slot)) return true;
    return false;
  }

  /** Like `free`, for a slot whose drained thread has ended, and which stays open for the next. */
  recycle(slot: number, announce: () => void): void {
    this.#write(slot, ENDED_AT, this.topologyVersion + 1);
    this.setRecyclePhase(slot, 'starting');
    announce();
    this.clearOrphanGroups(slot);
  }

  actors(slot: number): number {
    return this.#read(slot, ACTORS);
  }

  addActors(creatorSlot: number, slot: number, actors: number): void {
    this.#words[this.#indexOf(creatorSlot, PLACED + slot)]! += actors;
    Atomics.add(this.#words, this.#indexOf(slot, ACTORS), actors);
  }

  /**
   * For the main thread, once the slot's thread has gone. Undoes its writes, and returns the slots that host its
   * orphans.
   */
  reclaim(slot: number): number[] {
    const orphanHosts: number[] = [];
    for (let host = 0; host <= this.topSlot; host++) {
      const orphans = Atomics.exchange(this.#words, this.#indexOf(slot, PLACED + host), 0);
      Atomics.sub(this.#words, this.#indexOf(host, ACTORS), orphans);
      if (orphans > 0 && host !== slot) orphanHosts.push(host);
      this.letGo(host, slot);
      const claim = this.#read(host, CLAIM);
      if (this.isPinned(host) && claim !== 0 && (claim & ORDINAL_MASK) === slot) this.release(host);
    }
    this.#write(slot, TOPICS, 0);
    return orphanHosts;
  }

  hasOrphans(slot: number): boolean {
    return this.#read(slot, ORPHAN_GROUPS) > 0;
  }

  addOrphanGroups(slot: number, count: number): void {
    Atomics.add(this.#words, this.#indexOf(slot, ORPHAN_GROUPS), count);
  }

  /**
   * For the main thread, after it has announced the death, so that a thread that reads 0 also sees the announcement.
   */
  clearOrphanGroups(slot: number): void {
    this.#write(slot, ORPHAN_GROUPS, 0);
  }

  isAwaiting(slot: number): boolean {
    return this.#words[this.#indexOf(slot, AWAITING)] === 1;
  }

  setAwaiting(slot: number, awaiting: boolean): void {
    this.#words[this.#indexOf(slot, AWAITING)] = Number(awaiting);
  }

  activeAt(slot: number): number {
    return this.#floats[this.#indexOf(slot, ACTIVE_AT) / 2]!;
  }

  setActiveAt(slot: number, time: number): void {
    this.#floats[this.#indexOf(slot, ACTIVE_AT) / 2] = time;
  }

  utilization(slot: number): number {
    return this.#floats[this.#indexOf(slot, UTILIZATION) / 2]!;
  }

  utilizationAt(slot: number): number {
    return this.#floats[this.#indexOf(slot, UTILIZATION_AT) / 2]!;
  }

  setUtilization(slot: number, utilization: number, time: number): void {
    this.#floats[this.#indexOf(slot, UTILIZATION) / 2] = utilization;
    this.#floats[this.#indexOf(slot, UTILIZATION_AT) / 2] = time;
  }

  topics(slot: number): number {
    return this.#read(slot, TOPICS);
  }

  /** The slots whose thread may have a subscriber to a topic with one of these bits. */
  slotsWithTopics(bits: number): number[] {
    const slots: number[] = [];
    for (let slot = 0; slot <= this.topSlot; slot++) if ((this.topics(slot) & bits) !== 0) slots.push(slot);
    return slots;
  }

  setTopics(slot: number, bits: number): void {
    this.#write(slot, TOPICS, bits);
  }

  get timersOff(): boolean {
    return Atomics.load(this.#words, TIMERS_OFF) === 1;
  }

  turnTimersOff(): void {
    Atomics.store(this.#words, TIMERS_OFF, 1);
  }

  get topologyVersion(): number {
    return Atomics.load(this.#words, TOPOLOGY_VERSION);
  }

  advanceTopologyVersion(): void {
    Atomics.add(this.#words, TOPOLOGY_VERSION, 1);
  }

  /** Counts a dead letter as logged unless `limit` have been, and returns its number from 1, or 0. */
  countDeadLetter(limit: number): number {
    if (Atomics.load(this.#words, DEAD_LETTERS) >= limit) return 0;
    const number = Atomics.add(this.#words, DEAD_LETTERS, 1) + 1;
    return number <= limit ? number : 0;
  }

  #read(slot: number, word: number): number {
    return Atomics.load(this.#words, this.#indexOf(slot, word));
  }

  #write(slot: number, word: number, value: number): void {
    Atomics.store(this.#words, this.#indexOf(slot, word), value);
  }

  /** Returns the state that it found. */
  #swapState(slot: number, from: number, to: number): number {
    return Atomics.compareExchange(this.#words, this.#indexOf(slot, STATE), from, to);
  }

  #holderIndex(slot: number, holder: number): number {
    return this.#indexOf(slot, PLACED + this.slots + (holder >> 5));
  }

  #indexOf(slot: number, word: number): number {
    return HEADER_WORDS + slot * this.#rowWords + word;
  }
}

function holderBit(holder: number): number {
  return 1 << (holder & 31);
}
