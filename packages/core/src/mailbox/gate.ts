import type { Address } from '../actor/address.js';
import type { Envelope } from '../actor/envelope.js';
import type { Venue } from '../actor/venue.js';
import type { MailboxSettings } from '../config/index.js';
import type { Discipline } from './line.js';
import { fullError, highWaterMark, isExempt } from './overflow.js';
import { WaitQueue } from './wait-queue.js';

export interface Owner {
  readonly address: Address;
  readonly venue: Venue;
  readonly mailboxSettings: MailboxSettings;
  /** For a routee: hears of a message that no longer waits, and so does not count towards its pool's `maxQueue`. */
  readonly affairs: { readonly feeder: { uncount(envelope: Envelope): void } | undefined };
}

/**
 * Decides what may enter a mailbox: drops what does not fit, and keeps pushes waiting until there is room. With
 * `overflow = wait`, every message waits so. A plain mailbox that has never been pushed to has none.
 */
export class Gate {
  readonly #owner: Owner;
  readonly #queue: Discipline;
  readonly #waiting: WaitQueue<Envelope>;
  /** How many of the queued messages take no room. Not counted in an unbounded mailbox. */
  #exempt = 0;

  constructor(owner: Owner, queue: Discipline) {
    this.#owner = owner;
    this.#queue = queue;
    this.#waiting = new WaitQueue(owner.venue.clock, owner.mailboxSettings.pushTimeoutMs, (envelope) => {
      this.#timeOut(envelope);
      this.admitWaiting();
    });
  }

  get waiting(): number {
    return this.#waiting.size;
  }

  get #size(): number {
    return this.#queue.length - this.#exempt;
  }

  get #bounded(): boolean {
    return this.#owner.mailboxSettings.capacity !== Infinity;
  }

  admit(envelope: Envelope): void {
    const { capacity, overflow, pushTimeoutMs } = this.#owner.mailboxSettings;
    if (isExempt(envelope)) {
      // A stop in turn, or the notice of one, must follow all that was sent before it.
      const follows = overflow === 'wait' && this.waiting > 0 && envelope.terms?.errand === undefined;
      if (follows) this.#waiting.add(envelope, false);
      else this.#enter(envelope);
    } else if (overflow === 'wait' || isPush(envelope)) {
      if (this.waiting === 0 && this.#hasRoom(envelope)) this.#enter(envelope);
      else if (pushTimeoutMs === 0) this.#timeOut(envelope);
      else this.#waiting.add(envelope);
    } else if (this.#size < capacity) {
      this.#enter(envelope);
    } else if (overflow === 'drop-new') {
      this.#drop(envelope, `its mailbox holds ${capacity} messages`);
    } else {
      const oldest = this.#queue.extract((each) => !isExempt(each))!;
      this.#queue.push(envelope);
      this.#drop(oldest, `it was the oldest of ${capacity} messages when another came`);
    }
  }

  /** The envelope has left the queue. */
  left(envelope: Envelope): void {
    if (this.#bounded && isExempt(envelope)) this.#exempt--;
    this.admitWaiting();
  }

  admitWaiting(): void {
    while (this.waiting > 0 && this.#hasRoom(this.#waiting.first!)) this.#enter(this.#waiting.shift());
  }

  /** The envelope is a dead letter now, and must not take a living one's room. */
  withdraw(envelope: Envelope): void {
    if (this.#waiting.delete(envelope)) this.admitWaiting();
    else if (this.#bounded && this.#queue.extract((each) => each === envelope) !== undefined) this.left(envelope);
  }

  takeWaiting(): Envelope[] {
    return Array.from({ length: this.waiting }, () => this.#waiting.shift());
  }

  #hasRoom(envelope: Envelope): boolean {
    const { pushLimit, pushLimitBytes } = this.#owner.mailboxSettings;
    if (isExempt(envelope)) return true;
    return this.#size < pushLimit && !(isPush(envelope) && this.#queue.bytes >= pushLimitBytes);
  }

  #enter(envelope: Envelope): void {
    const { address, venue, mailboxSettings } = this.#owner;
    const { capacity } = mailboxSettings;
    this.#queue.push(envelope);
    if (isExempt(envelope)) {
      if (this.#bounded) this.#exempt++;
      return;
    }
    if (this.#size === highWaterMark(capacity)) venue.reports.highWater(address, this.#size, capacity);
    if (envelope.terms?.push === true) envelope.resolve(undefined);
  }

  #timeOut(envelope: Envelope): void {
    this.#drop(envelope, `its mailbox stayed full for ${this.#owner.mailboxSettings.pushTimeoutMs} ms`);
  }

  #drop(envelope: Envelope, why: string): void {
    envelope.release();
    this.#owner.affairs.feeder?.uncount(envelope);
    this.#owner.venue.reports.deadLetter(envelope, 'mailbox-full', envelope.awaited && fullError(envelope, why));
  }
}

function isPush({ terms, awaited }: Envelope): boolean {
  return terms?.push === true && awaited;
}
