/**
 * The route of messages to one other member. An ask is forwarded over it, so it waits in the kernel's `PendingAsks`.
 *
 * The recipient's member times pushes out and reports an ask's progress, but only while it can be reached. So while
 * asks are open the link is never left idle, and the time of its last acknowledgement shows how long it has been down.
 */
import { OverloadedError } from '@corecast/core';
import {
  type Cancel,
  type DeadLetterReason,
  type Envelope,
  fullError,
  IdTable,
  messageRefusal,
  NO_ASK,
  type ReplyKind,
  type Route,
  type ThreadRuntime,
} from '@corecast/core/internal';
import type { Frame } from '../transport/frames.js';
import type { ReliableLink } from '../transport/reliable-link.js';
import { writeHeaders, writeMethod } from './headers.js';
import type { PayloadSerializer } from './payload-serializer.js';
import { pushTimeoutMs } from './push-timeout.js';
import type { RefSerializer } from './ref-serializer.js';

/** A quarter of the shortest push timeout. */
const CHECK_MS = 250;

export interface OutboundOptions {
  readonly runtime: ThreadRuntime;
  readonly refs: RefSerializer;
  readonly payloads: PayloadSerializer;
}

export class OutboundRoute implements Route {
  sent = 0;
  readonly #options: OutboundOptions;
  readonly #runtime: ThreadRuntime;
  readonly #memberName: string;
  readonly #link: ReliableLink;
  /** By id, the asks that found the link congested, and so may still be in its queue. */
  readonly #queued = new IdTable<{ readonly envelope: Envelope; readonly frame: Frame }>();
  /** By id, the asks that are pushes. */
  readonly #pushes = new IdTable<{ readonly request: Envelope; readonly timeoutMs: number }>();
  #cancelCheck: Cancel | undefined;

  constructor(options: OutboundOptions, memberName: string, link: ReliableLink) {
    this.#options = options;
    this.#runtime = options.runtime;
    this.#memberName = memberName;
    this.#link = link;
  }

  /** Says so in words, if more than `wire.overflow-limit` waits for the member. */
  get overload(): string | undefined {
    const limit = this.#runtime.settings.wire.overflowLimitBytes;
    if (this.#link.backlogBytes <= limit) return undefined;
    return `the member ${this.#memberName} has yet to take over ${limit} bytes`;
  }

  /** Sends a message that has reached the gateway. Its address is remote, or that of a child's proxy. */
  forward(request: Envelope): void {
    const overload = request.method.isSystem ? undefined : this.overload;
    if (overload !== undefined) {
      const error = request.awaited && new OverloadedError(`Cannot send to ${request.to.path}: ${overload}`);
      this.#runtime.reporter.deadLetter(request, 'mailbox-full', error);
      return;
    }
    const askId = this.#runtime.asks.forward(request, request.to, this);
    if (askId === NO_ASK) return;
    if (request.headers?.push) {
      request.since ??= this.#runtime.clock.now();
      this.#pushes.set(askId, { request, timeoutMs: pushTimeoutMs(this.#runtime, request.to) });
    }
    this.#cancelCheck ??= this.#checkLater();
  }

  /** Whether the ask is open and went this way. No other member may answer it. */
  owns(askId: number): boolean {
    return this.#runtime.asks.get(askId)?.route === this;
  }

  *askIds(): Generator<number> {
    for (const [askId, { route }] of this.#runtime.asks) if (route === this) yield askId;
  }

  receive(askId: number, kind: ReplyKind, value: unknown): void {
    this.#queued.delete(askId);
    this.#pushes.delete(askId);
    this.#runtime.asks.receive(askId, kind, value);
  }

  close(errorFor: (ask: Pick<Envelope, 'to' | 'method'>) => Error): void {
    this.#cancelCheck?.();
    for (const askId of [...this.askIds()]) this.receive(askId, 'error', errorFor(this.#runtime.asks.get(askId)!));
  }

  // As the kernel's route.

  send(envelope: Envelope): void {
    const { askId } = envelope;
    const frame = this.#frameOf(envelope);
    this.sent++;
    if (askId === NO_ASK || !this.#link.congested) {
      this.#link.write(frame);
    } else {
      // The queue has a copy of the arguments.
      envelope.args = [];
      this.#queued.set(askId, { envelope, frame: this.#link.enqueue(frame) });
    }
  }

  cancel(askId: number): void {
    this.#pushes.delete(askId);
    if (!this.#withdraw(askId, 'asker-gave-up')) this.#link.write({ kind: 'cancel', askId });
  }

  credit(askId: number, items: number): void {
    this.#link.write({ kind: 'credit', askId, items });
  }

  lastProgress(askId: number): number {
    const queued = this.#queued.get(askId);
    if (queued === undefined || !this.#link.isQueued(queued.frame)) this.#link.write({ kind: 'inquiry', askId });
    return this.#link.lastAckAt;
  }

  #frameOf(envelope: Envelope): Frame {
    const { askId, args } = envelope;
    const target = this.#options.refs.tokenAt(envelope.to);
    const method = writeMethod(envelope.method);
    const headers = envelope.headers && writeHeaders(envelope.headers);
    try {
      return { kind: 'message', target, method, askId, payload: this.#options.payloads.write(args), headers };
    } catch (error) {
      throw messageRefusal(envelope, error);
    }
  }

  /** Makes a dead letter of an ask that is still in the link's queue. False means that it has left. */
  #withdraw(askId: number, reason: DeadLetterReason): boolean {
    const queued = this.#queued.get(askId);
    this.#queued.delete(askId);
    if (queued === undefined || !this.#link.withdraw(queued.frame)) return false;
    this.#runtime.reporter.deadLetter(queued.envelope, reason);
    return true;
  }

  #checkLater(): Cancel {
    const { clock, settings } = this.#runtime;
    return clock.after(Math.min(CHECK_MS, settings.askTimeoutMs / 4), this.#check);
  }

  readonly #check = (): void => {
    const { asks, clock } = this.#runtime;
    const link = this.#link;
    for (const [askId, { request, timeoutMs }] of this.#pushes) {
      if (clock.now() < Math.max(request.since!, link.lastAckAt) + timeoutMs) continue;
      const error = fullError(request, `the member ${this.#memberName} has been out of reach for ${timeoutMs} ms`);
      if (this.#withdraw(askId, 'mailbox-full')) this.receive(askId, 'error', error);
      else asks.giveUp(askId, error);
    }
    const [openAsk] = this.askIds();
    this.#cancelCheck = openAsk === undefined ? undefined : this.#checkLater();
    if (openAsk !== undefined && link.backlogBytes === 0) link.write({ kind: 'ping' });
  };
}
