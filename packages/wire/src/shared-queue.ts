/**
 * A queue of frames in shared memory that many threads send to and many take from, and that stays sound whichever of
 * them dies, at whatever instruction.
 *
 * Each sender has a lane of its own, so one that dies in mid-frame holds nobody up. Each frame has a ticket. A taker
 * copies the frame out and then swaps its own id into the ticket, if that still shows the frame's sequence number. The
 * one swap decides who has the frame, proves the copy whole, and tells the sender whose death would lose it. Moving NEXT
 * on is only tidying, which the next taker does if this one never gets to it.
 *
 * No wake-up is lost, for in each pair both sides write first and read second:
 *
 *   a sender publishes, then reads WANTS_WORK   |  a host sets its bit, then looks at the lanes
 *   a taker takes, then reads WANTS_ROOM        |  a sender sets its bit, then looks for room
 *
 * One who dies between clearing a bit and raising the alarm is made up for by the alarm that follows every death.
 */
import type { Packet } from './codec/index.js';
import * as at from './queue-layout.js';

export interface QueueThreads {
  alarm(slot: number): void;
  /** Whether the thread has nothing to do but run that many takers. */
  runsOnly(slot: number, takers: number): boolean;
}

/** @param laneBytes a power of two; or 0 for a queue that only counts */
export function createSharedQueue(hostSlots: readonly number[], laneBytes: number): SharedArrayBuffer {
  const laneWords = at.laneWords(laneBytes);
  const bytes = 4 * (at.hostIndex(hostSlots.length) + at.LANES * laneWords);
  // V8 maps a growable buffer's pages, which cost nothing until they are touched. A plain one comes from calloc, which
  // clears all of it, and the collector is in no hurry to free shared memory: 1,500 pools in turn took gigabytes.
  const buffer = new SharedArrayBuffer(bytes, { maxByteLength: bytes });
  const words = new Int32Array(buffer);
  words[at.HOSTS] = hostSlots.length;
  words[at.LANE_WORDS] = laneWords;
  for (const [host, slot] of hostSlots.entries()) words[at.hostIndex(host) + at.SLOT] = slot;
  return buffer;
}

/** One thread's view of the queue. A *host* is a thread with takers on it. */
export class SharedQueue {
  readonly words: Int32Array;
  readonly hostSlots: readonly number[];
  readonly laneWords: number;
  readonly #threads: QueueThreads;
  readonly #times: Float64Array;
  #lastLane = 0;

  constructor(buffer: SharedArrayBuffer, threads: QueueThreads) {
    // With its length given, the view need not look the buffer's up at each access.
    const words = new Int32Array(buffer, 0, buffer.byteLength / 4);
    this.words = words;
    this.hostSlots = Array.from({ length: words[at.HOSTS]! }, (_, host) => words[at.hostIndex(host) + at.SLOT]!);
    this.laneWords = words[at.LANE_WORDS]!;
    this.#times = new Float64Array(buffer, 0, at.hostIndex(this.hostSlots.length) / 2);
    this.#threads = threads;
  }

  get closed(): boolean {
    return this.#load(at.CLOSED) === 1;
  }

  /** Wakes every sender, to deal with what it holds back. */
  close(): void {
    if (Atomics.exchange(this.words, at.CLOSED, 1) === 1) return;
    for (let lane = 0; lane < this.#lanesUsed; lane++) this.#alarmOwner(lane);
  }

  /** How many frames wait, over all senders, beyond those that idle takers are about to take. */
  get backlog(): number {
    let frames = 0;
    // In a queue that only counts, every frame is for one host, and another's idle takers are no help.
    const least = this.laneWords === at.laneWords(0) ? 0 : -Infinity;
    for (let host = 0; host < this.hostSlots.length; host++) frames += Math.max(least, this.load(host));
    return frames + this.unbound;
  }

  /** How many frames wait in the lanes, or for room in them. */
  get unbound(): number {
    let frames = 0;
    for (let lane = 0; lane < this.#lanesUsed; lane++) {
      frames += Math.max(0, this.length(lane) + this.#load(this.laneIndex(lane) + at.EXTRA));
    }
    return frames;
  }

  // Lanes.

  laneIndex(lane: number): number {
    return at.hostIndex(this.hostSlots.length) + lane * this.laneWords;
  }

  length(lane: number): number {
    const index = this.laneIndex(lane);
    const next = this.#load(index + at.NEXT);
    return (this.#load(index + at.TAIL) - next) | 0;
  }

  /** A lane that is new, or empty since its owner has gone; or -1. */
  claimLane(thread: number, isAlive: (thread: number) => boolean): number {
    for (let lane = 0; lane < at.LANES; lane++) {
      const index = this.laneIndex(lane) + at.OWNER;
      const owner = this.#load(index);
      if (owner !== 0 && (isAlive(owner - 1) || this.length(lane) > 0)) continue;
      Atomics.compareExchange(this.words, at.LANES_USED, lane, lane + 1);
      if (Atomics.compareExchange(this.words, index, owner, thread + 1) === owner) return lane;
    }
    return -1;
  }

  /** What dead senders held back no longer counts. */
  bury(isAlive: (thread: number) => boolean): void {
    for (let lane = 0; lane < this.#lanesUsed; lane++) {
      const index = this.laneIndex(lane);
      const owner = this.#load(index + at.OWNER);
      if (owner !== 0 && !isAlive(owner - 1)) Atomics.store(this.words, index + at.EXTRA, 0);
    }
    this.offerRoom();
  }

  /** Asks for an alarm when there is more room, and the lane holds fewer than `below` frames. */
  wantRoom(lane: number, below: number): void {
    Atomics.store(this.words, this.laneIndex(lane) + at.WAKE_BELOW, below);
    this.#setBit(at.WANTS_ROOM, lane);
  }

  offerRoom(): void {
    for (let first = 0; first < at.LANES; first += 32) {
      for (let bits = this.#load(at.WANTS_ROOM + (first >> 5)); bits !== 0; bits &= bits - 1) {
        const lane = first + lowestBit(bits);
        const due = this.length(lane) < this.#load(this.laneIndex(lane) + at.WAKE_BELOW);
        if (due && this.#clearBit(at.WANTS_ROOM, lane)) this.#alarmOwner(lane);
      }
    }
  }

  // Taking.

  get hasWork(): boolean {
    for (let lane = this.#lanesUsed - 1; lane >= 0; lane--) if (this.length(lane) > 0) return true;
    return false;
  }

  /**
   * Takes the oldest frame of the next lane that has one. False means that none has. Follow it with `offerRoom` either
   * way, since passing frames that were taken back makes room too.
   */
  take(thread: number, into: Packet): boolean {
    const lanes = this.#lanesUsed;
    for (let tried = 0; tried < lanes; tried++) {
      if (++this.#lastLane >= lanes) this.#lastLane = 0;
      if (this.#takeFrom(this.laneIndex(this.#lastLane), thread, into)) return true;
    }
    return false;
  }

  #takeFrom(lane: number, thread: number, into: Packet): boolean {
    const { words } = this;
    for (let next = this.#load(lane + at.NEXT); ((this.#load(lane + at.TAIL) - next) | 0) > 0; ) {
      const ticket = at.ticketIndex(lane, next);
      const waiting = at.waitingState(next);
      let taken = false;
      if (this.#load(ticket + at.STATE) === waiting) {
        const length = words[ticket + at.LENGTH]!;
        into.grow(length * 4, 0);
        at.copyWords(words, words[ticket + at.INDEX]!, into.words, 0, length);
        taken = Atomics.compareExchange(words, ticket + at.STATE, waiting, thread) === waiting;
      }
      Atomics.compareExchange(words, lane + at.NEXT, next, (next + 1) | 0);
      if (taken) return true;
      next = this.#load(lane + at.NEXT);
    }
    return false;
  }

  // Hosts.

  setIdle(host: number, takers: number): void {
    Atomics.store(this.words, at.hostIndex(host) + at.IDLE, takers);
  }

  noteBegun(host: number, time: number): void {
    this.#times[begunAtIndex(host)] = time;
  }

  /** When any taker last began on a message. */
  get lastBegunAt(): number {
    return this.hostSlots.reduce((last, _, host) => Math.max(last, this.#times[begunAtIndex(host)]!), 0);
  }

  /** Counts a frame that is about to go to a host by another way, and to wait there. */
  bind(host: number): void {
    Atomics.add(this.words, at.hostIndex(host) + at.BOUND, 1);
  }

  /** Never below zero: a host may have written off frames that were only late, and the debt would stay for good. */
  unbind(host: number, frames: number): void {
    const index = at.hostIndex(host) + at.BOUND;
    let bound: number;
    do bound = this.#load(index);
    while (Atomics.compareExchange(this.words, index, bound, Math.max(0, bound - frames)) !== bound);
  }

  bound(host: number): number {
    return this.#load(at.hostIndex(host) + at.BOUND);
  }

  /** What is bound to the host, less its idle takers. */
  load(host: number): number {
    return this.bound(host) - this.#load(at.hostIndex(host) + at.IDLE);
  }

  wantWork(host: number, wants: boolean): void {
    if (wants) this.#setBit(at.WANTS_WORK, host);
    else this.#clearBit(at.WANTS_WORK, host);
  }

  /** Wakes hosts until one is sure to come. Any other may be in the middle of something long. */
  offerWork(): void {
    for (let first = 0; first < this.hostSlots.length; first += 32) {
      for (let bits = this.#load(at.WANTS_WORK + (first >> 5)); bits !== 0; bits &= bits - 1) {
        const host = first + lowestBit(bits);
        if (!this.#clearBit(at.WANTS_WORK, host)) continue;
        const slot = this.hostSlots[host]!;
        const sure = this.#threads.runsOnly(slot, -this.load(host));
        this.#threads.alarm(slot);
        if (sure) return;
      }
    }
  }

  alarmHost(slot: number): void {
    if (this.hostSlots.includes(slot)) this.#threads.alarm(slot);
  }

  get #lanesUsed(): number {
    return this.#load(at.LANES_USED);
  }

  #alarmOwner(lane: number): void {
    this.#threads.alarm(this.#load(this.laneIndex(lane) + at.OWNER_SLOT));
  }

  #load(index: number): number {
    return Atomics.load(this.words, index);
  }

  #setBit(index: number, bit: number): void {
    Atomics.or(this.words, index + (bit >> 5), 1 << bit);
  }

  /** Says whether it was set. */
  #clearBit(index: number, bit: number): boolean {
    return (Atomics.and(this.words, index + (bit >> 5), ~(1 << bit)) & (1 << bit)) !== 0;
  }
}

function begunAtIndex(host: number): number {
  return (at.hostIndex(host) + at.BEGUN_AT) / 2;
}

function lowestBit(bits: number): number {
  return 31 - Math.clz32(bits & -bits);
}
