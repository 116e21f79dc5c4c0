/**
 * Bounds the memory of the messages that wait on one thread, so that no backlog can take the thread down.
 *
 * The mailboxes share one limit, by the rule that network switches use for a shared buffer: a mailbox may hold no more
 * than is still free. One that grows alone stops at half of the limit, several stop at equal shares, and there is always
 * room left for the actors that keep up.
 */
import type { Clock } from '../base/clock.js';
import type { Heap } from '../base/heap.js';
import type { Reporter } from '../protocol/reporter.js';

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
const HARD_LIMIT_FACTOR = 1.25;
const REFUSAL_LOG_MS = 10_000;
/** A guess at what stays in the processor's cache until it is handled. */
const BACKLOG_BYTES = MiB / 4;

export class MailboxMemory {
  /** An estimate of all messages that wait on the thread. */
  bytes = 0;
  /** A backlog up to this size is neither refused nor reported, so nothing needs to be checked for it. */
  smallBytes = 0;
  /** The size at which a backlog is first reported. */
  firstReportBytes = 0;
  readonly clock: Clock;
  readonly reporter: Reporter;
  readonly #configuredBytes: number | undefined;
  readonly #heap: () => Heap;
  /** The limit that all backlogs share. */
  #limit = Infinity;
  /** The higher limit for a message that finds its mailbox empty. */
  #hardLimit = Infinity;
  /** What waited when the heap last had room. Those backlogs must not shut the other actors out if it fills later. */
  #grantedBytes = 0;
  #reportedBytes = 0;
  #bytesToMeasure = 0;
  #measuredAt = -Infinity;
  #refusalLoggedAt = -Infinity;

  /** @param configuredBytes undefined if the limit follows from the heap alone */
  constructor(configuredBytes: number | undefined, heap: () => Heap, clock: Clock, reporter: Reporter) {
    this.clock = clock;
    this.reporter = reporter;
    this.#configuredBytes = configuredBytes;
    this.#heap = heap;
    this.#update();
  }

  get hasBacklog(): boolean {
    return this.bytes > BACKLOG_BYTES;
  }

  add(bytes: number): void {
    this.bytes += bytes;
    this.#bytesToMeasure -= bytes;
    if (this.#bytesToMeasure < 0) this.#update();
  }

  refund(bytes: number): void {
    this.bytes -= bytes;
  }

  /** Whether a mailbox that holds `held` bytes may take `more`. */
  hasRoom(held: number, more: number): boolean {
    if (this.#fits(held, more)) return true;
    if (this.clock.now() - this.#measuredAt < FRESH_MS) return false;
    this.#update(more);
    return this.#fits(held, more);
  }

  /** Says why a message was refused. It is logged only now and then, since a flood would format a line for each. */
  refusal(actor: string, held: number): string {
    const why = `its waiting messages take ${inMiB(held)}, and all on its thread ${inMiB(this.bytes)}`;
    if (this.clock.now() - this.#refusalLoggedAt >= REFUSAL_LOG_MS) {
      this.#refusalLoggedAt = this.clock.now();
      this.reporter.log(
        'error',
        { actor, bytes: held },
        `${actor} refuses messages, to keep its thread in memory: ${why}`,
      );
    }
    return why;
  }

  /** Returns true once each time that the thread's total is large and has doubled. */
  takeReport(): boolean {
    if (!this.#reportDue()) return false;
    this.#reportedBytes = this.bytes;
    return true;
  }

  #reportDue(): boolean {
    return this.bytes >= this.#limit / 4 && this.bytes >= 2 * this.#reportedBytes;
  }

  #fits(held: number, more: number): boolean {
    return held === 0 ? this.bytes < this.#hardLimit : held + more <= this.#limit - this.bytes;
  }

  #update(incomingBytes = 0): void {
    this.#limit = this.#configuredBytes ?? Infinity;
    this.#hardLimit = HARD_LIMIT_FACTOR * this.#limit;
    this.firstReportBytes = Math.min(FIRST_REPORT_BYTES, this.#limit / 4);
    if (this.bytes + incomingBytes >= MEASURE_BYTES) this.#fitToHeap();
    if (this.bytes < this.#reportedBytes / 4) this.#reportedBytes = 0;
    this.#bytesToMeasure = this.#limit === Infinity ? MEASURE_BYTES : this.#limit / MEASURES_TO_LIMIT;
    const room = this.#reportDue() ? 0 : this.#limit - this.bytes - this.#bytesToMeasure;
    this.smallBytes = Math.min(room, this.firstReportBytes / 2);
  }

  /** Lowers the limits to what the actors' own state, and the other threads, leave free. */
  #fitToHeap(): void {
    const { heapBytes, capacity } = this.#heap();
    const { oldGenerationBytes = USUAL_HEAP_BYTES, spareProcessBytes = Infinity, youngBytes = 0 } = capacity ?? {};
    // The young generation can be larger than the old, and is garbage apart from the messages that wait.
    const liveBytes = heapBytes - Math.max(0, youngBytes - this.bytes);
    // Messages on one thread can share a long string, and then take far less than their sizes add up to.
    const overestimate = capacity === undefined ? 1 : Math.max(1, this.bytes / (heapBytes + capacity.externalBytes));
    const bytesWhenFilledTo = (share: number): number =>
      this.bytes + overestimate * Math.min(share * oldGenerationBytes - liveBytes, spareProcessBytes / 2);
    const floor = ALWAYS_ALLOWED * oldGenerationBytes;
    const ceiling = (this.#configuredBytes ?? oldGenerationBytes / 2) * overestimate;

    this.#limit = Math.min(ceiling, Math.max(floor, bytesWhenFilledTo(FULL)));
    this.#grantedBytes = this.bytes < this.#limit ? this.bytes : Math.min(this.bytes, this.#grantedBytes);
    const hardFloor = this.#grantedBytes + floor;
    this.#hardLimit = Math.min(HARD_LIMIT_FACTOR * ceiling, Math.max(hardFloor, bytesWhenFilledTo(NEARLY_EXHAUSTED)));
    this.firstReportBytes = Math.min(FIRST_REPORT_BYTES * overestimate, this.#limit / 4);
    this.#measuredAt = this.clock.now();
  }
}

export function inMiB(bytes: number): string {
  return `about ${(bytes / MiB).toFixed(1)} MiB`;
}
