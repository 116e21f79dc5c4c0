/**
 * A producer's end of a `SharedQueue`. Sending never blocks: frames that do not fit in the segment stay *pending* in the
 * producer's own memory, and are published in the order of a `FairQueue`.
 *
 * A frame that is more urgent than all pending ones is published before its send returns, so that consumers find it even if
 * this thread then blocks. If the segment is full and may hold less urgent frames, the producer *refills* it: it takes back
 * all that waits there, and publishes the oldest frame and then the most urgent. From then on, while any frames are pending,
 * they get only half of the segment. The other half is for urgent frames to come, which makes refills rare.
 *
 * A refill takes frames back by the swap that consumers use, so each still has one taker. It goes from the last to the first,
 * so no consumer gets a frame while an earlier one of that priority is away. If the producer dies in a refill, the frames that
 * it has taken back are lost like any pending ones, and the segment is sound.
 */
import { type Packet, Source } from '../codec/packet.js';
import { type FairEntry, FairQueue } from './fair-queue.js';
import * as at from './queue-layout.js';
import type { SharedQueue } from './shared-queue.js';

/** The tag of a frame that needs no tracking. */
const NO_TAG = 0;

interface PendingFrame extends FairEntry<Int32Array> {
  readonly tag: number;
}

export interface ProducerOwner {
  readonly thread: number;
  readonly slot: number;
  /** Called by `collectTaken`, once for each tagged frame. */
  taken(tag: number, consumer: number): void;
}

export class QueueProducer {
  /** A frame of up to half the segment fits an empty segment wherever the tail stands. */
  readonly maxFrameBytes: number;
  pendingBytes = 0;
  readonly #queue: SharedQueue;
  readonly #segment: number;
  readonly #index: number;
  readonly #capacityWords: number;
  readonly #owner: ProducerOwner;
  readonly #tags = new Int32Array(at.TICKETS);
  readonly #endPositions = new Int32Array(at.TICKETS);
  readonly #arrivals = new Float64Array(at.TICKETS);
  readonly #pending = new FairQueue<PendingFrame>();
  readonly #pendingByTag = new Map<number, PendingFrame>();
  /** The sequence numbers of the next frame to publish, and of the oldest that is not known to be taken. */
  #tail: number;
  #collected: number;
  /** Positions count words, and wrap as an int32. */
  #headPosition = 0;
  #tailPosition = 0;
  readonly #takenBack = new Set<number>();
  #sent = 0;
  /** The priority of the last frame that was published, and the highest since the last refill. */
  #lastPriority = -Infinity;
  #highestPriority = -Infinity;
  /** Whether half of the segment is kept for urgent frames. */
  #keepsRoom = false;

  constructor(queue: SharedQueue, segment: number, owner: ProducerOwner) {
    this.#queue = queue;
    this.#segment = segment;
    this.#index = queue.segmentIndex(segment);
    this.#capacityWords = Math.max(0, queue.segmentWords - at.FRAMES);
    this.#owner = owner;
    this.maxFrameBytes = this.#capacityWords * 2;
    this.#tail = this.#collected = Atomics.load(queue.words, this.#index + at.TAIL);
    Atomics.store(queue.words, this.#index + at.OWNER_SLOT, owner.slot);
    this.reportBacklog(0);
  }

  get pendingFrames(): number {
    return this.#pending.length;
  }

  /**
   * @param tag a positive number that identifies the frame to `taken` and `takeBack`, or 0
   * @param priority the lower is taken first
   */
  send({ words, length }: Packet, tag: number, priority = 0): void {
    const count = (length + 3) >> 2;
    const arrival = this.#sent++;
    if (this.pendingFrames === 0 && this.#publish(words, count, tag, priority, arrival)) return;
    const frame: PendingFrame = { value: words.slice(0, count), priority, arrival, tag };
    this.#pending.push(frame);
    this.#track(frame);
    if (this.#pending.mostUrgent !== frame) {
      this.reportBacklog(0);
      return;
    }
    // The oldest pending frame may have its turn first.
    while (frame.value !== undefined && this.#publishFirst());
    if (frame.value !== undefined && priority < this.#highestPriority) this.#takeBackAll();
    this.flush();
  }

  /** Moves pending frames into the segment, and says whether any fitted. An alarm follows when more may fit. */
  flush(): boolean {
    const before = this.pendingFrames;
    while (this.pendingFrames > 0) {
      if (this.#mayFlush() && this.#publishFirst()) continue;
      // Wait until the segment is half empty, so that one wake-up moves many frames.
      const below = 1 + (this.#queue.length(this.#segment) >> 1);
      this.#queue.wantRoom(this.#segment, below);
      if (this.#queue.length(this.#segment) >= below && !this.#mayFlush()) break;
    }
    this.reportBacklog(0);
    return this.pendingFrames < before;
  }

  /** Asks for an alarm as soon as anything is taken, from whichever segment. */
  wantRoom(): void {
    this.#queue.wantRoom(this.#segment, at.TICKETS + 1);
  }

  /** Publishes how many frames are pending here, plus `coming` frames that are about to be sent. */
  reportBacklog(coming: number): void {
    if (this.#takenBack.size > 0) {
      // Once consumers have passed those frames, the count is too low until this is called again.
      this.wantRoom();
      this.#freeRoom();
    }
    Atomics.store(this.#queue.words, this.#index + at.PENDING, this.pendingFrames - this.#takenBack.size + coming);
  }

  /** Reports who has taken which frame. */
  collectTaken(): void {
    const { words } = this.#queue;
    this.#freeRoom();
    // Only a frame from a descent on can have overtaken one that still waits.
    if (!at.isBefore(this.#collected, words[this.#index + at.LAST_DESCENT]!)) return;
    for (let sequence = this.#collected; sequence !== this.#tail; sequence = (sequence + 1) | 0) {
      const consumer = words[at.ticketIndex(this.#index, sequence) + at.STATE]!;
      if (consumer >= 0) this.#reportTaken(sequence & (at.TICKETS - 1), consumer);
    }
  }

  #reportTaken(ticket: number, consumer: number): void {
    const tag = this.#tags[ticket]!;
    if (tag === NO_TAG) return;
    this.#tags[ticket] = NO_TAG;
    this.#owner.taken(tag, consumer);
  }

  /** Frees the room of the frames before the first that waits, and reports who has taken them. */
  #freeRoom(): void {
    const { words } = this.#queue;
    for (; this.#collected !== this.#tail; this.#collected = (this.#collected + 1) | 0) {
      const sequence = this.#collected;
      const consumer = Atomics.load(words, at.ticketIndex(this.#index, sequence) + at.STATE);
      if (consumer < 0) break;
      const ticket = sequence & (at.TICKETS - 1);
      this.#headPosition = this.#endPositions[ticket]!;
      this.#reportTaken(ticket, consumer);
      if (this.#takenBack.size > 0) this.#takenBack.delete(sequence);
    }
    // Advance NEXT past frames that were taken back, or whose consumer died before advancing it.
    const next = Atomics.load(words, this.#index + at.NEXT);
    if (((this.#collected - next) | 0) > 0)
      Atomics.compareExchange(words, this.#index + at.NEXT, next, this.#collected);
  }

  /** Removes the frame from the queue and returns it, unless a consumer has taken it. */
  takeBack(tag: number): Source | undefined {
    const pending = this.#pendingByTag.get(tag);
    const frame = pending === undefined ? this.#takeBackPublished(tag) : this.#takeBackFromPending(pending);
    if (frame === undefined) return undefined;
    this.reportBacklog(0);
    this.flush();
    this.#queue.offerRoom();
    return new Source(frame.buffer);
  }

  /** Takes back every frame that is pending. */
  *takeBackPending(): Generator<Source> {
    for (let pending = this.#pending.first; pending !== undefined; pending = this.#pending.first) {
      yield new Source(this.#takeBackFromPending(pending).buffer);
    }
  }

  #takeBackFromPending(pending: PendingFrame): Int32Array {
    const frame = pending.value!;
    this.#untrack(pending);
    this.#pending.remove(pending);
    return frame;
  }

  #takeBackPublished(tag: number): Int32Array | undefined {
    for (let sequence = this.#collected; sequence !== this.#tail; sequence = (sequence + 1) | 0) {
      if (this.#tags[sequence & (at.TICKETS - 1)] === tag) return this.#takeBackAt(sequence);
    }
    return undefined;
  }

  #takeBackAt(sequence: number): Int32Array | undefined {
    const { words } = this.#queue;
    const [ticket, waiting] = [at.ticketIndex(this.#index, sequence), at.waitingState(sequence)];
    if (Atomics.compareExchange(words, ticket + at.STATE, waiting, at.TAKEN_BACK) !== waiting) return undefined;
    this.#tags[sequence & (at.TICKETS - 1)] = NO_TAG;
    this.#takenBack.add(sequence);
    return words.slice(words[ticket + at.INDEX], words[ticket + at.INDEX]! + words[ticket + at.LENGTH]!);
  }

  /** Begins a refill: it empties the segment, and makes its frames pending. */
  #takeBackAll(): void {
    const frames: PendingFrame[] = [];
    // Until the refill ends, other producers count these frames twice. Otherwise they could exceed a limit on the backlog.
    this.reportBacklog(this.#queue.length(this.#segment));
    for (let sequence = this.#tail; sequence !== this.#collected; ) {
      sequence = (sequence - 1) | 0;
      const ticket = sequence & (at.TICKETS - 1);
      const tag = this.#tags[ticket]!;
      const priority = this.#queue.floats[at.priorityIndex(this.#index, sequence)]!;
      const value = this.#takeBackAt(sequence);
      if (value !== undefined) frames.push({ value, priority, arrival: this.#arrivals[ticket]!, tag });
    }
    for (const frame of frames) this.#track(frame);
    this.#pending.restore(frames.reverse());
    this.#freeRoom();
    // From the start of the segment, any two frames fit.
    this.#headPosition = this.#tailPosition = 0;
    this.#highestPriority = -Infinity;
    this.#keepsRoom = true;
  }

  #track(pending: PendingFrame): void {
    if (pending.tag !== NO_TAG) this.#pendingByTag.set(pending.tag, pending);
    this.pendingBytes += pending.value!.byteLength;
  }

  #untrack(pending: PendingFrame): void {
    this.#pendingByTag.delete(pending.tag);
    this.pendingBytes -= pending.value!.byteLength;
    if (this.pendingBytes === 0) this.#keepsRoom = false;
  }

  #mayFlush(): boolean {
    if (!this.#hasRoom(this.#pending.first!.value!.length)) return false;
    if (!this.#keepsRoom) return true;
    this.#freeRoom();
    const usedWords = (this.#tailPosition - this.#headPosition) | 0;
    return 2 * ((this.#tail - this.#collected) | 0) < at.TICKETS && 2 * usedWords <= this.#capacityWords;
  }

  #publishFirst(): boolean {
    const pending = this.#pending.first!;
    const { value, tag, priority, arrival } = pending;
    if (!this.#publish(value!, value!.length, tag, priority, arrival)) return false;
    this.#untrack(pending);
    this.#pending.shift();
    return true;
  }

  #publish(frame: Int32Array, count: number, tag: number, priority: number, arrival: number): boolean {
    if (!this.#hasRoom(count)) return false;
    const { words } = this.#queue;
    const sequence = this.#tail;
    const ticket = at.ticketIndex(this.#index, sequence);
    const position = this.#positionFor(count);
    const index = this.#index + at.FRAMES + (position & (this.#capacityWords - 1));
    at.copyWords(frame, 0, words, index, count);
    words[ticket + at.INDEX] = index;
    words[ticket + at.LENGTH] = count;
    words[ticket + at.STATE] = at.waitingState(sequence);
    this.#writePriority(sequence, priority);
    this.#tailPosition = (position + count) | 0;
    this.#arrivals[sequence & (at.TICKETS - 1)] = arrival;
    this.#tags[sequence & (at.TICKETS - 1)] = tag;
    this.#endPositions[sequence & (at.TICKETS - 1)] = this.#tailPosition;
    this.#tail = (sequence + 1) | 0;
    Atomics.store(words, this.#index + at.TAIL, this.#tail);
    this.#queue.wakeups.offerWork();
    return true;
  }

  #writePriority(sequence: number, priority: number): void {
    const { words, floats } = this.#queue;
    floats[at.priorityIndex(this.#index, sequence)] = priority;
    if (priority > this.#highestPriority) this.#highestPriority = priority;
    if (priority === this.#lastPriority) return;
    if (priority < this.#lastPriority) words[this.#index + at.LAST_DESCENT] = sequence;
    if (priority !== 0 && words[at.PRIORITIZED] === 0) Atomics.store(words, at.PRIORITIZED, 1);
    this.#lastPriority = priority;
  }

  /** A frame never wraps. */
  #positionFor(count: number): number {
    const toEnd = this.#capacityWords - (this.#tailPosition & (this.#capacityWords - 1));
    return (this.#tailPosition + (count > toEnd ? toEnd : 0)) | 0;
  }

  #hasRoom(count: number): boolean {
    if (this.#fits(count)) return true;
    this.#freeRoom();
    return this.#fits(count);
  }

  #fits(count: number): boolean {
    const usedWords = (this.#positionFor(count) + count - this.#headPosition) | 0;
    return ((this.#tail - this.#collected) | 0) < at.TICKETS && usedWords <= this.#capacityWords;
  }
}
