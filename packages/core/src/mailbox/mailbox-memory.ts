/**
 * Bounds the memory of the messages that wait on one thread, so that no backlog can take the thread down.
 *
 * The mailboxes share one limit, by the rule that network switches use for a shared buffer: a mailbox may hold no more
 * than is still free. One that grows alone stops at half of the limit, several stop at equal shares, and there is always
 * room left for the actors that keep up.
 */
import type { Address } from '../actor/address.js';
import type { Envelope } from '../actor/envelope.js';
import type { ThreadMemory, Venue } from '../actor/venue.js';
import type { Heap } from '../observe/account.js';
import { fullError, isExempt } from './overflow.js';

const MiB = 2 ** 20;
/** Twice the default window of `push`, so that a sender who keeps to that is never reported. */
const FIRST_REPORT_BYTES = 32 * MiB;
/** The heap is measured once in so many bytes of messages, and not at all while fewer wait. */
const MEASURE_BYTES = MiB;
/** V8's limit includes the young generation, where no backlog stays. This is the largest that a Node gives it. */
const YOUNG_GENERATION_BYTES = 192 * MiB;
/** Node's usual limit, for a simulated thread. */
const USUAL_HEAP_BYTES = 4096 * MiB;
/** V8 gives up on a heap that stays fuller than this. */
const FULL = 0.8;
const REFUSAL_LOG_MS = 10_000;

export interface MemoryVenue extends Pick<Venue, 'settings' | 'clock' | 'reports'> {
  /** The dispatcher's `max-old-generation-size`, or Infinity. */
  readonly maxHeapBytes: number;
  heap(): Heap;
}

export class MailboxMemory implements ThreadMemory {
  bytes = 0;
  smallBytes = 0;
  firstReportBytes = 0;
  readonly #venue: MemoryVenue;
  #limit: number;
  #heapRoom = Infinity;
  #bytesToMeasure = 0;
  #refusalLoggedAt = -Infinity;

  constructor(venue: MemoryVenue) {
    this.#venue = venue;
    this.#limit = venue.settings.mailboxMemoryBytes ?? Infinity;
    this.#update();
  }

  add(bytes: number): void {
    this.bytes += bytes;
    this.#bytesToMeasure -= bytes;
    if (this.#bytesToMeasure < 0) this.#update();
  }

  /** An empty mailbox takes a message as long as the limit is not far exceeded. */
  hasRoom(held: number, more: number): boolean {
    if (held === 0 ? this.bytes < 1.25 * this.#limit : held + more <= this.#room) return true;
    this.#bytesToMeasure -= more;
    if (this.#bytesToMeasure < 0) this.#update();
    return false;
  }

  refusal(actor: string, held: number): string {
    const { clock, reports } = this.#venue;
    const why = `its waiting messages take ${inMiB(held)}, and all on its thread ${inMiB(this.bytes)}`;
    if (clock.now() - this.#refusalLoggedAt >= REFUSAL_LOG_MS) {
      this.#refusalLoggedAt = clock.now();
      reports.log('error', { actor, bytes: held }, `${actor} refuses messages, to keep its thread in memory: ${why}`);
    }
    return why;
  }

  get #room(): number {
    return Math.min(this.#limit - this.bytes, this.#heapRoom);
  }

  #update(): void {
    if (this.bytes >= MEASURE_BYTES) this.#measure();
    this.#bytesToMeasure = Math.min(MEASURE_BYTES, this.#limit / 16);
    this.firstReportBytes = Math.min(FIRST_REPORT_BYTES, this.#limit / 4);
    this.smallBytes = Math.min(MEASURE_BYTES, this.#room - this.#bytesToMeasure, this.firstReportBytes / 2);
  }

  /** The actors' own state, and the other threads, may leave less than the limit. */
  #measure(): void {
    const { settings, maxHeapBytes } = this.#venue;
    const { heapBytes, heapLimitBytes, spareProcessBytes = Infinity } = this.#venue.heap();
    const whole = heapLimitBytes || USUAL_HEAP_BYTES;
    const old = Math.min(maxHeapBytes, Math.max(whole - YOUNG_GENERATION_BYTES, whole / 4));
    this.#limit = settings.mailboxMemoryBytes ?? old / 2;
    // Never none, since the heap may only be full of garbage.
    const least = Math.max(MEASURE_BYTES, old / 32 - this.bytes);
    this.#heapRoom = Math.max(least, Math.min(FULL * old - heapBytes, spareProcessBytes / 2));
  }
}

type AccountVenue = Pick<Venue, 'memory' | 'reports'>;

/** What waits for one actor or pool. It reports each doubling of a large backlog. */
export class MemoryAccount {
  bytes = 0;
  readonly #venue: AccountVenue;
  #messages = 0;
  /** The size at the last report, until the backlog has gone. */
  #reportedBytes = 0;

  constructor(venue: AccountVenue) {
    this.#venue = venue;
  }

  /** Charges the envelope until its `release`. False means that there is no room, and it is a dead letter. */
  admit(envelope: Envelope): boolean {
    const why = isExempt(envelope) ? undefined : this.refusal(envelope.to, envelope.bytes);
    if (why === undefined) this.charge(envelope);
    else this.#venue.reports.deadLetter(envelope, 'mailbox-full', envelope.awaited && fullError(envelope, why));
    return why === undefined;
  }

  /** Why there is no room for that many more bytes, or undefined if there is. */
  refusal(actor: Address, bytes: number): string | undefined {
    const { memory } = this.#venue;
    return memory.hasRoom(this.bytes, bytes) ? undefined : memory.refusal(actor.path, this.bytes);
  }

  /** For a message that has been admitted before. */
  charge(envelope: Envelope): void {
    envelope.release();
    envelope.account = this;
    this.resize(envelope.to, this.bytes + envelope.bytes, this.#messages + 1);
  }

  refund(bytes: number): void {
    this.#venue.memory.bytes -= bytes;
    this.bytes -= bytes;
    if (--this.#messages === 0) this.#reportedBytes = 0;
  }

  /** For a queue that holds frames rather than envelopes. */
  resize(actor: Address, bytes: number, messages: number): void {
    const { memory, reports } = this.#venue;
    memory.add(bytes - this.bytes);
    this.bytes = bytes;
    this.#messages = messages;
    if (messages === 0) this.#reportedBytes = 0;
    // One or two large messages are no backlog.
    if (bytes < memory.firstReportBytes || bytes < 2 * this.#reportedBytes || messages <= 2) return;
    this.#reportedBytes = bytes;
    const what = `${actor.path} is falling behind: ${messages} messages wait for it, and take ${inMiB(bytes)}`;
    reports.log('warn', { actor: actor.path, messages, bytes }, what);
    reports.highWater(actor, messages, Infinity);
  }
}

function inMiB(bytes: number): string {
  return `about ${(bytes / MiB).toFixed(1)} MiB`;
}
