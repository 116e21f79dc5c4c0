import type { Codec } from '@corecast/wire';
import { IdTable } from '../base/id-table.js';
import type { RunQueue } from '../dispatch/run-queue.js';
import { type Envelope, NO_ASK, type ReplyTo } from '../protocol/envelope.js';
import type { Recipients } from '../protocol/peer.js';
import type { Reporter } from '../protocol/reporter.js';
import type { ReplyKind } from './pending-asks.js';
import { replyRefusal } from './refusals.js';

/** Carries replies back to the one thread or member that the requests came from. */
export interface ReplyChannel {
  readonly codec?: Codec;
  /** Returns about how many bytes the value takes. Throws `Unsendable`, except for an error, which is always sent. */
  reply(askId: number, kind: ReplyKind, value: unknown): number;
}

/**
 * The asks from one thread or member that this thread has yet to answer. It is their `replyTo`, and it finds them by id
 * when the asker sends credit, inquires or gives up. `PendingAsks` is the other end.
 */
export class InboundRequests implements ReplyTo {
  readonly #requests = new IdTable<Envelope>();
  readonly #channel: ReplyChannel;
  readonly #recipients: Recipients;
  readonly #queue: RunQueue;
  readonly #reporter: Reporter;

  constructor(channel: ReplyChannel, recipients: Recipients, queue: RunQueue, reporter: Reporter) {
    this.#channel = channel;
    this.#recipients = recipients;
    this.#queue = queue;
    this.#reporter = reporter;
  }

  get size(): number {
    return this.#requests.size;
  }

  get codec(): Codec | undefined {
    return this.#channel.codec;
  }

  has(askId: number): boolean {
    return this.#requests.has(askId);
  }

  holds(request: Envelope): boolean {
    return this.#requests.get(request.askId) === request;
  }

  *[Symbol.iterator](): Generator<Envelope> {
    for (const [, request] of this.#requests) yield request;
  }

  /** Call it for each message that arrives, before delivering that. It does nothing for a tell. */
  open(envelope: Envelope): void {
    if (envelope.askId === NO_ASK) return;
    envelope.replyTo = this;
    this.#requests.set(envelope.askId, envelope);
  }

  // To the asker.

  resolve(request: Envelope, value: unknown): void {
    this.#requests.delete(request.askId);
    try {
      this.#channel.reply(request.askId, 'result', value);
    } catch (error) {
      this.reject(request, replyRefusal(request, error));
    }
  }

  reject({ askId }: Envelope, error: unknown): void {
    this.#requests.delete(askId);
    this.#channel.reply(askId, 'error', error);
  }

  emit(request: Envelope, item: unknown): number {
    try {
      return this.#channel.reply(request.askId, 'item', item);
    } catch (error) {
      throw replyRefusal(request, error);
    }
  }

  // From the asker.

  credit(askId: number, items: number): void {
    this.#requests.get(askId)?.responder?.credit?.(items);
  }

  /** When the request last made progress, or -Infinity. If it has been forwarded, `report` gets a more exact time later. */
  lastProgress(askId: number, report: (at: number) => void): number {
    const request = this.#requests.get(askId);
    if (request === undefined) return -Infinity;
    return request.responder?.lastProgress?.(report) ?? this.#recipients.lastProgress(request);
  }

  cancel(askId: number): void {
    const request = this.#requests.get(askId);
    if (request === undefined) return;
    this.#requests.delete(askId);
    request.abandon();
    if (request.status === 'taken') {
      request.status = 'cancelled';
      // The signal's listeners are the program's code, which gets a stack of its own.
      this.#queue.defer(() => request.abort());
      return;
    }
    if (request.status === 'cancelled') return;
    if (request.headers?.mapped) request.status = 'dead';
    else this.#reporter.deadLetter(request, 'asker-gave-up');
    // It may stay in a queue for as long as its actor hangs.
    request.args = [];
    request.release();
    this.#recipients.withdraw(request);
  }

  cancelAll(): void {
    for (const { askId } of this) this.cancel(askId);
  }

  /** The asker's thread has ended in good order. Its asks are still handled, but a stream would wait for ever. */
  cancelStreams(): void {
    for (const { askId, headers } of this) if (headers?.window) this.cancel(askId);
  }
}
