/**
 * A queue of frames in shared memory with many producers and many consumers. It stays sound whichever thread dies, at
 * whatever instruction. A *host* is a thread that runs consumers.
 *
 * Each producer has a segment of its own, so one that dies in mid-frame blocks no other. Each frame has a ticket. A
 * consumer copies the frame out and then swaps its thread id into the ticket, if that still shows the frame's sequence
 * number. This one swap decides who has the frame, proves that the copy is whole, and tells the producer which thread's
 * death would lose it. Advancing NEXT is only clean-up, which the next consumer does if this one dies first.
 *
 * An urgent frame is taken from the middle of its segment, by the same swap (`queue-priorities.ts`). NEXT passes its ticket
 * later, as it passes that of a dead consumer. Nothing else records such a take, so no death can leave a count wrong.
 *
 * A producer that waits for room is always woken: it sets its bit in WANTS_ROOM and then looks for room, and a consumer
 * takes and then reads the bits. `queue-wakeups.ts` has the other direction.
 *
 * An atomic load costs as much as twenty plain ones. So a value that only saves work, and that an atomic operation confirms
 * before anything depends on it, is read plainly.
 *
 * A thread may die between clearing a bit and raising the alarm. The alarm that follows every death covers that case.
 */
import type { Packet } from '../codec/packet.js';
import { MAX_OVERTAKES } from './fair-queue.js';
import * as at from './queue-layout.js';
import { countTaken, findMostUrgent, priorityInTurn } from './queue-priorities.js';
import { type QueueThreads, QueueWakeups } from './queue-wakeups.js';

/** @param segmentBytes a power of two; or 0 for a queue that only counts */
export function createSharedQueue(hostSlots: readonly number[], segmentBytes: number): SharedArrayBuffer {
  const segmentWords = at.segmentWords(segmentBytes);
  const bytes = 4 * (at.hostIndex(hostSlots.length) + at.SEGMENTS * segmentWords);
  // V8 maps a growable buffer's pages, which cost nothing until they are touched. A plain one comes from calloc, which
  // clears all of it, and the collector is slow to free shared memory: 1,500 pools in turn took gigabytes.
  const buffer = new SharedArrayBuffer(bytes, { maxByteLength: bytes });
  const words = new Int32Array(buffer);
  words[at.HOSTS] = hostSlots.length;
  words[at.SEGMENT_WORDS] = segmentWords;
  for (const [host, slot] of hostSlots.entries()) words[at.hostIndex(host) + at.SLOT] = slot;
  return buffer;
}

/** One thread's view of the queue. */
export class SharedQueue {
  readonly words: Int32Array;
  /** The same memory as `words`. */
  readonly floats: Float64Array;
  readonly hostSlots: readonly number[];
  readonly segmentWords: number;
  readonly wakeups: QueueWakeups;
  readonly #threads: QueueThreads;
  readonly #firstSegment: number;
  /**
   * By segment, the TAIL that was last read. A consumer reads it again only when it has caught up, since each reading takes
   * the cache line from the producer.
   */
  readonly #knownTails = new Int32Array(at.SEGMENTS);
  /** The segments of the last frame that this thread took in turn, and of the last that overtook. */
  #lastSegment = 0;
  #lastUrgentSegment = 0;
  #overtakes = 0;

  constructor(buffer: SharedArrayBuffer, threads: QueueThreads) {
    // With its length given, the view need not look up the buffer's length at each access.
    const words = new Int32Array(buffer, 0, buffer.byteLength / 4);
    this.words = words;
    this.hostSlots = Array.from({ length: words[at.HOSTS]! }, (_, host) => words[at.hostIndex(host) + at.SLOT]!);
    this.segmentWords = words[at.SEGMENT_WORDS]!;
    this.floats = new Float64Array(buffer, 0, buffer.byteLength / 8);
    this.#firstSegment = at.hostIndex(this.hostSlots.length);
    this.#threads = threads;
    this.wakeups = new QueueWakeups(words, this.hostSlots, threads, this);
  }

  get closed(): boolean {
    return this.#load(at.CLOSED) === 1;
  }

  /** Wakes every producer, so that it can deal with its pending frames. */
  close(): void {
    if (Atomics.exchange(this.words, at.CLOSED, 1) === 1) return;
    for (let segment = 0; segment < this.#segmentsUsed(); segment++) this.#alarmOwner(segment);
  }

  /** How many frames wait, over all producers, beyond those that idle consumers are about to take. */
  get backlog(): number {
    let frames = 0;
    // In a queue that only counts, each frame is assigned to one host, so another host's idle consumers do not help.
    const least = this.segmentWords === at.segmentWords(0) ? 0 : -Infinity;
    for (let host = 0; host < this.hostSlots.length; host++) frames += Math.max(least, this.load(host));
    return frames + this.unassigned;
  }

  /** How many frames wait in the segments, or for room in them. */
  get unassigned(): number {
    return this.#countUnassigned(0);
  }

  /** The same, less one pending frame of each producer. That may be one that it has announced, and has since published. */
  get surelyUnassigned(): number {
    return this.#countUnassigned(1);
  }

  #countUnassigned(doubtful: number): number {
    let frames = 0;
    for (let segment = 0; segment < this.#segmentsUsed(); segment++) {
      const index = this.segmentIndex(segment);
      const next = this.#load(index + at.NEXT);
      const tail = this.#load(index + at.TAIL);
      const taken = this.words[at.PRIORITIZED] === 1 ? countTaken(this.words, index, next, tail) : 0;
      const pending = this.#load(index + at.PENDING);
      frames += Math.max(0, ((tail - next) | 0) - taken + (pending > 0 ? pending - doubtful : pending));
    }
    return frames;
  }

  // Segments.

  segmentIndex(segment: number): number {
    return this.#firstSegment + segment * this.segmentWords;
  }

  /** How many tickets are in use, also by frames that have left out of order. */
  length(segment: number): number {
    const index = this.segmentIndex(segment);
    const next = this.#load(index + at.NEXT);
    return (this.#load(index + at.TAIL) - next) | 0;
  }

  /** Claims a segment that is unused, or empty with a dead owner. Returns -1 if there is none. */
  claimSegment(thread: number, isAlive: (thread: number) => boolean): number {
    for (let segment = 0; segment < at.SEGMENTS; segment++) {
      const index = this.segmentIndex(segment) + at.OWNER;
      const owner = this.#load(index);
      if (owner !== 0 && (isAlive(owner - 1) || this.length(segment) > 0)) continue;
      Atomics.compareExchange(this.words, at.SEGMENTS_USED, segment, segment + 1);
      if (Atomics.compareExchange(this.words, index, owner, thread + 1) === owner) return segment;
    }
    return -1;
  }

  /** Removes the pending frames of dead producers from the backlog. */
  forgetDeadProducers(isAlive: (thread: number) => boolean): void {
    for (let segment = 0; segment < this.#segmentsUsed(); segment++) {
      const index = this.segmentIndex(segment);
      const owner = this.#load(index + at.OWNER);
      if (owner !== 0 && !isAlive(owner - 1)) Atomics.store(this.words, index + at.PENDING, 0);
    }
    this.offerRoom();
  }

  /** Asks for an alarm when there is more room, and the segment holds fewer than `below` frames. */
  wantRoom(segment: number, below: number): void {
    Atomics.store(this.words, this.segmentIndex(segment) + at.WAKE_BELOW, below);
    at.setBit(this.words, at.WANTS_ROOM, segment);
  }

  offerRoom(): void {
    for (let first = 0; first < this.words[at.SEGMENTS_USED]!; first += 32) {
      for (let bits = this.#load(at.WANTS_ROOM + (first >> 5)); bits !== 0; bits &= bits - 1) {
        const segment = first + at.lowestBit(bits);
        const due = this.length(segment) < this.#load(this.segmentIndex(segment) + at.WAKE_BELOW);
        if (due && at.clearBit(this.words, at.WANTS_ROOM, segment)) this.#alarmOwner(segment);
      }
    }
  }

  // Consumers.

  /** It sees every frame that was published before this thread's last atomic write. */
  get hasWork(): boolean {
    for (let segment = this.#segmentsUsed() - 1; segment >= 0; segment--) {
      const index = this.segmentIndex(segment);
      if (((this.#load(index + at.TAIL) - this.words[index + at.NEXT]!) | 0) > 0) return true;
    }
    return false;
  }

  /** A cheaper `hasWork` for an open queue, which may miss a frame that has only just been published. */
  get seemsToHaveWork(): boolean {
    const { words } = this;
    for (let segment = words[at.SEGMENTS_USED]! - 1; segment >= 0; segment--) {
      const index = this.segmentIndex(segment);
      const next = words[index + at.NEXT]!;
      if (this.#isKnown(segment, next) || ((words[index + at.TAIL]! - next) | 0) > 0) return words[at.CLOSED] === 0;
    }
    return false;
  }

  /**
   * Takes a frame that may overtake, or else the first of the next segment that has one. Returns false if none has. Call
   * `offerRoom` afterwards in both cases, since skipping frames that have left makes room too.
   */
  take(thread: number, into: Packet): boolean {
    if (this.words[at.PRIORITIZED] === 1) {
      const overtook = this.#overtakes < MAX_OVERTAKES && this.#takeUrgent(thread, into);
      this.#overtakes = overtook ? this.#overtakes + 1 : 0;
      if (overtook) return true;
    }
    const segments = this.words[at.SEGMENTS_USED]!;
    for (let tried = 0; tried < segments; tried++) {
      if (++this.#lastSegment >= segments) this.#lastSegment = 0;
      if (this.#takeFrom(this.#lastSegment, thread, into)) return true;
    }
    return false;
  }

  /** Whether a frame with a lower priority than this waits. */
  hasMoreUrgent(priority: number): boolean {
    return this.words[at.PRIORITIZED] === 1 && findMostUrgent(this, 0, priority) !== undefined;
  }

  /** It looks again only if another thread has got the frame first. */
  #takeUrgent(thread: number, into: Packet): boolean {
    for (;;) {
      const limit = priorityInTurn(this, this.#lastSegment);
      const urgent = limit === undefined ? undefined : findMostUrgent(this, this.#lastUrgentSegment, limit);
      if (urgent === undefined) return false;
      this.#lastUrgentSegment = urgent.segment;
      if (this.#takeFrame(this.segmentIndex(urgent.segment), urgent.sequence, thread, into)) return true;
    }
  }

  #takeFrom(segment: number, thread: number, into: Packet): boolean {
    const { words } = this;
    const index = this.segmentIndex(segment);
    let next = words[index + at.NEXT]!;
    for (let known = this.#isKnown(segment, next); known || this.#isPublished(segment, next); known = false) {
      const taken = this.#takeFrame(index, next, thread, into);
      // A known tail can be so old that the numbers have wrapped, so it alone never lets a frame be skipped.
      if (taken || !known) Atomics.compareExchange(words, index + at.NEXT, next, (next + 1) | 0);
      if (taken) return true;
      next = this.#load(index + at.NEXT);
    }
    return false;
  }

  #takeFrame(index: number, sequence: number, thread: number, into: Packet): boolean {
    const { words } = this;
    const ticket = at.ticketIndex(index, sequence);
    const waiting = at.waitingState(sequence);
    if (words[ticket + at.STATE] !== waiting) return false;
    const length = words[ticket + at.LENGTH]!;
    into.grow(length * 4, 0);
    into.length = length * 4;
    at.copyWords(words, words[ticket + at.INDEX]!, into.words, 0, length);
    return Atomics.compareExchange(words, ticket + at.STATE, waiting, thread) === waiting;
  }

  #isKnown(segment: number, sequence: number): boolean {
    const ahead = (this.#knownTails[segment]! - sequence) | 0;
    return ahead > 0 && ahead <= at.TICKETS;
  }

  #isPublished(segment: number, sequence: number): boolean {
    this.#knownTails[segment] = this.#load(this.segmentIndex(segment) + at.TAIL);
    return ((this.#knownTails[segment]! - sequence) | 0) > 0;
  }

  // Hosts.

  setIdle(host: number, consumers: number): void {
    const index = at.hostIndex(host) + at.IDLE;
    const before = this.words[index]!;
    if (consumers !== before) Atomics.store(this.words, index, consumers);
    if (consumers > before) this.offerRoom();
  }

  recordStart(host: number, time: number): void {
    this.floats[startedAtIndex(host)] = time;
  }

  /** The last time at which a consumer started on a message, on any of the first so many hosts. */
  lastStartedAt(hosts = this.hostSlots.length): number {
    let last = 0;
    for (let host = 0; host < hosts; host++) last = Math.max(last, this.floats[startedAtIndex(host)]!);
    return last;
  }

  /** Counts a frame that bypasses the queue, and is about to be sent to a host over its link. */
  assign(host: number): void {
    Atomics.add(this.words, at.hostIndex(host) + at.ASSIGNED, 1);
  }

  /** The count stops at zero. A host may have given up on frames that were only late, and would subtract them twice. */
  unassign(host: number, frames: number): void {
    const index = at.hostIndex(host) + at.ASSIGNED;
    let assigned: number;
    do assigned = this.#load(index);
    while (Atomics.compareExchange(this.words, index, assigned, Math.max(0, assigned - frames)) !== assigned);
  }

  assigned(host: number): number {
    return this.#load(at.hostIndex(host) + at.ASSIGNED);
  }

  /** The frames that are assigned to the host, less its idle consumers. */
  load(host: number): number {
    return this.assigned(host) - this.#load(at.hostIndex(host) + at.IDLE);
  }

  alarmHost(slot: number): void {
    if (this.hostSlots.includes(slot)) this.#threads.alarm(slot);
  }

  #segmentsUsed(): number {
    return this.#load(at.SEGMENTS_USED);
  }

  #alarmOwner(segment: number): void {
    this.#threads.alarm(this.#load(this.segmentIndex(segment) + at.OWNER_SLOT));
  }

  #load(index: number): number {
    return Atomics.load(this.words, index);
  }
}

function startedAtIndex(host: number): number {
  return (at.hostIndex(host) + at.STARTED_AT) / 2;
}
