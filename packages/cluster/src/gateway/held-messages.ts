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

/** A message, and whether it was sent on this member. */
export type Waiting = readonly [envelope: Envelope, own: boolean];

interface Held {
  readonly envelope: Envelope;
  readonly own: boolean;
  readonly awaited: boolean;
  readonly cancelTimer: Cancel | undefined;
  previous: Held | undefined;
  next: Held | undefined;
}

/**
 * Messages that wait in the gateway, in order, until it is known where they go. They share the main thread's memory with
 * its mailboxes. One leaves as soon as nobody wants it: its asker has given up, or its ttl or its push timeout is over.
 */
export class HeldMessages {
  /** Hears that a message has left before its turn. */
  onDrop: (() => void) | undefined;
  readonly #stage: Stage;
  readonly #waitsFor: string;
  readonly #mailboxId: string | undefined;
  readonly #account: MemoryAccount;
  readonly #held = new Map<Envelope, Held>();
  /** They are linked, since a `Map` finds its first key only by passing over all that have been deleted. */
  #first: Held | undefined;
  #last: Held | undefined;

  /**
   * @param waitsFor completes "It waits for …"
   * @param mailboxId the recipient's, if that is no entity
   */
  constructor(stage: Stage, waitsFor: string, mailboxId?: string) {
    this.#stage = stage;
    this.#waitsFor = waitsFor;
    this.#mailboxId = mailboxId;
    this.#account = new MemoryAccount(stage);
  }

  get size(): number {
    return this.#held.size;
  }

  get first(): Envelope | undefined {
    return this.#first?.envelope;
  }

  add(envelope: Envelope, own = true): void {
    const { to, awaited, status } = envelope;
    if (status === 'dead') return;
    const refusal = isExempt(envelope) ? undefined : this.#refusal(envelope);
    if (refusal !== undefined) {
      const error = awaited && new OverloadedError(`Cannot send to ${to.path}: ${refusal}`);
      this.#stage.reports.deadLetter(envelope, 'mailbox-full', error);
      return;
    }
    this.#account.charge(envelope);
    // Only the first time, since a message is held anew at each renewal of the lease.
    if (awaited) envelope.since ??= this.#stage.clock.now();
    const held = { envelope, own, awaited, cancelTimer: this.#time(envelope), previous: this.#last, next: undefined };
    this.#held.set(envelope, held);
    if (this.#last === undefined) this.#first = held;
    else this.#last.next = held;
    this.#last = held;
    if (awaited) envelope.passOn(() => this.#drop(envelope, 'asker-gave-up'));
  }

  /** Takes out all that match, the oldest first. */
  take(matches: (envelope: Envelope) => boolean = () => true): Waiting[] {
    const taken: Waiting[] = [];
    for (const { envelope, own, awaited } of [...this.#held.values()]) {
      // Its asker has given up, and the news is on its way here. It would go on as a tell.
      if (awaited && !envelope.awaited) this.#drop(envelope, 'asker-gave-up');
      else if (matches(envelope) && this.#remove(envelope)) taken.push([envelope, own]);
    }
    return taken;
  }

  #refusal({ to, bytes }: Envelope): string | undefined {
    const limit = this.#stage.settings.wire.overflowLimitBytes;
    if (this.#account.bytes > limit) return `over ${limit} bytes of messages wait for ${this.#waitsFor}`;
    return this.#account.refusal(to, bytes);
  }

  #time(envelope: Envelope): Cancel | undefined {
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
    const held = this.#held.get(envelope);
    if (held === undefined) return false;
    this.#held.delete(envelope);
    const { previous, next } = held;
    if (previous === undefined) this.#first = next;
    else previous.next = next;
    if (next === undefined) this.#last = previous;
    else next.previous = previous;
    held.cancelTimer?.();
    envelope.release();
    envelope.status = 'queued';
    return true;
  }
}
