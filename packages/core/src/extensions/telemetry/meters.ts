/**
 * One thread's counters, in shared memory, so that the main thread can read them even if it is blocked or dead.
 *
 *   header    CLASSES, how many rows are in use
 *   classes   for each: MESSAGES, FAILURES, RESTARTS, DEAD_LETTERS and two histograms; then its name
 *   methods   as `method-meters.ts` describes
 *   links     for each slot: PEER, its thread id + 1 once it is linked; SENT, RECEIVED, POOLED
 *
 * The thread writes all of it, as float64s with plain stores. A reader may be a moment behind, which is fine for counters.
 * Only CLASSES is atomic, and is incremented after the name is written. Pages that are never touched take no memory.
 */

import { slotOf, type ThreadId } from '../../protocol/address.js';
import type { LinkMetrics } from '../../protocol/instrumentation.js';
import type { ActorMetrics } from '../../protocol/props.js';
import { addSample, HISTOGRAM_FIELDS, readHistogram } from './histogram.js';
import { MethodMeters, methodTableBytes } from './method-meters.js';
import type { ClassStats } from './stats.js';

const MESSAGES = 0;
const FAILURES = 1;
const RESTARTS = 2;
const DEAD_LETTERS = 3;
const WAITING = 4;
const HANDLING = WAITING + HISTOGRAM_FIELDS;
const CLASS_FIELDS = HANDLING + HISTOGRAM_FIELDS;
/** A name is one byte of length, followed by UTF-8. */
const NAME_BYTES = 128;
const CLASS_BYTES = CLASS_FIELDS * 8 + NAME_BYTES;

const PEER = 0;
const SENT = 1;
const RECEIVED = 2;
const POOLED = 3;
const LINK_FIELDS = 4;

/** Far more than a program declares. It bounds the tables when classes are made at run time. */
export const MAX_CLASSES = 256;
/** The name under which all further classes are counted together. */
export const OTHER_CLASSES = '(other)';

/** Padding at each end, so that no counter shares a pair of cache lines with memory that another thread writes. */
const PADDING_BYTES = 128;

const METHODS_OFFSET = PADDING_BYTES + MAX_CLASSES * CLASS_BYTES;
const LINKS_OFFSET = METHODS_OFFSET + methodTableBytes(MAX_CLASSES);

export function createMeters(slots: number): SharedArrayBuffer {
  return new SharedArrayBuffer(LINKS_OFFSET + slots * LINK_FIELDS * 8 + PADDING_BYTES);
}

export class ClassMeter implements ActorMetrics {
  readonly className: string;
  readonly #row: Float64Array;

  /** @param row omitted for a meter that only sums others */
  constructor(className: string, row: Float64Array = new Float64Array(CLASS_FIELDS)) {
    this.className = className;
    this.#row = row;
  }

  get messages(): number {
    return this.#row[MESSAGES]!;
  }

  countMessage(): void {
    this.#row[MESSAGES]!++;
  }

  countFailure(): void {
    this.#row[FAILURES]!++;
  }

  countRestart(): void {
    this.#row[RESTARTS]!++;
  }

  countDeadLetter(): void {
    this.#row[DEAD_LETTERS]!++;
  }

  recordWaiting(ms: number, weight: number): void {
    addSample(this.#row, WAITING, ms, weight);
  }

  recordHandling(ms: number, weight: number): void {
    addSample(this.#row, HANDLING, ms, weight);
  }

  add(other: ClassMeter): void {
    for (let field = 0; field < CLASS_FIELDS; field++) this.#row[field]! += other.#row[field]!;
  }

  read(actors: number): ClassStats {
    const row = this.#row;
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

/** Counts the messages to and from one other thread. */
export class LinkMeter implements LinkMetrics {
  readonly #row: Float64Array;

  constructor(row: Float64Array) {
    this.#row = row;
  }

  get sent(): number {
    return this.#row[SENT]!;
  }

  get received(): number {
    return this.#row[RECEIVED]!;
  }

  /** The messages that came from that thread by a pool's shared queue. */
  get pooled(): number {
    return this.#row[POOLED]!;
  }

  connect(peer: ThreadId): void {
    this.#row[PEER] = peer + 1;
  }

  /** A blocked thread may still be linked to the peer's predecessor in the same slot. */
  leadsTo(peer: ThreadId): boolean {
    return this.#row[PEER] === peer + 1 || this.#row[PEER] === 0;
  }

  countSent(): void {
    this.#row[SENT]!++;
  }

  countReceived(messages: number): void {
    this.#row[RECEIVED]! += messages;
  }

  countQueued(): void {
    this.#row[POOLED]!++;
  }
}

/** The parts of a thread's buffer that are in use. */
export interface MeterCopy {
  readonly classes: Uint8Array;
  readonly methods: Uint8Array;
  readonly links: Uint8Array;
}

/** A view of one thread's buffer. That thread writes through one view, and the main thread reads through another. */
export class ThreadMeters {
  readonly methods: MethodMeters;
  readonly #buffer: SharedArrayBuffer;
  readonly #classes: ClassMeter[] = [];
  readonly #byName = new Map<string, ClassMeter>();

  constructor(buffer: SharedArrayBuffer) {
    this.#buffer = buffer;
    this.methods = new MethodMeters(buffer, METHODS_OFFSET);
  }

  // For the writer.

  forClass(className: string): ClassMeter {
    const known = this.#byName.get(className);
    if (known !== undefined) return known;
    const index = this.#byName.size;
    if (index >= MAX_CLASSES - 1 && className !== OTHER_CLASSES) return this.forClass(OTHER_CLASSES);
    const name = this.#nameAt(index);
    name[0] = name.write(className, 1);
    Atomics.store(new Int32Array(this.#buffer), 0, index + 1);
    const meter = this.classes[index]!;
    this.#byName.set(className, meter);
    return meter;
  }

  openLink(slot: number): LinkMeter {
    return new LinkMeter(this.#linkRow(slot).fill(0));
  }

  // For the reader.

  get classes(): readonly ClassMeter[] {
    const count = Atomics.load(new Int32Array(this.#buffer), 0);
    for (let index = this.#classes.length; index < count; index++) {
      const name = this.#nameAt(index);
      const row = new Float64Array(this.#buffer, PADDING_BYTES + index * CLASS_BYTES, CLASS_FIELDS);
      this.#classes.push(new ClassMeter(name.toString('utf8', 1, 1 + name[0]!), row));
    }
    return this.#classes;
  }

  get messages(): number {
    return this.classes.reduce((sum, { messages }) => sum + messages, 0);
  }

  linkTo(peer: ThreadId): LinkMeter | undefined {
    const link = new LinkMeter(this.#linkRow(slotOf(peer)));
    return link.leadsTo(peer) ? link : undefined;
  }

  // For a thread in a child process, whose counters are copied to the buffer that the main thread reads.

  copy(): MeterCopy {
    const linkFields = new Float64Array(this.#buffer, LINKS_OFFSET).findLastIndex((field) => field !== 0) + 1;
    return {
      classes: new Uint8Array(this.#buffer, PADDING_BYTES, this.classes.length * CLASS_BYTES).slice(),
      methods: this.methods.copy(),
      links: new Uint8Array(this.#buffer, LINKS_OFFSET, Math.ceil(linkFields / LINK_FIELDS) * LINK_FIELDS * 8).slice(),
    };
  }

  assign({ classes, methods, links }: MeterCopy): void {
    this.methods.assign(methods);
    new Uint8Array(this.#buffer, PADDING_BYTES).set(classes);
    new Uint8Array(this.#buffer, LINKS_OFFSET).set(links);
    Atomics.store(new Int32Array(this.#buffer), 0, classes.length / CLASS_BYTES);
  }

  #nameAt(index: number): Buffer {
    return Buffer.from(this.#buffer, PADDING_BYTES + (index + 1) * CLASS_BYTES - NAME_BYTES, NAME_BYTES);
  }

  #linkRow(slot: number): Float64Array {
    return new Float64Array(this.#buffer, LINKS_OFFSET + slot * LINK_FIELDS * 8, LINK_FIELDS);
  }
}
