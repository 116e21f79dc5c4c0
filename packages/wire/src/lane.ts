import Denque from 'denque';
import { type Packet, Source } from './codec/index.js';
import * as at from './queue-layout.js';
import type { SharedQueue } from './shared-queue.js';

/** The tag of a frame that nobody will ask after. */
const NO_TAG = 0;

interface HeldFrame {
  readonly tag: number;
  /** Undefined once it has been taken back. */
  words: Int32Array | undefined;
}

export interface LaneOwner {
  readonly thread: number;
  readonly slot: number;
  /** Called by `harvest`, once for each tagged frame. */
  taken(tag: number, taker: number): void;
}

/** A sender's end of a `SharedQueue`. Sending never blocks: what does not fit is held back, in order. */
export class Lane {
  /** Half the lane, which fits an empty one wherever its tail stands. */
  readonly maxFrameBytes: number;
  heldBytes = 0;
  heldFrames = 0;
  readonly #queue: SharedQueue;
  readonly #lane: number;
  readonly #index: number;
  readonly #capacityWords: number;
  readonly #owner: LaneOwner;
  readonly #tags = new Int32Array(at.TICKETS);
  readonly #endPositions = new Int32Array(at.TICKETS);
  #held = new Denque<HeldFrame>();
  readonly #heldByTag = new Map<number, HeldFrame>();
  /** Sequence numbers. */
  #tail: number;
  #harvested: number;
  /** In words. */
  #headPosition = 0;
  #tailPosition = 0;
  readonly #takenBack = new Set<number>();

  constructor(queue: SharedQueue, lane: number, owner: LaneOwner) {
    this.#queue = queue;
    this.#lane = lane;
    this.#index = queue.laneIndex(lane);
    this.#capacityWords = Math.max(0, queue.laneWords - at.FRAMES);
    this.#owner = owner;
    this.maxFrameBytes = this.#capacityWords * 2;
    this.#tail = this.#harvested = Atomics.load(queue.words, this.#index + at.TAIL);
    Atomics.store(queue.words, this.#index + at.OWNER_SLOT, owner.slot);
    this.count(0);
  }

  /** @param tag a positive number by which to ask after the frame, or 0 */
  send({ words, length }: Packet, tag: number): void {
    const count = (length + 3) >> 2;
    if (this.heldFrames === 0 && this.#publish(words, count, tag)) return;
    const held = { tag, words: words.slice(0, count) };
    this.#held.push(held);
    if (tag !== NO_TAG) this.#heldByTag.set(tag, held);
    this.heldFrames++;
    this.heldBytes += count * 4;
    if (this.heldFrames === 1) this.flush();
    else this.count(0);
  }

  /** Moves held frames into the lane, and says whether any fitted. An alarm follows when more may. */
  flush(): boolean {
    const before = this.heldFrames;
    while (this.heldFrames > 0) {
      const { words, tag } = this.#held.peekFront()!;
      if (words === undefined || this.#publish(words, words.length, tag)) {
        this.#release(this.#held.shift()!);
        continue;
      }
      // Half empty, so that one wake-up moves many frames.
      const below = 1 + (this.#queue.length(this.#lane) >> 1);
      this.#queue.wantRoom(this.#lane, below);
      if (this.#queue.length(this.#lane) >= below && !this.#hasRoom(words.length)) break;
    }
    this.count(0);
    return this.heldFrames < before;
  }

  /** Asks for an alarm as soon as anything is taken, from whichever lane. */
  wantRoom(): void {
    this.#queue.wantRoom(this.#lane, at.TICKETS + 1);
  }

  /** Tells other senders what this one has waiting outside the lane, and that it is about to send `coming` more. */
  count(coming: number): void {
    if (this.#takenBack.size > 0) {
      // Once takers have passed those frames, the count is too low until this is called again.
      this.wantRoom();
      this.harvest();
    }
    Atomics.store(this.#queue.words, this.#index + at.EXTRA, this.heldFrames - this.#takenBack.size + coming);
  }

  /** Learns who has taken what, and frees its room. Frames are taken in order, so this finds all that have been. */
  harvest(): void {
    const { words } = this.#queue;
    for (; this.#harvested !== this.#tail; this.#harvested = (this.#harvested + 1) | 0) {
      const sequence = this.#harvested;
      const taker = Atomics.load(words, at.ticketIndex(this.#index, sequence) + at.STATE);
      if (taker < 0) break;
      const ticket = sequence & (at.TICKETS - 1);
      this.#headPosition = this.#endPositions[ticket]!;
      if (this.#tags[ticket] !== NO_TAG) this.#owner.taken(this.#tags[ticket]!, taker);
      if (this.#takenBack.size > 0) this.#takenBack.delete(sequence);
    }
    // Past what was taken back, and what a taker did not live to tidy.
    const next = Atomics.load(words, this.#index + at.NEXT);
    if (((this.#harvested - next) | 0) > 0)
      Atomics.compareExchange(words, this.#index + at.NEXT, next, this.#harvested);
  }

  /** The frame, unless it has been taken. */
  takeBack(tag: number): Source | undefined {
    const held = this.#heldByTag.get(tag);
    const frame = held === undefined ? this.#takeBackPublished(tag) : this.#release(held);
    if (frame === undefined) return undefined;
    // Behind a frame that stays, the entries of those taken back would pile up.
    if (this.#held.length > 2 * this.heldFrames)
      this.#held = new Denque(this.#held.toArray().filter((each) => each.words));
    this.count(0);
    this.flush();
    this.#queue.offerRoom();
    return new Source(frame.buffer);
  }

  /** Takes back every frame that is held. */
  *takeBackHeld(): Generator<Source> {
    for (let held = this.#held.shift(); held !== undefined; held = this.#held.shift()) {
      const frame = this.#release(held);
      if (frame !== undefined) yield new Source(frame.buffer);
    }
  }

  #takeBackPublished(tag: number): Int32Array | undefined {
    const { words } = this.#queue;
    for (let sequence = this.#harvested; sequence !== this.#tail; sequence = (sequence + 1) | 0) {
      if (this.#tags[sequence & (at.TICKETS - 1)] !== tag) continue;
      const [ticket, waiting] = [at.ticketIndex(this.#index, sequence), at.waitingState(sequence)];
      if (Atomics.compareExchange(words, ticket + at.STATE, waiting, this.#owner.thread) !== waiting) break;
      this.#tags[sequence & (at.TICKETS - 1)] = NO_TAG;
      this.#takenBack.add(sequence);
      return words.slice(words[ticket + at.INDEX], words[ticket + at.INDEX]! + words[ticket + at.LENGTH]!);
    }
    return undefined;
  }

  #release(held: HeldFrame): Int32Array | undefined {
    const { words, tag } = held;
    if (words === undefined) return undefined;
    held.words = undefined;
    this.#heldByTag.delete(tag);
    this.heldBytes -= words.byteLength;
    if (--this.heldFrames === 0) this.#held.clear();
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
    this.#queue.offerWork();
    return true;
  }

  /** A frame never wraps. */
  #positionFor(count: number): number {
    const toEnd = this.#capacityWords - (this.#tailPosition & (this.#capacityWords - 1));
    return (this.#tailPosition + (count > toEnd ? toEnd : 0)) | 0;
  }

  #hasRoom(count: number): boolean {
    if (this.#fits(count)) return true;
    this.harvest();
    return this.#fits(count);
  }

  #fits(count: number): boolean {
    const usedWords = (this.#positionFor(count) + count - this.#headPosition) | 0;
    return ((this.#tail - this.#harvested) | 0) < at.TICKETS && usedWords <= this.#capacityWords;
  }
}
