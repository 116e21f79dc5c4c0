/**
 * Works through a batch of a map's inputs on one routee. Each input becomes a message of its own, which is delivered when the
 * last has been answered, so the routee sees no difference. Only the crossing between threads is shared.
 */

import { holdsMark, type SharedQueue } from '@corecast/wire';
import type { ActorCell } from '../../actor/actor-cell.js';
import { cancelSelfMessage } from '../../actor/self-message.js';
import { replyRefusal } from '../../messaging/refusals.js';
import { BATCH_BYTES, type BatchReply } from '../../protocol/batch.js';
import type { Cause } from '../../protocol/control.js';
import { Envelope, type ReplyTo, type Responder } from '../../protocol/envelope.js';
import { type BatchTime, SHORTEST_BATCH_MS } from './batch-time.js';

/** A batch that is over its time by this much, or by half, gives its other inputs back. */
const SLACK_MS = 0.75;
/** So does one whose replies take this much memory. */
const MAX_REPLY_BYTES = 256 * 1024;
const MAX_BATCH_SIZE = 256;

export class BatchRunner implements ReplyTo, Responder {
  readonly #routee: ActorCell;
  readonly #request: Envelope;
  readonly #inputs: readonly unknown[];
  readonly #furtherArgs: unknown[];
  readonly #values: unknown[] = [];
  readonly #queue: SharedQueue;
  readonly #time: BatchTime;
  readonly #startedAt: number;
  readonly #targetMs: number;
  #replyBytes = 0;
  #current: Envelope;

  /** Takes the request over in its turn, which goes to its first input unless other messages wait. */
  constructor(routee: ActorCell, request: Envelope, queue: SharedQueue, time: BatchTime) {
    this.#routee = routee;
    this.#queue = queue;
    this.#time = time;
    this.#request = request;
    this.#inputs = request.args[0] as unknown[];
    this.#furtherArgs = request.args.slice(1);
    this.#startedAt = routee.runtime.clock.now();
    this.#targetMs = time.begin(this.#startedAt);
    request.handOver(this);
    this.#current = this.#nextMessage();
    // The first input stands for the batch in the stats' samples.
    if (request.headers!.trace !== undefined) this.#current.headers = request.headers!.copyWith({ batch: false });
    const { isIdle } = routee;
    routee.deliver(this.#current);
    if (isIdle) routee.step();
  }

  // For the inputs' messages.

  /** The routee stops before the next input. False if that cannot be sent again, since a lone input may have been moved. */
  giveBack(): boolean {
    if (this.#inputs.length === 1) return false;
    cancelSelfMessage(this.#current);
    this.#request.resolve([this.#values, 1] satisfies BatchReply);
    return true;
  }

  get isCancelled(): boolean {
    return this.#request.isCancelled;
  }

  resolve(message: Envelope, value: unknown): void {
    const codec = this.#request.replyTo?.codec ?? this.#routee.runtime.codec;
    const isSentAsItIs = this.#inputs.length === 1 || holdsMark(value);
    try {
      // The next input's handler may change what this one has returned.
      this.#values.push(isSentAsItIs ? value : codec.copy([value])[0]);
      if (!isSentAsItIs) this.#replyBytes += codec.lastBytes;
    } catch (error) {
      this.reject(message, replyRefusal(message, error));
      return;
    }
    const hasMore = !isSentAsItIs && this.#values.length < this.#inputs.length && this.#replyBytes < MAX_REPLY_BYTES;
    if (hasMore && this.#routee.isIdle && this.#hasTime()) {
      this.#current = this.#nextMessage();
      this.#routee.deliver(this.#current);
    } else {
      this.#finish(undefined);
    }
  }

  reject(_: Envelope, error: unknown): void {
    const { codec } = this.#routee.runtime;
    if (this.#inputs.length === 1) this.#request.reject(error);
    else this.#finish({ error: codec.copy([codec.thrown(error)])[0] });
  }

  // For the batch's asker.

  cancel(): void {
    const isBeingHandled = this.#current.status === 'taken';
    cancelSelfMessage(this.#current);
    if (isBeingHandled) this.#current.abort();
  }

  lastProgress(): number {
    return this.#routee.lastProgress(this.#current);
  }

  #hasTime(): boolean {
    const ms = this.#routee.runtime.clock.now() - this.#startedAt;
    if (ms >= this.#targetMs + Math.max(SLACK_MS, this.#targetMs / 2)) return false;
    return ms < SHORTEST_BATCH_MS || !this.#queue.hasMoreUrgent(this.#request.headers!.priority);
  }

  #nextMessage(): Envelope {
    const { to, method, askId, headers } = this.#request;
    const args = [this.#inputs[this.#values.length]];
    if (this.#furtherArgs.length > 0) {
      const isLast = this.#values.length === this.#inputs.length - 1;
      args.push(...(isLast ? this.#furtherArgs : this.#routee.runtime.codec.copy(this.#furtherArgs)));
    }
    const message = new Envelope(to, method, args);
    if (headers!.contextValues !== undefined) message.ensureHeaders().contextValues = headers!.contextValues;
    message.askId = askId;
    message.replyTo = this;
    return message;
  }

  #finish(failure: Cause | undefined): void {
    const handled = this.#values.length + (failure === undefined ? 0 : 1);
    const now = this.#routee.runtime.clock.now();
    this.#time.end(now);
    const byTime = (handled * this.#targetMs) / (now - this.#startedAt);
    const byBytes = (this.#inputs.length * BATCH_BYTES) / this.#request.argsBytes;
    const byReplies = (handled * MAX_REPLY_BYTES) / 2 / this.#replyBytes;
    const nextSize = Math.max(1, Math.floor(Math.min(2 * handled, byTime, byBytes, byReplies, MAX_BATCH_SIZE)));
    const reply: BatchReply = failure === undefined ? [this.#values, nextSize] : [this.#values, nextSize, failure];
    this.#request.resolve(reply);
  }
}
