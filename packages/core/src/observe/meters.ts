/**
 * One thread's counters, in shared memory, so that the main thread can read them while it is stuck and after its death.
 *
 *   header    CLASSES, how many rows are in use
 *   classes   for each: MESSAGES, FAILURES, RESTARTS, DEAD_LETTERS and two histograms; then its name
 *   links     for each slot: PEER, its thread id + 1 once it is linked; SENT, RECEIVED, POOLED
 *
 * The thread writes all of it, as float64s with plain stores. A reader may be a moment behind, which a count can bear.
 * Only CLASSES is atomic, and is raised after the name is written. Pages that are never touched take no memory.
 */
import { slotOf, type ThreadId } from '../actor/address.js';
import { addSample, HISTOGRAM_CELLS, readHistogram } from './histogram.js';
import type { ClassStats } from './stats.js';

const MESSAGES = 0;
const FAILURES = 1;
const RESTARTS = 2;
const DEAD_LETTERS = 3;
const WAITING = 4;
const HANDLING = WAITING + HISTOGRAM_CELLS;
const CLASS_CELLS = HANDLING + HISTOGRAM_CELLS;
/** A length, and then UTF-8. */
const NAME_BYTES = 128;
const CLASS_BYTES = CLASS_CELLS * 8 + NAME_BYTES;

const PEER = 0;
const SENT = 1;
const RECEIVED = 2;
const POOLED = 3;
const LINK_CELLS = 4;

/** Far more than a program declares. It bounds the tables when classes are made at run time. */
export const MAX_CLASSES = 256;
/** Stands for the classes past that. */
export const OTHER_CLASSES = '(other)';

/** At each end, so that no count shares a cache line, or a pair of them, with what another thread writes next door. */
const MARGIN_BYTES = 128;
const HEADER_BYTES = MARGIN_BYTES;
const LINKS_OFFSET = HEADER_BYTES + MAX_CLASSES * CLASS_BYTES;

export function createMeters(slots: number): SharedArrayBuffer {
  return new SharedArrayBuffer(LINKS_OFFSET + slots * LINK_CELLS * 8 + MARGIN_BYTES);
}

export class ClassMeter {
  readonly className: string;
  readonly row: Float64Array;

  /** @param row left out, it counts in its own memory */
  constructor(className: string, row: Float64Array = new Float64Array(CLASS_CELLS)) {
    this.className = className;
    this.row = row;
  }

  get messages(): number {
    return this.row[MESSAGES]!;
  }

  countFailure(): void {
    this.row[FAILURES]!++;
  }

  countRestart(): void {
    this.row[RESTARTS]!++;
  }

  countDeadLetter(): void {
    this.row[DEAD_LETTERS]!++;
  }

  waited(ms: number, weight: number): void {
    addSample(this.row, WAITING, ms, weight);
  }

  handled(ms: number, weight: number): void {
    addSample(this.row, HANDLING, ms, weight);
  }

  add(other: ClassMeter): void {
    for (let cell = 0; cell < CLASS_CELLS; cell++) this.row[cell]! += other.row[cell]!;
  }

  read(actors: number): ClassStats {
    const row = this.row;
    return {
      className: this.className,
      actors,
      messages: row[MESSAGES]!,
      failures: row[FAILURES]!,
      restarts: row[RESTARTS]!,
      deadLetters: row[DEAD_LETTERS]!,
      waiting: readHistogram(row, WAITING),
      handling: readHistogram(row, HANDLING),
    };
  }
}

/** Takes a `ClassMeter`'s row. This and `countSent` run for each message, where a further load can be measured. */
export function countMessage(row: Float64Array): void {
  row[MESSAGES]!++;
}

/** Takes a `LinkMeter`'s row. */
export function countSent(row: Float64Array): void {
  row[SENT]!++;
}

/** Counts the messages to and from one other thread. */
export class LinkMeter {
  readonly row: Float64Array;

  constructor(row: Float64Array) {
    this.row = row;
  }

  get sent(): number {
    return this.row[SENT]!;
  }

  get received(): number {
    return this.row[RECEIVED]!;
  }

  /** Taken from pools' queues. */
  get pooled(): number {
    return this.row[POOLED]!;
  }

  connect(peer: ThreadId): void {
    this.row[PEER] = peer + 1;
  }

  /** A thread that is stuck may still have the link to that one's predecessor. */
  leadsTo(peer: ThreadId): boolean {
    return this.row[PEER] === peer + 1 || this.row[PEER] === 0;
  }

  countReceived(messages: number): void {
    this.row[RECEIVED]! += messages;
  }

  countPooled(): void {
    this.row[POOLED]!++;
  }
}

export class MeterWriter {
  readonly #buffer: SharedArrayBuffer;
  readonly #byName = new Map<string, ClassMeter>();

  constructor(buffer: SharedArrayBuffer) {
    this.#buffer = buffer;
  }

  ofClass(className: string): ClassMeter {
    const known = this.#byName.get(className);
    if (known !== undefined) return known;
    const index = this.#byName.size;
    if (index >= MAX_CLASSES - 1 && className !== OTHER_CLASSES) return this.ofClass(OTHER_CLASSES);
    const name = nameBytes(this.#buffer, index);
    name[0] = name.write(className, 1);
    Atomics.store(new Int32Array(this.#buffer), 0, index + 1);
    const meter = classAt(this.#buffer, index);
    this.#byName.set(className, meter);
    return meter;
  }

  /** It begins at zero. */
  openLink(slot: number): LinkMeter {
    return new LinkMeter(linkRow(this.#buffer, slot).fill(0));
  }
}

export class MeterReader {
  readonly #buffer: SharedArrayBuffer;
  readonly #classes: ClassMeter[] = [];

  constructor(buffer: SharedArrayBuffer) {
    this.#buffer = buffer;
  }

  get classes(): readonly ClassMeter[] {
    const count = Atomics.load(new Int32Array(this.#buffer), 0);
    while (this.#classes.length < count) this.#classes.push(classAt(this.#buffer, this.#classes.length));
    return this.#classes;
  }

  get messages(): number {
    return this.classes.reduce((sum, { messages }) => sum + messages, 0);
  }

  linkTo(peer: ThreadId): LinkMeter | undefined {
    const link = new LinkMeter(linkRow(this.#buffer, slotOf(peer)));
    return link.leadsTo(peer) ? link : undefined;
  }
}

function classAt(buffer: SharedArrayBuffer, index: number): ClassMeter {
  const name = nameBytes(buffer, index);
  const row = new Float64Array(buffer, HEADER_BYTES + index * CLASS_BYTES, CLASS_CELLS);
  return new ClassMeter(name.toString('utf8', 1, 1 + name[0]!), row);
}

function nameBytes(buffer: SharedArrayBuffer, index: number): Buffer {
  return Buffer.from(buffer, HEADER_BYTES + (index + 1) * CLASS_BYTES - NAME_BYTES, NAME_BYTES);
}

function linkRow(buffer: SharedArrayBuffer, slot: number): Float64Array {
  return new Float64Array(buffer, LINKS_OFFSET + slot * LINK_CELLS * 8, LINK_CELLS);
}
