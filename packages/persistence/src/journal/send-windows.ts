/**
 * Decides which of the due messages are sent now.
 *
 * A recipient handles one message at a time, so all but a few of its messages wait here. In its mailbox they would time
 * out, and be postponed and sent again. A message leaves the recipient's window when its handler begins, so handlers that
 * detach their work still run side by side.
 */
import { compareDue, type DueMessage, type DuePosition, keyOf } from '../store/store.js';

/** A guess: enough to fill a group of commits, and few enough that a backlog does not wake all its entities at once. */
const MAX_FRESH = 256;
/** After this long without an answer a message no longer counts, so that stuck recipients do not hold up the rest. A guess. */
const FRESH_MS = 1000;
/** The messages in one recipient's mailbox. A guess. */
const WINDOW = 16;
/** Past this many for one recipient, the rest stay in the store, and are read again later. A guess. */
const MAX_QUEUED = 4096;

class Recipient {
  readonly queued: DueMessage[] = [];
  /** The numbers of those that are sent, and whose handlers have yet to begin. */
  readonly inMailbox = new Set<number>();
  /** How many of its handlers have begun and not ended. */
  handling = 0;
  window = WINDOW;
  /** When it last took or ended a message, or was first offered one. */
  movedAt = 0;
  /** The first message that there was no room for. */
  skipped: DuePosition | undefined;
}

export class SendWindows {
  /** By the stream's key. */
  readonly #recipients = new Map<string, Recipient>();
  /** Those that have queued messages. */
  readonly #backlogged = new Set<Recipient>();
  /** Those of them that have room in their windows, in the order of their turns. */
  readonly #ready = new Set<Recipient>();
  /** The recipient of each message that is queued or under way. */
  readonly #held = new Map<number, Recipient>();
  /** When each was sent, the oldest first. */
  readonly #fresh = new Map<number, number>();
  readonly #onRoom: (skipped: DuePosition) => void;
  #widenedAt = -Infinity;

  /** @param onRoom is told from where to offer messages again */
  constructor(onRoom: (skipped: DuePosition) => void) {
    this.#onRoom = onRoom;
  }

  /** Whether no further message could be sent now, whoever it is for. */
  get full(): boolean {
    return this.#fresh.size >= MAX_FRESH;
  }

  /** The time until `next` may give more, though no message has ended. */
  get waitMs(): number {
    return this.full || this.#backlogged.size > 0 ? FRESH_MS : Infinity;
  }

  /** A message may be offered any number of times. */
  offer(message: DueMessage, now: number): void {
    if (this.#held.has(message.number)) return;
    const key = keyOf(message);
    let recipient = this.#recipients.get(key);
    if (recipient === undefined) {
      recipient = new Recipient();
      recipient.movedAt = now;
      this.#recipients.set(key, recipient);
    }
    // None may pass a skipped one, or under steady traffic that one's turn would never come.
    if (recipient.skipped !== undefined && compareDue(message, recipient.skipped) >= 0) return;
    if (recipient.queued.length >= MAX_QUEUED) {
      recipient.skipped = message;
      return;
    }
    recipient.queued.push(message);
    this.#held.set(message.number, recipient);
    this.#backlogged.add(recipient);
    this.#checkRoom(recipient);
  }

  /** A message to send now, which then counts as under way. */
  next(now: number): DueMessage | undefined {
    for (const [number, sentAt] of this.#fresh) {
      if (now < sentAt + FRESH_MS) break;
      this.#fresh.delete(number);
    }
    if (now >= this.#widenedAt + FRESH_MS) this.#widenStalled(now);
    const [recipient] = this.#ready;
    if (recipient === undefined || this.full) return undefined;
    const message = recipient.queued.shift()!;
    recipient.inMailbox.add(message.number);
    this.#fresh.set(message.number, now);
    this.#ready.delete(recipient);
    this.#checkRoom(recipient);
    if (recipient.queued.length === 0) this.#emptied(recipient);
    return message;
  }

  /** The message's handler begins. Nothing says so if the recipient is on another member. */
  taken(number: number, now: number): void {
    const recipient = this.#held.get(number);
    if (!recipient?.inMailbox.delete(number)) return;
    recipient.handling++;
    this.#moved(recipient, now);
  }

  ended(message: DueMessage, now: number): void {
    const { number } = message;
    const recipient = this.#held.get(number)!;
    this.#held.delete(number);
    this.#fresh.delete(number);
    if (!recipient.inMailbox.delete(number)) recipient.handling--;
    this.#moved(recipient, now);
    if (recipient.queued.length + recipient.inMailbox.size + recipient.handling === 0) {
      this.#recipients.delete(keyOf(message));
    }
  }

  #moved(recipient: Recipient, now: number): void {
    recipient.movedAt = now;
    // The stashed ones stay out of the window until they go.
    recipient.window = Math.min(recipient.window, recipient.inMailbox.size + WINDOW);
    this.#checkRoom(recipient);
  }

  /** A recipient that takes none of its messages may have stashed them, and be waiting for one that is queued here. */
  #widenStalled(now: number): void {
    this.#widenedAt = now;
    for (const recipient of this.#backlogged) {
      if (recipient.handling > 0 || now < recipient.movedAt + FRESH_MS || this.#ready.has(recipient)) continue;
      recipient.window += Math.min(recipient.window, MAX_FRESH / 2);
      this.#checkRoom(recipient);
    }
  }

  #checkRoom(recipient: Recipient): void {
    if (recipient.queued.length > 0 && recipient.inMailbox.size < recipient.window) this.#ready.add(recipient);
  }

  #emptied(recipient: Recipient): void {
    const { skipped } = recipient;
    this.#backlogged.delete(recipient);
    recipient.skipped = undefined;
    if (skipped !== undefined) this.#onRoom(skipped);
  }
}
