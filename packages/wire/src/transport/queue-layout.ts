/**
 * Where things sit in a shared queue's memory, in words.
 *
 *   header    CLOSED, SEGMENTS_USED, HOSTS, SEGMENT_WORDS
 *             PRIORITIZED  1 once a frame has had a priority other than 0; set by producers
 *             WANTS_ROOM   a bit for each segment     set by the segment's owner, cleared by whoever wakes it
 *             SEARCHER     see queue-wakeups.ts       swapped by hosts, and by a producer that gives up on one
 *             WANTS_WORK   a bit for each host        set by the host, cleared by whoever wakes it
 *   hosts     SLOT         the thread's slot          written once
 *             IDLE         its idle consumers         written by the host
 *             ASSIGNED     see `SharedQueue.assign`   raised by producers, lowered by the host
 *             STARTED_AT   a float64: the last time at which a consumer started on a message; written by the host
 *   segments  OWNER        its thread id + 1          claimed by a producer
 *             OWNER_SLOT, TAIL, PENDING, WAKE_BELOW   written by the owner
 *             LAST_DESCENT the last frame with a lower priority than the one before it; written by the owner
 *             NEXT         the oldest sequence number that may still wait; advanced by anyone
 *             tickets      STATE, INDEX, LENGTH       written by the owner; STATE is swapped by a consumer
 *             priorities   a float64 for each ticket  written by the owner
 *             frames
 *
 * Pages that no producer has touched take no memory.
 */

export const CLOSED = 0;
export const SEGMENTS_USED = 1;
export const HOSTS = 2;
export const SEGMENT_WORDS = 3;
export const PRIORITIZED = 4;
export const WANTS_ROOM = 8;
export const SEARCHER = 32;
export const WANTS_WORK = 33;
const HEADER_WORDS = 128;

export const SLOT = 0;
export const IDLE = 1;
export const ASSIGNED = 2;
export const STARTED_AT = 4;
const HOST_WORDS = 32;

/** How many threads can send at once. A guess, above the threads of most systems. */
export const SEGMENTS = 64;

export const OWNER = 0;
export const OWNER_SLOT = 1;
export const TAIL = 2;
/** The owner's frames that wait for room, less those that it has taken back but that still occupy the segment. */
export const PENDING = 3;
export const WAKE_BELOW = 4;
export const LAST_DESCENT = 5;
export const NEXT = 32;
const SEGMENT_HEAD_WORDS = 64;

/** The frames that a segment can hold. A guess at what keeps consumers busy while a parked producer wakes. */
export const TICKETS = 1024;

/** Negative while the frame waits, and then the id of the thread that took it, or `TAKEN_BACK`. */
export const STATE = 0;
export const INDEX = 1;
export const LENGTH = 2;
const TICKET_WORDS = 4;

export const TAKEN_BACK = 2 ** 31 - 1;

const PRIORITIES = SEGMENT_HEAD_WORDS + TICKETS * TICKET_WORDS;
export const FRAMES = PRIORITIES + TICKETS * 2;

export function segmentWords(frameBytes: number): number {
  return frameBytes === 0 ? SEGMENT_HEAD_WORDS : FRAMES + (frameBytes >> 2);
}

export function hostIndex(host: number): number {
  return HEADER_WORDS + host * HOST_WORDS;
}

export function ticketIndex(segmentIndex: number, sequence: number): number {
  return segmentIndex + SEGMENT_HEAD_WORDS + (sequence & (TICKETS - 1)) * TICKET_WORDS;
}

/** An index in float64s. */
export function priorityIndex(segmentIndex: number, sequence: number): number {
  return ((segmentIndex + PRIORITIES) >> 1) + (sequence & (TICKETS - 1));
}

/** Compares sequence numbers, which wrap. */
export function isBefore(sequence: number, other: number): boolean {
  return ((other - sequence) | 0) > 0;
}

/** The ring has its own function, which V8 would slow down if it saw views of a growable buffer. 64 is a guess. */
export function copyWords(from: Int32Array, fromIndex: number, to: Int32Array, toIndex: number, count: number): void {
  if (count > 64) to.set(from.subarray(fromIndex, fromIndex + count), toIndex);
  else for (let i = 0; i < count; i++) to[toIndex + i] = from[fromIndex + i]!;
}

export function waitingState(sequence: number): number {
  return sequence | (1 << 31);
}

export function setBit(words: Int32Array, index: number, bit: number): void {
  Atomics.or(words, index + (bit >> 5), 1 << bit);
}

/** Returns whether the bit was set. */
export function clearBit(words: Int32Array, index: number, bit: number): boolean {
  return (Atomics.and(words, index + (bit >> 5), ~(1 << bit)) & (1 << bit)) !== 0;
}

export function lowestBit(bits: number): number {
  return 31 - Math.clz32(bits & -bits);
}
