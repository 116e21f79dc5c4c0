import { AskTimeoutError, OverloadedError } from '@corecast/core';
import {
  type Cancel,
  type DeadLetterReason,
  type Envelope,
  fullError,
  isExempt,
  MemoryAccount,
  type Stage,
} from '@corecast/core/remote';
import { pushTimeoutMs } from './push-timeout.js';

export type BufferedMessage = readonly [envelope: Envelope, sentHere: boolean];

interface Entry {
  readonly envelope: Envelope;
  readonly sentHere: boolean;
  readonly awaited: boolean;
  readonly cancelTimer: Cancel | undefined;
  previous: Entry | undefined;
  next: Entry | undefined;
}

/**
 * Messages that wait in the gateway, in order, until their destination is known. They count towards the memory limit of
 * the main thread's mailboxes. A message is dropped as soon as its asker gives up, or its ttl or push timeout ends.
 */
export class MessageBuffer {
  /** Called when a message has been dropped. */
  onDrop: (() => void) | undefined;
  readonly #stage: Stage;
  readonly #waitsFor: string;
  readonly #mailboxId: string | undefined;
  readonly #account: MemoryAccount;
  readonly #entries = new Map<Envelope, Entry>();
  /** The entries are also linked, since a `Map` finds its first key only by passing over all deleted ones. */
  #first: Entry | undefined;
  #last: Entry | undefined;

  /**
   * @param waitsFor what the messages wait for, in words for an error message
   * @param mailboxId the recipient's mailbox, unless the recipient is an entity
   */
  constructor(stage: Stage, waitsFor: string, mailboxId?: string) {
    this.#stage = stage;
    this.#waitsFor = waitsFor;
    this.#mailboxId = mailboxId;
    this.#account = new MemoryAccount(stage);
  }

  get size(): number {
    return this.#entries.size;
  }

  get first(): Envelope | undefined {
    return this.#first?.envelope;
  }

  add(envelope: Envelope, sentHere = true): void {
    const { to, awaited, status } = envelope;
    if (status === 'dead') return;
    const refusal = isExempt(envelope) ? undefined : this.#refusal(envelope);
    if (refusal !== undefined) {
      const error = awaited && new OverloadedError(`Cannot send to ${to.path}: ${refusal}`);
      this.#stage.reports.deadLetter(envelope, 'mailbox-full', error);
      return;
    }
    this.#account.charge(envelope);
    // Set only once, since a message is buffered anew at each renewal of the lease.
    if (awaited) envelope.since ??= this.#stage.clock.now();
    const entry = {
      envelope,
      sentHere,
      awaited,
      cancelTimer: this.#startTimer(envelope),
      previous: this.#last,
      next: undefined,
    };
    this.#entries.set(envelope, entry);
    if (this.#last === undefined) this.#first = entry;
    else this.#last.next = entry;
    this.#last = entry;
    if (awaited) envelope.passOn(() => this.#drop(envelope, 'asker-gave-up'));
  }

  /** Removes and returns the messages that match, the oldest first. */
  take(matches: (envelope: Envelope) => boolean = () => true): BufferedMessage[] {
    const taken: BufferedMessage[] = [];
    for (const { envelope, sentHere, awaited } of [...this.#entries.values()]) {
      // The asker has given up, but the cancellation has yet to arrive. The message would otherwise go on as a tell.
      if (awaited && !envelope.awaited) this.#drop(envelope, 'asker-gave-up');
      else if (matches(envelope) && this.#remove(envelope)) taken.push([envelope, sentHere]);
    }
    return taken;
  }

  #refusal({ to, bytes }: Envelope): string | undefined {
    const limit = this.#stage.settings.wire.overflowLimitBytes;
    if (this.#account.bytes > limit) return `over ${limit} bytes of messages wait for ${this.#waitsFor}`;
    return this.#account.refusal(to, bytes);
  }

  #startTimer(envelope: Envelope): Cancel | undefined {
    const { terms, to, method, awaited, since } = envelope;
    if (terms === undefined) return undefined;
    const { clock } = this.#stage;
    const timeoutMs = terms.push && awaited ? pushTimeoutMs(this.#stage, to, this.#mailboxId) : Infinity;
    const timesOutAt = (since ?? 0) + timeoutMs;
    if (Math.min(timesOutAt, terms.expiresAt) === Infinity) return undefined;
    return clock.after(Math.min(timesOutAt, terms.expiresAt) - clock.now(), () => {
      if (timesOutAt <= terms.expiresAt) {
        this.#drop(envelope, 'mailbox-full', fullError(envelope, `it waited ${timeoutMs} ms for ${this.#waitsFor}`));
      } else {
        const what = `${to.path} did not get to ${method.name}() within its ttl`;
        this.#drop(envelope, 'expired', awaited && new AskTimeoutError(what));
      }
    });
  }

  #drop(envelope: Envelope, reason: DeadLetterReason, error?: unknown): void {
    if (!this.#remove(envelope)) return;
    this.#stage.reports.deadLetter(envelope, reason, error);
    this.onDrop?.();
  }

  #remove(envelope: Envelope): boolean {
    const entry = this.#entries.get(envelope);
    if (entry === undefined) return false;
    this.#entries.delete(envelope);
    const { previous, next } = entry;
    if (previous === undefined) this.#first = next;
    else previous.next = next;
    if (next === undefined) this.#last = previous;
    else next.previous = previous;
    entry.cancelTimer?.();
    envelope.release();
    envelope.status = 'queued';
    return true;
  }
}
