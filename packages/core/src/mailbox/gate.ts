import type { Address } from '../actor/address.js';
import type { Envelope } from '../actor/envelope.js';
import { isSystemMethod } from '../actor/method.js';
import type { Venue } from '../actor/venue.js';
import type { Cancel } from '../clock.js';
import { MailboxFullError } from '../errors.js';
import type { MailboxSettings } from '../settings/index.js';
import type { Discipline } from './line.js';

const HIGH_WATER = 0.7;

export function highWaterMark(capacity: number): number {
  return Math.ceil(capacity * HIGH_WATER - 1e-9);
}

export function fullError({ to, method }: Pick<Envelope, 'to' | 'method'>, what: string): MailboxFullError {
  return new MailboxFullError(`${to.path} has no room for ${method.name}(): ${what}`);
}

export interface Owner {
  readonly address: Address;
  readonly venue: Venue;
  readonly mailboxSettings: MailboxSettings;
  /** For a routee: hears of a message that no longer waits, and so does not count towards its pool's `maxQueue`. */
  readonly affairs: { readonly feeder: { uncount(envelope: Envelope): void } | undefined };
}

/**
 * Decides what may enter a mailbox: drops what does not fit, and keeps pushes waiting until there is room. A plain
 * mailbox that has never been pushed to has none.
 */
export class Gate {
  readonly #owner: Owner;
  readonly #queue: Discipline;
  /** In order of arrival, each with the timer that ends its wait. */
  readonly #pushes = new Map<Envelope, Cancel>();
  /** How many of the queued messages take no room. Not counted in an unbounded mailbox. */
  #exempt = 0;

  constructor(owner: Owner, queue: Discipline) {
    this.#owner = owner;
    this.#queue = queue;
  }

  get waitingPushes(): number {
    return this.#pushes.size;
  }

  get #size(): number {
    return this.#queue.length - this.#exempt;
  }

  get #bounded(): boolean {
    return this.#owner.mailboxSettings.capacity !== Infinity;
  }

  admit(envelope: Envelope): void {
    const { capacity, overflow, pushLimit } = this.#owner.mailboxSettings;
    if (envelope.status === 'dead') return;
    if (isExempt(envelope)) {
      if (this.#bounded) this.#exempt++;
      this.#queue.push(envelope);
    } else if (envelope.terms?.push === true && envelope.awaited) {
      if (this.#size < pushLimit && this.#pushes.size === 0) this.#enter(envelope);
      else this.#keepWaiting(envelope);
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
    if (this.#pushes.size === 0) return;
    for (const [push, cancelTimer] of this.#pushes) {
      if (this.#size >= this.#owner.mailboxSettings.pushLimit) break;
      this.#pushes.delete(push);
      cancelTimer();
      this.#enter(push);
    }
  }

  /** The envelope is a dead letter now, and must not take a living one's room. */
  withdraw(envelope: Envelope): void {
    this.#pushes.get(envelope)?.();
    if (this.#pushes.delete(envelope) || !this.#bounded) return;
    if (this.#queue.extract((each) => each === envelope) !== undefined) this.left(envelope);
  }

  takePushes(): Envelope[] {
    const pushes = [...this.#pushes.keys()];
    for (const push of pushes) this.withdraw(push);
    return pushes;
  }

  #enter(envelope: Envelope): void {
    const { address, venue, mailboxSettings } = this.#owner;
    const { capacity } = mailboxSettings;
    this.#queue.push(envelope);
    if (this.#size === highWaterMark(capacity)) venue.reports.highWater(address, this.#size, capacity);
    if (envelope.terms?.push === true) envelope.resolve(undefined);
  }

  #keepWaiting(push: Envelope): void {
    const { pushTimeoutMs } = this.#owner.mailboxSettings;
    const giveUp = (): void => {
      this.#pushes.delete(push);
      this.#drop(push, `its mailbox stayed full for ${pushTimeoutMs} ms`);
    };
    if (pushTimeoutMs === 0) giveUp();
    else this.#pushes.set(push, this.#owner.venue.clock.after(pushTimeoutMs, giveUp));
  }

  #drop(envelope: Envelope, why: string): void {
    this.#owner.affairs.feeder?.uncount(envelope);
    this.#owner.venue.reports.deadLetter(envelope, 'mailbox-full', envelope.awaited && fullError(envelope, why));
  }
}

function isExempt({ method, terms }: Envelope): boolean {
  return isSystemMethod(method) || terms?.errand !== undefined;
}
