import type { Envelope, Terms } from '../actor/envelope.js';
import { isSystemMethod } from '../actor/method.js';
import { AskTimeoutError } from '../errors.js';
import { fullError, Gate, type Owner } from './gate.js';
import { type Discipline, Line } from './line.js';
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
  #gate: Gate | undefined;
  #stash: Stash | undefined;

  constructor(owner: Owner) {
    const { prioritized, capacity } = owner.mailboxSettings;
    this.#owner = owner;
    this.#queue = prioritized ? new PriorityLine() : new Line();
    if (capacity !== Infinity) this.#gate = new Gate(owner, this.#queue);
  }

  /** Without the stash. */
  get length(): number {
    return this.#queue.length;
  }

  get stashed(): number {
    return this.#stash?.length ?? 0;
  }

  /** With the stash, and the pushes that wait for room. */
  get held(): number {
    return this.length + this.stashed + (this.#gate?.waitingPushes ?? 0);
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
    if (envelope.terms?.push) this.#gate ??= new Gate(this.#owner, this.#queue);
    if (this.#gate === undefined) this.#queue.push(envelope);
    else this.#gate.admit(envelope);
  }

  /** Takes a message from another mailbox's stash. As after a restart, it goes first and needs no room. */
  restore(envelope: Envelope): void {
    this.#stash ??= new Stash();
    this.#stash.add(envelope, Infinity);
  }

  shift(): Envelope | undefined {
    let envelope = this.#stash?.shift();
    if (envelope === undefined) {
      envelope = this.#queue.shift();
      if (envelope !== undefined) this.#gate?.left(envelope);
    }
    return envelope;
  }

  withdraw(envelope: Envelope): void {
    this.#owner.affairs.feeder?.uncount(envelope);
    this.#stash?.withdraw(envelope);
    this.#gate?.withdraw(envelope);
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
    return this.#stash === undefined || !this.#stashes(envelope);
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

  #stashes(envelope: Envelope): boolean {
    const { method, terms } = envelope;
    if (!this.#stash?.held.has(method.name) || isSystemMethod(method) || terms?.errand?.run !== undefined) return false;
    const { venue, mailboxSettings } = this.#owner;
    if (!this.#stash.add(envelope, mailboxSettings.stashCapacity)) {
      const error =
        envelope.awaited && fullError(envelope, `its stash holds ${mailboxSettings.stashCapacity} messages`);
      venue.reports.deadLetter(envelope, 'stash-full', error);
    }
    return true;
  }

  /** Takes out every message, the oldest first. */
  *empty(): Generator<Envelope> {
    const pushes = this.#gate?.takePushes() ?? [];
    this.hold();
    for (let envelope = this.shift(); envelope !== undefined; envelope = this.shift()) yield envelope;
    yield* pushes;
  }
}
