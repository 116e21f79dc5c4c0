/**
 * Flow control for the outbox relay: decides which due messages are sent now.
 *
 * A recipient handles one message at a time, so all but a few of its messages wait here. In its mailbox they would time
 * out, and be postponed and sent again. A message leaves the recipient's window when its handler starts, so handlers
 * that detach their work still run concurrently.
 */
import { compareDue, type DueMessage, type DuePosition, streamKey } from '../store/store.js';

/**
 * The most recently sent messages that may be unanswered. An estimate: enough to fill a batch of commits, and few
 * enough that a backlog does not activate all its entities at once.
 */
const MAX_RECENT = 256;
/**
 * A message that is unanswered for this long no longer counts as recent, so that stuck recipients do not block the
 * others.
 */
const STALL_MS = 1000;
/** The most messages in one recipient's mailbox, unless the recipient has stalled. */
const WINDOW_SIZE = 16;
/** The most messages queued in memory for one recipient. The rest stay in the store, and are read again later. */
const MAX_QUEUED = 4096;

class Recipient {
  readonly queued: DueMessage[] = [];
  /** The numbers of the messages that have been sent, and whose handlers have not started. */
  readonly inMailbox = new Set<number>();
  /** The number of handlers that have started and not finished. */
  handling = 0;
  window = WINDOW_SIZE;
  /** When the recipient last started or finished a message, or was first offered one. */
  progressAt = 0;
  /** The first message that did not fit in the queue. */
  firstSkipped: DuePosition | undefined;
}

export class SendWindows {
  /** The recipients that have unfinished messages, by stream key. */
  readonly #recipients = new Map<string, Recipient>();
  /** The recipients that have queued messages. */
  readonly #backlogged = new Set<Recipient>();
  /** The backlogged recipients that have room in their windows, in round-robin order. */
  readonly #ready = new Set<Recipient>();
  /** The recipient of each queued or in-flight message, by message number. */
  readonly #recipientByMessage = new Map<number, Recipient>();
  /** The send time of each recent unanswered message, oldest first. */
  readonly #recent = new Map<number, number>();
  readonly #reofferFrom: (firstSkipped: DuePosition) => void;
  #widenedAt = -Infinity;

  /** @param reofferFrom called with the position of the first skipped message once there is room for it */
  constructor(reofferFrom: (firstSkipped: DuePosition) => void) {
    this.#reofferFrom = reofferFrom;
  }

  /** Whether the overall limit prevents sending to any recipient. */
  get full(): boolean {
    return this.#recent.size >= MAX_RECENT;
  }

  /** The delay after which `next` may return a message even if none has finished. */
  get waitMs(): number {
    return this.full || this.#backlogged.size > 0 ? STALL_MS : Infinity;
  }

  /** A message may be offered any number of times. */
  offer(message: DueMessage, now: number): void {
    if (this.#recipientByMessage.has(message.number)) return;
    const key = streamKey(message);
    let recipient = this.#recipients.get(key);
    if (recipient === undefined) {
      recipient = new Recipient();
      recipient.progressAt = now;
      this.#recipients.set(key, recipient);
    }
    // No message may overtake a skipped one, which would otherwise starve under steady traffic.
    if (recipient.firstSkipped !== undefined && compareDue(message, recipient.firstSkipped) >= 0) return;
    if (recipient.queued.length >= MAX_QUEUED) {
      recipient.firstSkipped = message;
      return;
    }
    recipient.queued.push(message);
    this.#recipientByMessage.set(message.number, recipient);
    this.#backlogged.add(recipient);
    this.#markIfReady(recipient);
  }

  /** Returns a message to send now, and counts it as in flight. */
  next(now: number): DueMessage | undefined {
    for (const [number, sentAt] of this.#recent) {
      if (now < sentAt + STALL_MS) break;
      this.#recent.delete(number);
    }
    if (now >= this.#widenedAt + STALL_MS) this.#widenStalled(now);
    const [recipient] = this.#ready;
    if (recipient === undefined || this.full) return undefined;
    const message = recipient.queued.shift()!;
    recipient.inMailbox.add(message.number);
    this.#recent.set(message.number, now);
    this.#ready.delete(recipient);
    this.#markIfReady(recipient);
    if (recipient.queued.length === 0) this.#onQueueEmpty(recipient);
    return message;
  }

  /** Called when the message's handler starts. It is not called for a recipient on another member. */
  started(number: number, now: number): void {
    const recipient = this.#recipientByMessage.get(number);
    if (!recipient?.inMailbox.delete(number)) return;
    recipient.handling++;
    this.#onProgress(recipient, now);
  }

  /** Whether the message has been sent, and its handler is not known to have started. */
  isInMailbox(number: number): boolean {
    return this.#recipientByMessage.get(number)?.inMailbox.has(number) ?? false;
  }

  finished(message: DueMessage, now: number): void {
    const { number } = message;
    const recipient = this.#recipientByMessage.get(number)!;
    this.#recipientByMessage.delete(number);
    this.#recent.delete(number);
    if (!recipient.inMailbox.delete(number)) recipient.handling--;
    this.#onProgress(recipient, now);
    if (recipient.queued.length + recipient.inMailbox.size + recipient.handling === 0) {
      this.#recipients.delete(streamKey(message));
    }
  }

  #onProgress(recipient: Recipient, now: number): void {
    recipient.progressAt = now;
    // Shrinks a widened window again as the stashed messages are handled.
    recipient.window = Math.min(recipient.window, recipient.inMailbox.size + WINDOW_SIZE);
    this.#markIfReady(recipient);
  }

  /**
   * A recipient that starts none of its messages may have stashed them, and be waiting for one that is still queued
   * here.
   */
  #widenStalled(now: number): void {
    this.#widenedAt = now;
    for (const recipient of this.#backlogged) {
      if (recipient.handling > 0 || now < recipient.progressAt + STALL_MS || this.#ready.has(recipient)) continue;
      recipient.window += Math.min(recipient.window, MAX_RECENT / 2);
      this.#markIfReady(recipient);
    }
  }

  #markIfReady(recipient: Recipient): void {
    if (recipient.queued.length > 0 && recipient.inMailbox.size < recipient.window) this.#ready.add(recipient);
  }

  #onQueueEmpty(recipient: Recipient): void {
    const { firstSkipped } = recipient;
    this.#backlogged.delete(recipient);
    recipient.firstSkipped = undefined;
    if (firstSkipped !== undefined) this.#reofferFrom(firstSkipped);
  }
}
