import type { Codec } from '@corecast/wire';
import { closeMarked } from '@corecast/wire';
import type { Address } from './address.js';
import { MessageHeaders } from './headers.js';
import type { Method } from './method.js';

/** Takes the answer to a message back to whoever waits for it. */
export interface ReplyTo {
  /** The one that will check the reply, if the asker is on a thread of this system. */
  readonly codec?: Codec | undefined;
  resolve(envelope: Envelope, value: unknown): void;
  reject(envelope: Envelope, error: unknown): void;
  /** Sends an item of a stream or a progress value, and returns about how many bytes it takes. Throws `SerializationError`. */
  emit?(envelope: Envelope, item: unknown): number;
  /** No answer will be sent, since nobody waits for one any more. */
  abandoned?(): void;
  /** Whether the request that the message is a part of has been given up. */
  readonly isCancelled?: boolean;
}

/** Works on a request that has left the mailbox and is still open: a stream's producer, or the request's next hop. */
export interface Responder {
  /** The asker has given up. */
  cancel(): void;
  /** The consumer of a stream can take this many more items. */
  credit?(items: number): void;
  /** The latest time at which the request can have made progress. A more exact time may follow through `report`. */
  lastProgress?(report: (at: number) => void): number;
}

/** Marks a message that an instance has sent itself, such as a timer's tick. No mailbox is too full for it. */
export interface SelfMessage {
  /** The instance that sent it. No later instance handles it. */
  readonly instance: object;
  /** Runs in place of the method. */
  readonly run?: ((...args: unknown[]) => unknown) | undefined;
  /** Whether it is reported as a dead letter if it is not handled. */
  readonly reportable: boolean;
  /** The request for a stream that this is one step of. It shares that request's priority and signal. */
  readonly stepOf?: Envelope | undefined;
}

/** What is charged with a message's memory while it waits. */
export interface Account {
  refund(bytes: number): void;
}

/** Tells that wait behind an envelope, and have none of their own. `envelope-list.ts` packs and unpacks them. */
export interface PackedTells {
  readonly to: Address;
  readonly account: Account | undefined;
  /** From `start` on, for each tell: its method, its `argsBytes`, the number of its arguments, and those. */
  readonly parts: unknown[];
  start: number;
  count: number;
}

/** The ask id of a `tell`. */
export const NO_ASK = 0;

/** What a waiting message takes besides its arguments. An ask also has a promise, and a table entry at each end. */
const TELL_BYTES = 200;
export const ASK_BYTES = 600;

/**
 * One message, from the verb that sends it to the method that handles it. A message that crosses to another thread gets
 * a new envelope there. The fields are only declared, since V8 runs field initialisers in a call of their own.
 */
export class Envelope {
  /** A router changes this to the routee that it picks. */
  declare to: Address;
  declare readonly method: Method;
  declare args: unknown[];
  /** Defined while the arguments are still arriving, and resolves once they are in `args`. The message keeps its place. */
  declare pendingArgs: Promise<void> | undefined;
  declare headers: MessageHeaders | undefined;
  /** The id under which the sending thread waits for the answer. */
  declare askId: number;
  /** Undefined for a tell, and once an ask has been answered or given up. */
  declare replyTo: ReplyTo | undefined;
  declare responder: Responder | undefined;
  declare self: SelfMessage | undefined;
  /** A dead letter may stay in the mailbox until it reaches the front, since taking it out would need a search. */
  declare status: 'queued' | 'dead' | 'taken' | 'cancelled';
  /** About how much memory the arguments take. */
  declare argsBytes: number;
  declare account: Account | undefined;
  /** The next envelope in its queue. */
  declare next: Envelope | undefined;
  declare packed: PackedTells | undefined;
  /** For `ask-timeout`: since when it has been stashed, in a handler that awaits, or next for a failed actor. */
  declare since: number | undefined;
  declare private abortController: AbortController | undefined;

  constructor(to: Address, method: Method, args: unknown[], headers?: MessageHeaders) {
    this.to = to;
    this.method = method;
    this.args = args;
    this.pendingArgs = undefined;
    this.headers = headers;
    this.askId = NO_ASK;
    this.replyTo = undefined;
    this.responder = undefined;
    this.self = undefined;
    this.status = 'queued';
    this.argsBytes = 0;
    this.account = undefined;
    this.next = undefined;
    this.packed = undefined;
    this.since = undefined;
    this.abortController = undefined;
  }

  /** About how much memory it takes while it waits. */
  get bytes(): number {
    return this.argsBytes + (this.askId === NO_ASK ? TELL_BYTES : ASK_BYTES);
  }

  get isComplete(): boolean {
    return this.pendingArgs === undefined;
  }

  /** Whether an asker still waits for the answer. */
  get awaited(): boolean {
    return this.replyTo !== undefined && this.askId !== NO_ASK;
  }

  /** Whether its handler's outcome goes to nobody. A push is answered on arrival, and a stream by its steps. */
  get isOneWay(): boolean {
    return this.askId === NO_ASK ? this.self?.stepOf === undefined : this.headers?.push === true;
  }

  /** The message itself; or for a step of a stream, the request for that stream. */
  get request(): Envelope {
    return this.self?.stepOf ?? this;
  }

  /** Whether its work has begun and is no longer wanted. This is known before `abortSignal` says so. */
  get isCancelled(): boolean {
    return this.status === 'cancelled' || this.replyTo?.isCancelled === true;
  }

  /** Aborts when nobody waits for the answer any more. */
  get abortSignal(): AbortSignal {
    const { request } = this;
    request.abortController ??= new AbortController();
    return request.abortController.signal;
  }

  ensureHeaders(): MessageHeaders {
    this.headers ??= new MessageHeaders();
    return this.headers;
  }

  resolve(value: unknown): void {
    const replyTo = this.takeReplyTo();
    if (replyTo !== undefined) replyTo.resolve(this, value);
    else if (this.status === 'cancelled') closeMarked(value);
  }

  reject(error: unknown): void {
    this.takeReplyTo()?.reject(this, error);
  }

  /** Sends an item of a stream or a progress value, and returns about how many bytes it takes. */
  emit(item: unknown): number {
    return this.replyTo?.emit?.(this, item) ?? 0;
  }

  /** Makes sure that no answer is sent. */
  abandon(): void {
    this.takeReplyTo()?.abandoned?.();
  }

  /** Tells the handler and the responder that their work is no longer wanted. */
  abort(): void {
    this.status = 'cancelled';
    this.abortController ??= new AbortController();
    this.abortController.abort();
    this.responder?.cancel();
  }

  /** Leaves the request to something other than a mailbox. */
  handOver(responder: Responder): void {
    if (this.status !== 'cancelled') this.status = 'taken';
    this.responder = responder;
  }

  /** Gives its memory back to the account, since it no longer waits. */
  release(): void {
    this.account?.refund(this.bytes);
    this.account = undefined;
  }

  /** Calls back when the answer is sent, or when the asker has given up. */
  whenSettled(callback: (answered: boolean) => void): void {
    const { replyTo } = this;
    this.replyTo = replyTo && {
      resolve(envelope, value) {
        replyTo.resolve(envelope, value);
        callback(true);
      },
      reject(envelope, error) {
        replyTo.reject(envelope, error);
        callback(true);
      },
      emit: (envelope, item) => replyTo.emit?.(envelope, item) ?? 0,
      abandoned: () => callback(false),
    };
  }

  private takeReplyTo(): ReplyTo | undefined {
    const { replyTo } = this;
    this.replyTo = undefined;
    return replyTo;
  }
}
