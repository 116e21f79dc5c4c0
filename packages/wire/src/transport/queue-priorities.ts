/**
 * Which frame of a shared queue a consumer takes, once the queue has had a frame with a priority.
 *
 * Without priorities, the segments take turns, and each gives its first frame. That frame is *in turn*. A frame with a lower
 * priority, anywhere in any segment, *overtakes* it. After `MAX_OVERTAKES` of those in a row, a thread takes the frame in
 * turn whatever else waits. Overtaking does not move the turn on, so every segment's first frame is taken in the end, and
 * with that every frame. Of a segment's frames with one priority, both ways choose the earliest.
 *
 * All this only reads. What it finds is a proposal, which the swap of the ticket's STATE confirms, so a stale value costs
 * another look and a thread's death leaves nothing half done. A frame that waits is never missed: its ticket, its priority and
 * LAST_DESCENT were written before the TAIL that is loaded here.
 *
 * From LAST_DESCENT on, a segment's priorities never fall. So a search ends at the first frame from there that waits, and
 * takes one step in a segment whose priorities are equal, or rise as deadlines do.
 */
import * as at from './queue-layout.js';

export interface FramePlace {
  readonly segment: number;
  readonly sequence: number;
}

interface Segments {
  readonly words: Int32Array;
  readonly floats: Float64Array;
  segmentIndex(segment: number): number;
}

/** The priority of the first frame that waits, in the first segment after `last` that has one. */
export function priorityInTurn(queue: Segments, last: number): number | undefined {
  const { words, floats } = queue;
  const segments = Atomics.load(words, at.SEGMENTS_USED);
  for (let step = 1; step <= segments; step++) {
    const index = queue.segmentIndex((last + step) % segments);
    const next = Atomics.load(words, index + at.NEXT);
    const tail = Atomics.load(words, index + at.TAIL);
    for (let sequence = next; at.isBefore(sequence, tail); sequence = (sequence + 1) | 0) {
      if (isWaiting(words, index, sequence)) return floats[at.priorityIndex(index, sequence)];
    }
  }
  return undefined;
}

/** The frame with the lowest priority, if that is below `limit`. Among equals, the first segment after `last` wins. */
export function findMostUrgent(queue: Segments, last: number, limit: number): FramePlace | undefined {
  const { words, floats } = queue;
  const segments = Atomics.load(words, at.SEGMENTS_USED);
  let found: FramePlace | undefined;
  let lowest = limit;
  for (let step = 1; step <= segments; step++) {
    const segment = (last + step) % segments;
    const index = queue.segmentIndex(segment);
    const next = Atomics.load(words, index + at.NEXT);
    const tail = Atomics.load(words, index + at.TAIL);
    const lastDescent = words[index + at.LAST_DESCENT]!;
    for (let sequence = next; at.isBefore(sequence, tail); sequence = (sequence + 1) | 0) {
      if (!isWaiting(words, index, sequence)) continue;
      const priority = floats[at.priorityIndex(index, sequence)]!;
      if (priority < lowest) {
        lowest = priority;
        found = { segment, sequence };
      }
      if (!at.isBefore(sequence, lastDescent)) break;
    }
  }
  return found;
}

/** How many tickets between NEXT and TAIL belong to frames that consumers have taken. */
export function countTaken(words: Int32Array, index: number, next: number, tail: number): number {
  const lastDescent = words[index + at.LAST_DESCENT]!;
  let taken = 0;
  for (let sequence = next; at.isBefore(sequence, tail); sequence = (sequence + 1) | 0) {
    const state = words[at.ticketIndex(index, sequence) + at.STATE]!;
    if (state < 0 && !at.isBefore(sequence, lastDescent)) break;
    if (state >= 0 && state !== at.TAKEN_BACK) taken++;
  }
  return taken;
}

function isWaiting(words: Int32Array, index: number, sequence: number): boolean {
  return words[at.ticketIndex(index, sequence) + at.STATE] === at.waitingState(sequence);
}
