import { OverloadedError } from '@corecast/core';
import {
  type Cancel,
  type DeadLetterReason,
  type Envelope,
  expiredError,
  fullError,
  isExempt,
  MemoryAccount,
  NetworkPayload,
  type ThreadRuntime,
} from '@corecast/core/internal';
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
  readonly #runtime: ThreadRuntime;
  readonly #waitsFor: string;
  readonly #account: MemoryAccount;
  readonly #entries = new Map<Envelope, Entry>();
  /** The entries are also linked, since a `Map` finds its first key only by passing over all deleted ones. */
  #first: Entry | undefined;
  #last: Entry | undefined;

  /** @param waitsFor what the messages wait for, in words for an error message */
  constructor(runtime: ThreadRuntime, waitsFor: string) {
    this.#runtime = runtime;
    this.#waitsFor = waitsFor;
    this.#account = new MemoryAccount(runtime.memory);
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
    const payload = NetworkPayload.in(envelope.args);
    if (payload !== undefined) {
      envelope.args = [payload.withOwnMemory()];
      envelope.argsBytes = payload.byteLength;
    }
    const refusal = isExempt(envelope) ? undefined : this.#refusal(envelope);
    if (refusal !== undefined) {
      const error = awaited && new OverloadedError(`Cannot send to ${to.path}: ${refusal}`);
      this.#runtime.reporter.deadLetter(envelope, 'mailbox-full', error);
      return;
    }
    this.#account.charge(envelope);
    // Set only once, since a message is buffered anew at each renewal of the lease.
    if (awaited) envelope.since ??= this.#runtime.clock.now();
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
    if (awaited) envelope.handOver({ cancel: () => this.#drop(envelope, 'asker-gave-up') });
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
    const limit = this.#runtime.settings.wire.overflowLimitBytes;
    if (this.#account.bytes > limit) return `over ${limit} bytes of messages wait for ${this.#waitsFor}`;
    return this.#account.refusal(to, bytes);
  }

  #startTimer(envelope: Envelope): Cancel | undefined {
    const { headers, to, awaited, since } = envelope;
    if (headers === undefined) return undefined;
    const { clock } = this.#runtime;
    const timeoutMs = headers.push && awaited ? pushTimeoutMs(this.#runtime, to) : Infinity;
    const timesOutAt = (since ?? 0) + timeoutMs;
    if (Math.min(timesOutAt, headers.expiresAt) === Infinity) return undefined;
    return clock.after(Math.min(timesOutAt, headers.expiresAt) - clock.now(), () => {
      if (timesOutAt <= headers.expiresAt) {
        this.#drop(envelope, 'mailbox-full', fullError(envelope, `it waited ${timeoutMs} ms for ${this.#waitsFor}`));
      } else {
        this.#drop(envelope, 'expired', awaited && expiredError(envelope));
      }
    });
  }

  #drop(envelope: Envelope, reason: DeadLetterReason, error?: unknown): void {
    if (!this.#remove(envelope)) return;
    this.#runtime.reporter.deadLetter(envelope, reason, error);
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
    envelope.responder = undefined;
    return true;
  }
}
