import type { Envelope, Terms } from '../actor/envelope.js';
import { isSystemMethod } from '../actor/method.js';
import { AskTimeoutError } from '../errors.js';
import { Gate, type Owner } from './gate.js';
import { type Discipline, Line } from './line.js';
import { MemoryAccount } from './mailbox-memory.js';
import { fullError } from './overflow.js';
import { PriorityLine } from './priority-line.js';
import { Stash } from './stash.js';

const NONE: ReadonlySet<string> = new Set();

/**
 * An actor's waiting messages: those that have been stashed, and then the rest. An actor has one only from when it needs
 * more than first in, first out.
 */
export class Mailbox {
  readonly #owner: Owner;
  readonly #queue: Discipline;
  readonly #account: MemoryAccount;
  #gate: Gate | undefined;
  #stash: Stash | undefined;
  /** Of the dead letters that have been left in the queue since the last sweep. */
  #deadBytes = 0;

  constructor(owner: Owner) {
    const { prioritized, capacity } = owner.mailboxSettings;
    this.#owner = owner;
    this.#account = new MemoryAccount(owner.venue);
    this.#queue = prioritized ? new PriorityLine() : new Line();
    if (capacity !== Infinity) this.#gate = new Gate(owner, this.#queue);
  }

  /** Without the stash. */
  get length(): number {
    return this.#queue.length;
  }

  /** Without the stash. */
  get first(): Envelope | undefined {
    return this.#queue.first;
  }

  get stashed(): number {
    return this.#stash?.length ?? 0;
  }

  /** With the stash, and the messages that wait for room. */
  get held(): number {
    return this.length + this.stashed + (this.#gate?.waiting ?? 0);
  }

  /** Whether there is a message, and its arguments are not waiting for a class to load. */
  get hasNext(): boolean {
    const envelope = this.#queue.first;
    return (envelope !== undefined && Array.isArray(envelope.args)) || this.#stash?.hasNext === true;
  }

  /** Without the stash. */
  every(matches: (envelope: Envelope) => boolean): boolean {
    return this.#queue.every(matches);
  }

  push(envelope: Envelope): void {
    if (envelope.status === 'dead') return;
    if (this.#account.admit(envelope)) this.#enter(envelope);
    else this.#owner.affairs.feeder?.uncount(envelope);
  }

  /** Takes a message that was waiting before there was a mailbox. */
  adopt(envelope: Envelope): void {
    if (envelope.status === 'dead') return;
    this.#account.charge(envelope);
    this.#enter(envelope);
  }

  #enter(envelope: Envelope): void {
    if (envelope.terms?.push) this.#gate ??= new Gate(this.#owner, this.#queue);
    if (this.#gate === undefined) this.#queue.push(envelope);
    else this.#gate.admit(envelope);
  }

  /** Takes a message from another mailbox's stash. As after a restart, it goes first and needs no room. */
  restore(envelope: Envelope): void {
    this.#stash ??= new Stash();
    this.#stash.add(envelope, Infinity);
    this.#account.charge(envelope);
  }

  shift(): Envelope | undefined {
    let envelope = this.#stash?.shift();
    if (envelope === undefined) {
      envelope = this.#queue.shift();
      if (envelope !== undefined) this.#gate?.left(envelope);
    }
    envelope?.release();
    return envelope;
  }

  withdraw(envelope: Envelope): void {
    this.#owner.affairs.feeder?.uncount(envelope);
    this.#stash?.withdraw(envelope);
    this.#gate?.withdraw(envelope);
    // Finding it would mean a search, so the dead go together once they are half of the queue.
    this.#deadBytes += envelope.bytes;
    if (this.#owner.mailboxSettings.capacity !== Infinity || 2 * this.#deadBytes < this.#queue.bytes) return;
    this.#deadBytes = 0;
    this.#queue.sweep();
    this.#gate?.admitWaiting();
  }

  /** Sets the methods whose messages are stashed from now on. */
  hold(methods: ReadonlySet<string> = NONE): void {
    if (methods.size > 0) this.#stash ??= new Stash();
    if (this.#stash !== undefined) this.#stash.held = methods;
  }

  /** Whether a message whose turn has come is to be handled. If not, it has been stashed or is a dead letter. */
  passes(envelope: Envelope, instance: object): boolean {
    const { terms } = envelope;
    if (terms !== undefined && this.#lapses(envelope, terms, instance)) return false;
    return this.#stash === undefined || !this.#putAside(envelope);
  }

  #lapses(envelope: Envelope, { errand, expiresAt }: Terms, instance: object): boolean {
    const { reports, clock } = this.#owner.venue;
    if (errand !== undefined && errand.owner !== instance) {
      reports.deadLetter(envelope, 'restarted');
    } else if (expiresAt !== Infinity && clock.now() > expiresAt) {
      const what = `${envelope.to.path} did not get to ${envelope.method.name}() within its ttl`;
      reports.deadLetter(envelope, 'expired', envelope.awaited && new AskTimeoutError(what));
    }
    return envelope.status === 'dead';
  }

  /** Whether the envelope is in the stash, and is to stay there. */
  stashes(envelope: Envelope): boolean {
    return this.#stash?.has(envelope) === true && this.#stash.held.has(envelope.method.name);
  }

  #putAside(envelope: Envelope): boolean {
    const { method, terms } = envelope;
    if (!this.#stash?.held.has(method.name) || isSystemMethod(method) || terms?.errand?.run !== undefined) return false;
    const { venue, mailboxSettings } = this.#owner;
    if (this.#stash.add(envelope, mailboxSettings.stashCapacity)) {
      envelope.since = venue.clock.now();
      this.#account.charge(envelope);
    } else {
      const error =
        envelope.awaited && fullError(envelope, `its stash holds ${mailboxSettings.stashCapacity} messages`);
      venue.reports.deadLetter(envelope, 'stash-full', error);
    }
    return true;
  }

  /** Takes out every message, the oldest first. */
  *empty(): Generator<Envelope> {
    const waiting = this.#gate?.takeWaiting() ?? [];
    for (const envelope of waiting) envelope.release();
    this.hold();
    for (let envelope = this.shift(); envelope !== undefined; envelope = this.shift()) yield envelope;
    yield* waiting;
  }
}
