import type { Address } from '../protocol/address.js';
import type { Envelope } from '../protocol/envelope.js';
import { inMiB, type MailboxMemory } from './mailbox-memory.js';
import { dropAsFull, isExempt } from './overflow.js';

/** The memory of the messages that wait for one recipient. It reports each doubling of a large backlog. */
export class MemoryAccount {
  bytes = 0;
  protected readonly memory: MailboxMemory;
  #messages = 0;
  /** The size at the last report, until the backlog has gone. */
  #reportedBytes = 0;

  constructor(memory: MailboxMemory) {
    this.memory = memory;
  }

  /** Charges the envelope until its `release`. False means that there is no room, and that it is a dead letter. */
  admit(envelope: Envelope): boolean {
    const { bytes } = envelope;
    if (this.bytes + bytes > this.memory.smallBytes && !isExempt(envelope)) {
      const why = this.refusal(envelope.to, bytes);
      if (why !== undefined) {
        dropAsFull(this.memory.reporter, envelope, why);
        return false;
      }
    }
    this.charge(envelope);
    return true;
  }

  /** Says why there is no room for this many more bytes. Undefined if there is room. */
  refusal(actor: Address, bytes: number): string | undefined {
    return this.memory.hasRoom(this.bytes, bytes) ? undefined : this.memory.refusal(actor.path, this.bytes);
  }

  /** Like `admit`, for a message that has been admitted before and so cannot be refused. */
  charge(envelope: Envelope): void {
    envelope.release();
    envelope.account = this;
    this.resize(envelope.to, this.bytes + envelope.bytes, this.#messages + 1);
  }

  refund(bytes: number): void {
    this.memory.refund(bytes);
    this.bytes -= bytes;
    if (--this.#messages === 0) this.#reportedBytes = 0;
  }

  /** Sets the totals, for a queue that holds frames and not envelopes. */
  resize(actor: Address, bytes: number, messages: number): void {
    this.memory.add(bytes - this.bytes);
    this.bytes = bytes;
    this.#messages = messages;
    if (messages === 0) this.#reportedBytes = 0;
    if (bytes > this.memory.smallBytes) this.#reportGrowth(actor);
  }

  #reportGrowth(actor: Address): void {
    const { memory, bytes } = this;
    const messages = this.#messages;
    // One or two large messages are no backlog.
    const doubled = bytes >= memory.firstReportBytes && bytes >= 2 * this.#reportedBytes && messages > 2;
    const oneOfMany = memory.takeReport() && bytes < memory.bytes / 2;
    if (!doubled && !oneOfMany) return;
    if (doubled) this.#reportedBytes = bytes;
    const others = oneOfMany ? `. So are others on its thread, where all take ${inMiB(memory.bytes)}` : '';
    const what = `${actor.path} is falling behind: ${messages} messages wait for it, and take ${inMiB(bytes)}${others}`;
    memory.reporter.log('warn', { actor: actor.path, messages, bytes }, what);
    memory.reporter.highWater(actor, messages, Infinity);
  }
}
