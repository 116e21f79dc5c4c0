import type { Clock } from '../base/clock.js';
import type { MailboxSettings } from '../config/index.js';
import type { Envelope } from '../protocol/envelope.js';
import type { ChildSpec } from '../protocol/props.js';
import type { Reporter } from '../protocol/reporter.js';
import type { MessageQueue } from './fifo-queue.js';
import { dropAsFull, highWaterMark, isExempt } from './overflow.js';
import { WaitQueue } from './wait-queue.js';

/** The actor that a mailbox belongs to. */
export interface MailboxOwner {
  readonly spec: ChildSpec;
  /** A message has been dropped or withdrawn, so the actor will never begin on it. */
  dropped(envelope: Envelope): void;
}

/**
 * Decides what may enter a queue. It drops what does not fit, and keeps pushes and a map's asks waiting until there is
 * room. With `overflow = wait`, every message waits like a push.
 */
export class BoundedQueue {
  readonly #queue: MessageQueue;
  readonly #owner: MailboxOwner;
  readonly #settings: MailboxSettings;
  readonly #reporter: Reporter;
  readonly #waiting: WaitQueue<Envelope>;
  /** How many of the queued messages take no room. They are counted only if the queue has a capacity. */
  #exempt = 0;

  constructor(queue: MessageQueue, owner: MailboxOwner, clock: Clock, reporter: Reporter) {
    this.#queue = queue;
    this.#owner = owner;
    this.#settings = owner.spec.props.mailbox;
    this.#reporter = reporter;
    this.#waiting = new WaitQueue(clock, this.#settings.pushTimeoutMs, (envelope) => {
      this.#timeOut(envelope);
      this.admitWaiting();
    });
  }

  /** How many messages wait for room. */
  get waiting(): number {
    return this.#waiting.size;
  }

  offer(envelope: Envelope): void {
    const { capacity, overflow, pushTimeoutMs } = this.#settings;
    if (isExempt(envelope)) {
      // A system message, such as a stop in turn, must follow all that was sent before it.
      const follows = overflow === 'wait' && this.waiting > 0 && envelope.self === undefined;
      if (follows) this.#waiting.add(envelope, false);
      else this.#push(envelope);
    } else if (overflow === 'wait' || isPush(envelope) || (envelope.headers?.mapped && this.#hasCapacity())) {
      if (this.waiting === 0 && this.#hasRoom(envelope)) this.#push(envelope);
      else if (pushTimeoutMs === 0) this.#timeOut(envelope);
      else this.#waiting.add(envelope);
    } else if (this.#size() < capacity) {
      this.#push(envelope);
    } else if (overflow === 'drop-new') {
      this.#drop(envelope, `its mailbox holds ${capacity} messages`);
    } else {
      const oldest = this.#queue.extract((each) => !isExempt(each))!;
      this.#queue.push(envelope);
      this.#drop(oldest, `it was the oldest of ${capacity} messages when another came`);
    }
  }

  /** The envelope has left the queue. */
  removed(envelope: Envelope): void {
    if (this.#hasCapacity() && isExempt(envelope)) this.#exempt--;
    this.admitWaiting();
  }

  admitWaiting(): void {
    while (this.waiting > 0 && this.#hasRoom(this.#waiting.first!)) this.#push(this.#waiting.shift());
  }

  /** The envelope has become a dead letter, and must not keep another message out. */
  withdraw(envelope: Envelope): void {
    if (this.#waiting.delete(envelope)) this.admitWaiting();
    else if (this.#hasCapacity() && this.#queue.extract((each) => each === envelope)) this.removed(envelope);
  }

  takeWaiting(): Envelope[] {
    return Array.from({ length: this.waiting }, () => this.#waiting.shift());
  }

  #size(): number {
    return this.#queue.length - this.#exempt;
  }

  #hasCapacity(): boolean {
    return this.#settings.capacity !== Infinity;
  }

  #hasRoom(envelope: Envelope): boolean {
    const { pushLimit, pushLimitBytes } = this.#settings;
    if (isExempt(envelope)) return true;
    return this.#size() < pushLimit && !(isPush(envelope) && this.#queue.bytes >= pushLimitBytes);
  }

  #push(envelope: Envelope): void {
    const { capacity } = this.#settings;
    this.#queue.push(envelope);
    if (isExempt(envelope)) {
      if (this.#hasCapacity()) this.#exempt++;
      return;
    }
    if (this.#size() === highWaterMark(capacity)) this.#reporter.highWater(envelope.to, this.#size(), capacity);
    if (envelope.headers?.push) envelope.resolve(undefined);
  }

  #timeOut(envelope: Envelope): void {
    this.#drop(envelope, `its mailbox stayed full for ${this.#settings.pushTimeoutMs} ms`);
  }

  #drop(envelope: Envelope, why: string): void {
    envelope.release();
    this.#owner.dropped(envelope);
    dropAsFull(this.#reporter, envelope, why);
  }
}

function isPush({ headers, awaited }: Envelope): boolean {
  return headers?.push === true && awaited;
}
