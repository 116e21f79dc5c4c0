import type { MailboxSettings } from '../config/index.js';
import type { Envelope } from '../protocol/envelope.js';
import { BoundedQueue, type MailboxOwner } from './bounded-queue.js';
import { type EnvelopeList, oldestIn, withoutOldest } from './envelope-list.js';
import { FairPriorityQueue } from './fair-priority-queue.js';
import { FifoQueue, type MessageQueue } from './fifo-queue.js';
import type { MailboxMemory } from './mailbox-memory.js';
import { MemoryAccount } from './memory-account.js';
import { fullError } from './overflow.js';
import { PriorityQueue } from './priority-queue.js';
import { Stash } from './stash.js';

const NO_METHODS: ReadonlySet<string> = new Set();

/**
 * Admits a message to which no rule of a mailbox applies, and charges it to the thread. It then waits in a bare list, the
 * actor's *inbox*, and most actors never need a mailbox.
 */
export function admitToInbox(envelope: Envelope, settings: MailboxSettings, memory: MailboxMemory): boolean {
  const { headers, bytes } = envelope;
  if (settings.capacity !== Infinity || settings.prioritized || headers?.push === true) return false;
  if (settings.fairPriorities && headers !== undefined && headers.priority !== 0) return false;
  // While all that waits on the thread is small, so is each actor's backlog.
  if (envelope.self !== undefined || !envelope.isComplete || memory.bytes + bytes > memory.smallBytes) return false;
  envelope.account = memory;
  memory.add(bytes);
  return true;
}

/** An actor's waiting messages. Those that were stashed and are free again come first, and then the queue. */
export class Mailbox extends MemoryAccount {
  readonly #owner: MailboxOwner;
  readonly #queue: MessageQueue;
  /** Undefined for an unbounded mailbox that has had no push. */
  #bounds: BoundedQueue | undefined;
  #stash: Stash | undefined;
  /** The size of the dead letters that have been left in the queue since the last sweep. */
  #deadBytes = 0;

  /** @param inbox the messages that it takes over */
  constructor(owner: MailboxOwner, memory: MailboxMemory, inbox?: EnvelopeList) {
    super(memory);
    const { prioritized, fairPriorities, capacity } = owner.spec.props.mailbox;
    this.#owner = owner;
    if (prioritized) this.#queue = new PriorityQueue();
    else this.#queue = fairPriorities ? new FairPriorityQueue() : new FifoQueue();
    if (capacity !== Infinity) this.#addBounds();
    for (let rest = inbox; rest !== undefined; ) {
      const envelope = oldestIn(rest);
      rest = withoutOldest(rest);
      if (envelope.status !== 'dead') this.charge(envelope);
      this.#queue.push(envelope);
    }
  }

  /** The messages in the queue, without the stash. */
  get length(): number {
    return this.#queue.length;
  }

  /** The first message in the queue, without the stash. */
  get first(): Envelope | undefined {
    return this.#queue.first;
  }

  get stashed(): number {
    return this.#stash?.length ?? 0;
  }

  /** All messages: those in the queue, those in the stash, and those that wait for room. */
  get size(): number {
    return this.length + this.stashed + (this.#bounds?.waiting ?? 0);
  }

  get hasNext(): boolean {
    return this.#queue.first?.isComplete || this.#stash?.hasNext === true;
  }

  /** Whether a new mailbox would do as well as this one. */
  get isBlank(): boolean {
    return this.#queue.length === 0 && this.#stash === undefined && !this.#bounds?.waiting;
  }

  /** Tests the messages in the queue, without the stash. */
  every(matches: (envelope: Envelope) => boolean): boolean {
    return this.#queue.every(matches);
  }

  push(envelope: Envelope): void {
    if (!this.admit(envelope)) {
      this.#owner.dropped(envelope);
      return;
    }
    if (this.#bounds === undefined && !envelope.headers?.push) this.#queue.push(envelope);
    else (this.#bounds ?? this.#addBounds()).offer(envelope);
  }

  shift(): Envelope | undefined {
    let envelope = this.#stash?.shift();
    if (envelope === undefined) {
      envelope = this.#queue.shift();
      if (envelope !== undefined) this.#bounds?.removed(envelope);
    }
    envelope?.release();
    return envelope;
  }

  /** The envelope has become a dead letter while it waited. */
  withdraw(envelope: Envelope): void {
    this.#stash?.withdraw(envelope);
    this.#bounds?.withdraw(envelope);
    // Finding it would need a search, so dead letters are removed together once they are half of the queue.
    this.#deadBytes += envelope.bytes;
    if (this.#owner.spec.props.mailbox.capacity !== Infinity || 2 * this.#deadBytes < this.#queue.bytes) return;
    this.#deadBytes = 0;
    this.#queue.sweep();
    this.#bounds?.admitWaiting();
  }

  /** Removes every message, the oldest first. */
  *drain(): Generator<Envelope> {
    const waiting = this.#bounds?.takeWaiting() ?? [];
    for (const envelope of waiting) envelope.release();
    this.setStashedMethods();
    for (let envelope = this.shift(); envelope !== undefined; envelope = this.shift()) yield envelope;
    yield* waiting;
  }

  // The stash.

  /** Sets the methods whose messages are stashed from now on. */
  setStashedMethods(methods = NO_METHODS): void {
    if (methods.size > 0) this.#stash ??= new Stash();
    if (this.#stash !== undefined) this.#stash.methods = methods;
  }

  /** For a message whose turn has come. True means that it is now in the stash, or a dead letter if that is full. */
  stashIfDue(envelope: Envelope): boolean {
    const { method, self } = envelope;
    if (!this.#stash?.methods.has(method.name) || method.isSystem || self?.run !== undefined) return false;
    const { clock, reporter } = this.memory;
    const { stashCapacity } = this.#owner.spec.props.mailbox;
    if (this.#stash.add(envelope, stashCapacity)) {
      envelope.since = clock.now();
      this.charge(envelope);
    } else {
      const error = envelope.awaited && fullError(envelope, `its stash holds ${stashCapacity} messages`);
      reporter.deadLetter(envelope, 'stash-full', error);
    }
    return true;
  }

  /** Whether the envelope is in the stash, and is to stay there. */
  isStashed(envelope: Envelope): boolean {
    return this.#stash?.has(envelope) === true && this.#stash.methods.has(envelope.method.name);
  }

  /** Takes a message from another mailbox's stash. As after a restart, it goes first and needs no room. */
  restoreStashed(envelope: Envelope): void {
    this.#stash ??= new Stash();
    this.#stash.add(envelope, Infinity);
    this.charge(envelope);
  }

  #addBounds(): BoundedQueue {
    this.#bounds = new BoundedQueue(this.#queue, this.#owner, this.memory.clock, this.memory.reporter);
    return this.#bounds;
  }
}
