import Denque from 'denque';
import { type Packet, Source } from '../codec/packet.js';
import * as at from './queue-layout.js';
import type { SharedQueue } from './shared-queue.js';

/** The tag of a frame that needs no tracking. */
const NO_TAG = 0;

interface PendingFrame {
  readonly tag: number;
  /** Undefined once the frame has been published or taken back. */
  words: Int32Array | undefined;
}

export interface ProducerOwner {
  readonly thread: number;
  readonly slot: number;
  /** Called by `collectTaken`, once for each tagged frame. */
  taken(tag: number, consumer: number): void;
}

/** A producer's end of a `SharedQueue`. Sending never blocks: frames that do not fit stay pending, in order. */
export class QueueProducer {
  /** A frame of up to half the segment fits an empty segment wherever the tail stands. */
  readonly maxFrameBytes: number;
  pendingBytes = 0;
  pendingFrames = 0;
  readonly #queue: SharedQueue;
  readonly #segment: number;
  readonly #index: number;
  readonly #capacityWords: number;
  readonly #owner: ProducerOwner;
  readonly #tags = new Int32Array(at.TICKETS);
  readonly #endPositions = new Int32Array(at.TICKETS);
  #pending = new Denque<PendingFrame>();
  readonly #pendingByTag = new Map<number, PendingFrame>();
  /** The sequence numbers of the next frame to publish, and of the oldest that is not known to be taken. */
  #tail: number;
  #collected: number;
  /** Positions count words, and wrap as an int32. */
  #headPosition = 0;
  #tailPosition = 0;
  readonly #takenBack = new Set<number>();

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

  /** @param tag a positive number that identifies the frame to `taken` and `takeBack`, or 0 */
  send({ words, length }: Packet, tag: number): void {
    const count = (length + 3) >> 2;
    if (this.pendingFrames === 0 && this.#publish(words, count, tag)) return;
    const pending = { tag, words: words.slice(0, count) };
    this.#pending.push(pending);
    if (tag !== NO_TAG) this.#pendingByTag.set(tag, pending);
    this.pendingFrames++;
    this.pendingBytes += count * 4;
    if (this.pendingFrames === 1) this.flush();
    else this.reportBacklog(0);
  }

  /** Moves pending frames into the segment, and says whether any fitted. An alarm follows when more may fit. */
  flush(): boolean {
    const before = this.pendingFrames;
    while (this.pendingFrames > 0) {
      const { words, tag } = this.#pending.peekFront()!;
      if (words === undefined || this.#publish(words, words.length, tag)) {
        this.#release(this.#pending.shift()!);
        continue;
      }
      // Wait until the segment is half empty, so that one wake-up moves many frames.
      const below = 1 + (this.#queue.length(this.#segment) >> 1);
      this.#queue.wantRoom(this.#segment, below);
      if (this.#queue.length(this.#segment) >= below && !this.#hasRoom(words.length)) break;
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
      this.collectTaken();
    }
    Atomics.store(this.#queue.words, this.#index + at.PENDING, this.pendingFrames - this.#takenBack.size + coming);
  }

  /** Reports who has taken which frame, and frees its room. Frames are taken in order, so this finds them all. */
  collectTaken(): void {
    const { words } = this.#queue;
    for (; this.#collected !== this.#tail; this.#collected = (this.#collected + 1) | 0) {
      const sequence = this.#collected;
      const consumer = Atomics.load(words, at.ticketIndex(this.#index, sequence) + at.STATE);
      if (consumer < 0) break;
      const ticket = sequence & (at.TICKETS - 1);
      this.#headPosition = this.#endPositions[ticket]!;
      if (this.#tags[ticket] !== NO_TAG) this.#owner.taken(this.#tags[ticket]!, consumer);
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
    const frame = pending === undefined ? this.#takeBackPublished(tag) : this.#release(pending);
    if (frame === undefined) return undefined;
    // Without this, the entries of frames that were taken back would pile up behind one that stays pending.
    if (this.#pending.length > 2 * this.pendingFrames)
      this.#pending = new Denque(this.#pending.toArray().filter((each) => each.words));
    this.reportBacklog(0);
    this.flush();
    this.#queue.offerRoom();
    return new Source(frame.buffer);
  }

  /** Takes back every frame that is pending. */
  *takeBackPending(): Generator<Source> {
    for (let pending = this.#pending.shift(); pending !== undefined; pending = this.#pending.shift()) {
      const frame = this.#release(pending);
      if (frame !== undefined) yield new Source(frame.buffer);
    }
  }

  #takeBackPublished(tag: number): Int32Array | undefined {
    const { words } = this.#queue;
    for (let sequence = this.#collected; sequence !== this.#tail; sequence = (sequence + 1) | 0) {
      if (this.#tags[sequence & (at.TICKETS - 1)] !== tag) continue;
      const [ticket, waiting] = [at.ticketIndex(this.#index, sequence), at.waitingState(sequence)];
      if (Atomics.compareExchange(words, ticket + at.STATE, waiting, this.#owner.thread) !== waiting) break;
      this.#tags[sequence & (at.TICKETS - 1)] = NO_TAG;
      this.#takenBack.add(sequence);
      return words.slice(words[ticket + at.INDEX], words[ticket + at.INDEX]! + words[ticket + at.LENGTH]!);
    }
    return undefined;
  }

  #release(pending: PendingFrame): Int32Array | undefined {
    const { words, tag } = pending;
    if (words === undefined) return undefined;
    pending.words = undefined;
    this.#pendingByTag.delete(tag);
    this.pendingBytes -= words.byteLength;
    if (--this.pendingFrames === 0) this.#pending.clear();
    return words;
  }

  #publish(frame: Int32Array, count: number, tag: number): boolean {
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
    this.#tailPosition = (position + count) | 0;
    this.#tags[sequence & (at.TICKETS - 1)] = tag;
    this.#endPositions[sequence & (at.TICKETS - 1)] = this.#tailPosition;
    this.#tail = (sequence + 1) | 0;
    Atomics.store(words, this.#index + at.TAIL, this.#tail);
    this.#queue.wakeups.offerWork();
    return true;
  }

  /** A frame never wraps. */
  #positionFor(count: number): number {
    const toEnd = this.#capacityWords - (this.#tailPosition & (this.#capacityWords - 1));
    return (this.#tailPosition + (count > toEnd ? toEnd : 0)) | 0;
  }

  #hasRoom(count: number): boolean {
    if (this.#fits(count)) return true;
    this.collectTaken();
    return this.#fits(count);
  }

  #fits(count: number): boolean {
    const usedWords = (this.#positionFor(count) + count - this.#headPosition) | 0;
    return ((this.#tail - this.#collected) | 0) < at.TICKETS && usedWords <= this.#capacityWords;
  }
}
