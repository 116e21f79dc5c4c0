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
/** The heap is not measured while less than this waits, and otherwise so often on the way to the limit. */
const MEASURE_BYTES = MiB;
const MEASURES_TO_LIMIT = 64;
/** Before a refusal the heap is measured again, unless it has been this lately. */
const FRESH_MS = 10;
/** Node's usual limit, for a simulated thread. */
const USUAL_HEAP_BYTES = 4096 * MiB;
/** Backlogs stop growing when the heap is this full, and no mailbox takes a message when it is nearly so. */
const FULL = 0.8;
const NEARLY_EXHAUSTED = 0.9;
/** The share of the heap that messages may take however full it seems, since that may be garbage. */
const ALWAYS_ALLOWED = 1 / 32;
const REFUSAL_LOG_MS = 10_000;

export interface MemoryVenue extends Pick<Venue, 'settings' | 'clock' | 'reports'> {
  heap(): Heap;
}

export class MailboxMemory implements ThreadMemory {
  bytes = 0;
  smallBytes = 0;
  firstReportBytes = 0;
  readonly #venue: MemoryVenue;
  /** What backlogs share; and what all messages do, with those that find their mailbox empty. */
  #limit = Infinity;
  #hardLimit = Infinity;
  /** What waited when the heap last had room. Those backlogs must not shut the other actors out if it fills later. */
  #grantedBytes = 0;
  #reportedBytes = 0;
  #bytesToMeasure = 0;
  #measuredAt = -Infinity;
  #refusalLoggedAt = -Infinity;

  constructor(venue: MemoryVenue) {
    this.#venue = venue;
    this.#update();
  }

  add(bytes: number): void {
    this.bytes += bytes;
    this.#bytesToMeasure -= bytes;
    if (this.#bytesToMeasure < 0) this.#update();
  }

  hasRoom(held: number, more: number): boolean {
    if (this.#fits(held, more)) return true;
    if (this.#venue.clock.now() - this.#measuredAt < FRESH_MS) return false;
    this.#update(more);
    return this.#fits(held, more);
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

  takeReport(): boolean {
    if (!this.#reportDue) return false;
    this.#reportedBytes = this.bytes;
    return true;
  }

  get #reportDue(): boolean {
    return this.bytes >= this.#limit / 4 && this.bytes >= 2 * this.#reportedBytes;
  }

  #fits(held: number, more: number): boolean {
    return held === 0 ? this.bytes < this.#hardLimit : held + more <= this.#limit - this.bytes;
  }

  #update(coming = 0): void {
    const configured = this.#venue.settings.mailboxMemoryBytes;
    this.#limit = configured ?? Infinity;
    this.#hardLimit = 1.25 * this.#limit;
    this.firstReportBytes = Math.min(FIRST_REPORT_BYTES, this.#limit / 4);
    if (this.bytes + coming >= MEASURE_BYTES) this.#measure(configured);
    if (this.bytes < this.#reportedBytes / 4) this.#reportedBytes = 0;
    this.#bytesToMeasure = this.#limit === Infinity ? MEASURE_BYTES : this.#limit / MEASURES_TO_LIMIT;
    const room = this.#reportDue ? 0 : this.#limit - this.bytes - this.#bytesToMeasure;
    this.smallBytes = Math.min(room, this.firstReportBytes / 2);
  }

  /** The actors' own state, and the other threads, may leave less than the limit. */
  #measure(configured: number | undefined): void {
    const { heapBytes, capacity } = this.#venue.heap();
    const { oldGenerationBytes: old = USUAL_HEAP_BYTES, spareProcessBytes = Infinity, youngBytes = 0 } = capacity ?? {};
    // The young generation can be larger than the old, and is garbage apart from the messages that wait.
    const usedBytes = heapBytes - Math.max(0, youngBytes - this.bytes);
    // Messages on one thread can share a long string, and then take far less than their sizes add up to.
    const excess = capacity === undefined ? 1 : Math.max(1, this.bytes / (heapBytes + capacity.externalBytes));
    const most = (configured ?? old / 2) * excess;
    const upTo = (full: number): number =>
      this.bytes + excess * Math.min(full * old - usedBytes, spareProcessBytes / 2);
    this.#limit = Math.min(most, Math.max(ALWAYS_ALLOWED * old, upTo(FULL)));
    this.#grantedBytes = this.bytes < this.#limit ? this.bytes : Math.min(this.bytes, this.#grantedBytes);
    this.#hardLimit = Math.min(
      1.25 * most,
      Math.max(this.#grantedBytes + ALWAYS_ALLOWED * old, upTo(NEARLY_EXHAUSTED)),
    );
    this.firstReportBytes = Math.min(FIRST_REPORT_BYTES * excess, this.#limit / 4);
    this.#measuredAt = this.#venue.clock.now();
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
    const doubled = bytes >= memory.firstReportBytes && bytes >= 2 * this.#reportedBytes && messages > 2;
    const oneOfMany = memory.takeReport() && bytes < memory.bytes / 2;
    if (!doubled && !oneOfMany) return;
    if (doubled) this.#reportedBytes = bytes;
    const others = oneOfMany ? `. So are others on its thread, where all take ${inMiB(memory.bytes)}` : '';
    const what = `${actor.path} is falling behind: ${messages} messages wait for it, and take ${inMiB(bytes)}${others}`;
    reports.log('warn', { actor: actor.path, messages, bytes }, what);
    reports.highWater(actor, messages, Infinity);
  }
}

function inMiB(bytes: number): string {
  return `about ${(bytes / MiB).toFixed(1)} MiB`;
}
