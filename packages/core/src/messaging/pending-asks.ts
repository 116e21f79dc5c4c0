import { closeMoved } from '@corecast/wire';
import { onAbort } from '../base/abort.js';
import type { Cancel, Clock } from '../base/clock.js';
import { ActorStoppedError, AskTimeoutError, OverloadedError } from '../base/errors.js';
import { IdTable } from '../base/id-table.js';
import type { RunQueue } from '../dispatch/run-queue.js';
import { type Address, slotOf, type ThreadId } from '../protocol/address.js';
import { Envelope, NO_ASK, type Responder } from '../protocol/envelope.js';
import type { Method } from '../protocol/method.js';
import type { Peers, Route } from '../protocol/peer.js';
import type { Reporter } from '../protocol/reporter.js';
import { rejectWithAskerStack } from './asker-stack.js';
import { HangDetector } from './hang-detector.js';

/** What can come back for an ask. A result or an error ends it. Items come before that, of a stream or of progress. */
export type ReplyKind = 'result' | 'error' | 'item';

export interface AskOptions {
  /** Left out, `ask-timeout` applies. */
  readonly timeout?: number | undefined;
  readonly signal?: AbortSignal | undefined;
  /** Left out, the ask goes to the recipient's thread. */
  readonly route?: Route | undefined;
  /** Takes the items of a stream. */
  readonly onItem?: (item: unknown) => void;
  /** Takes the items of an ask that is no stream. */
  readonly onProgress?: ((value: unknown) => void) | undefined;
}

/** The actor on whose behalf an ask is made. */
export interface Sender {
  readonly path: string;
  isAt(address: Address): boolean;
  /** Whether the actor at the address waits for this one to stop, and so could never answer it. */
  isAwaitedBy(address: Address): boolean;
}

/** As in an `Envelope`, the fields are only declared. */
export class PendingAsk {
  declare to: Address;
  declare readonly method: Method;
  declare readonly sender: Sender | undefined;
  /** When `ask-timeout` is next due. Infinity if that does not apply. */
  declare deadline: number;
  declare route: Route | undefined;
  /** The thread that has taken the ask from a route's shared queue. */
  declare taker: ThreadId | undefined;
  declare resolve: (value: unknown) => void;
  declare reject: (error: unknown) => void;
  declare onItem: ((item: unknown) => void) | undefined;
  declare onProgress: ((value: unknown) => void) | undefined;
  /** Defined if the ask is forwarded for another asker, to whom it passes the answers to `inquire`. */
  declare onLastProgress: ((at: number) => void) | undefined;
  /** Ends its own timeout, and stops listening to its signal. */
  declare cleanUp: Cancel | undefined;

  constructor({ to, method }: Envelope, sender: Sender | undefined, deadline: number) {
    this.to = to;
    this.method = method;
    this.sender = sender;
    this.deadline = deadline;
    this.route = undefined;
    this.taker = undefined;
    this.onItem = undefined;
    this.onProgress = undefined;
    this.onLastProgress = undefined;
    this.cleanUp = undefined;
  }
}

const MAX_ASK_ID = 2 ** 30;

/** The deadline of an ask that `startTimeouts` has yet to see. */
const NOT_STARTED = Number.MAX_VALUE;

const idAfter = (id: number): number => (id === MAX_ASK_ID ? 1 : id + 1);

/**
 * The asks that this thread has sent and that have not settled. Every reply ends in `receive`, and every way of giving up
 * in `giveUp`, whichever route the ask took. `InboundRequests` is the other end.
 */
export class PendingAsks {
  /** How many have settled, modulo 2³². */
  settled = 0;
  readonly #pending = new IdTable<PendingAsk>();
  readonly #peers: Peers;
  readonly #clock: Clock;
  readonly #queue: RunQueue;
  readonly #reporter: Reporter;
  readonly #hangDetector: HangDetector<PendingAsk>;
  /** Defined while a rejection waits for its asker's stack. It settles the asks that must not overtake that one. */
  #held: (() => void)[] | undefined;
  #lastId = 0;
  /** The last id that `startTimeouts` has seen. */
  #lastTimedId = 0;

  constructor(peers: Peers, clock: Clock, queue: RunQueue, reporter: Reporter, askTimeoutMs: number) {
    this.#peers = peers;
    this.#clock = clock;
    this.#queue = queue;
    this.#reporter = reporter;
    this.#hangDetector = new HangDetector(clock, askTimeoutMs, {
      all: this.#pending,
      alarm: ({ to }) => peers.alarm(to.slot),
      isForwarded: ({ onLastProgress }) => onLastProgress !== undefined,
      inquire: (id) => this.inquire(id),
      expire: (id) => this.expire(id, askTimeoutMs),
    });
  }

  get size(): number {
    return this.#pending.size;
  }

  get(id: number): PendingAsk | undefined {
    return this.#pending.get(id);
  }

  [Symbol.iterator](): Iterator<[number, PendingAsk]> {
    return this.#pending[Symbol.iterator]();
  }

  // Sending.

  /** Sends the envelope as an ask, and sets its `askId`. */
  send(envelope: Envelope, options?: AskOptions, sender?: Sender): Promise<unknown> {
    if (options?.signal?.aborted) return Promise.reject(options.signal.reason);
    if (sender?.isAwaitedBy(envelope.to)) return Promise.reject(deadlockError(envelope));
    const pending = new PendingAsk(envelope, sender, options?.timeout === undefined ? NOT_STARTED : Infinity);
    const answer = new Promise((resolve, reject) => {
      pending.resolve = resolve;
      pending.reject = reject;
    });
    this.#send(envelope, pending, options);
    return answer;
  }

  /** An ask of corecast's own. Unless the options say otherwise, it has no timeout. */
  request(to: Address, method: Method, args: unknown[] = [], options?: AskOptions): Promise<unknown> {
    return this.send(new Envelope(to, method, args), { timeout: Infinity, ...options });
  }

  /**
   * Sends a message that has arrived here on to another address. Replies pass back to its asker, and the asker's credit,
   * inquiries and giving up pass on. Returns the new ask's id, or `NO_ASK`.
   */
  forward(request: Envelope, to: Address, route?: Route): number {
    if (request.status === 'dead') return NO_ASK;
    // A push that a mailbox has answered already goes on as a tell.
    const headers = request.headers?.copyWith({ push: request.headers.push && request.awaited, counted: false });
    const envelope = new Envelope(to, request.method, request.args, headers);
    if (request.awaited) {
      this.#forwardAsk(request, envelope, route);
      return envelope.askId;
    }
    try {
      (route ?? this.#peers.at(to.slot)).send(envelope);
    } catch (error) {
      this.#reporter.deadLetter(request, error instanceof OverloadedError ? 'mailbox-full' : 'undecodable');
    }
    return NO_ASK;
  }

  #forwardAsk(request: Envelope, envelope: Envelope, route: Route | undefined): void {
    const pending = new PendingAsk(envelope, undefined, Infinity);
    pending.resolve = (value) => request.resolve(value);
    pending.reject = (error) => request.reject(error);
    pending.onLastProgress = () => {};
    const hop = new NextHop(this, request);
    pending.route = route;
    pending.onItem = (item) => hop.emit(item);
    request.handOver(hop);
    this.#hangDetector.watch();
    this.#send(envelope, pending, undefined);
    hop.askId = envelope.askId;
    // The request stays in memory until the answer comes, and no longer needs its arguments.
    request.args = [];
  }

  #send(envelope: Envelope, pending: PendingAsk, options: AskOptions | undefined): void {
    do this.#lastId = idAfter(this.#lastId);
    while (this.#pending.has(this.#lastId));
    const id = this.#lastId;
    envelope.askId = id;
    this.#pending.set(id, pending);
    this.expectReply();
    try {
      if (options !== undefined) this.#applyOptions(id, pending, options);
      this.#routeOf(pending).send(envelope);
    } catch (error) {
      this.receive(id, 'error', error);
    }
  }

  /** Keeps the thread polling, which finds a prompt reply sooner than a wake-up does. */
  expectReply(): void {
    this.#queue.wake();
  }

  credit(id: number, items: number): void {
    const pending = this.#pending.get(id);
    if (pending !== undefined) this.#routeOf(pending).credit(id, items);
  }

  #routeOf({ route, to }: PendingAsk): Route {
    return route ?? this.#peers.at(to.slot);
  }

  // Settling.

  /** A reply that comes late finds no ask, and is dropped. */
  receive(id: number, kind: ReplyKind, value: unknown): void {
    const pending = this.#pending.get(id);
    if (pending === undefined) {
      closeMoved([value]);
      return;
    }
    if (kind === 'item') {
      (pending.onItem ?? pending.onProgress)?.(value);
      return;
    }
    this.#remove(id, pending);
    if (kind === 'result' && this.#held === undefined) pending.resolve(value);
    else this.#settleInOrder(pending, kind, value);
  }

  #settleInOrder(pending: PendingAsk, kind: 'result' | 'error', value: unknown): void {
    const isForwarded = pending.onLastProgress !== undefined;
    const isPrograms = !isForwarded && !pending.method.isSystem && pending.onItem === undefined;
    const settle = kind === 'result' ? pending.resolve : pending.reject;
    if (kind === 'error' && isPrograms && value instanceof Error) this.#rejectWithStack(pending, value);
    else if (this.#held === undefined || isForwarded) settle(value);
    else this.#held.push(() => settle(value));
  }

  #rejectWithStack({ resolve }: PendingAsk, error: Error): void {
    const held: (() => void)[] = [];
    this.#held = held;
    void rejectWithAskerStack(resolve, error, () => {
      if (this.#held === held) this.#held = undefined;
      for (const settle of held) settle();
    });
  }

  /** Rejects the ask, and tells its recipient that the answer is no longer wanted. */
  giveUp(id: number, reason: unknown): void {
    const pending = this.#pending.get(id);
    if (pending === undefined) return;
    pending.reject(reason);
    this.#cancel(id, pending);
  }

  #cancel(id: number, pending: PendingAsk): void {
    // It is removed last, since the route may look it up.
    this.#routeOf(pending).cancel(id);
    if (this.#pending.has(id)) this.#remove(id, pending);
  }

  /** Gives up the asks whose recipients have begun to wait for their senders to stop. */
  giveUpDeadlocked(): void {
    for (const [id, pending] of this.#pending) {
      if (pending.sender?.isAwaitedBy(pending.to)) this.giveUp(id, deadlockError(pending));
    }
  }

  #remove(id: number, pending: PendingAsk): void {
    this.#pending.delete(id);
    this.settled = (this.settled + 1) | 0;
    pending.cleanUp?.();
  }

  // Timeouts and signals.

  /**
   * Starts `ask-timeout` for the asks sent since the last call. The thread's loop calls it, so that one reading of the clock
   * serves many asks, and is made while they are on their way.
   */
  startTimeouts(): void {
    let deadline: number | undefined;
    while (this.#lastTimedId !== this.#lastId) {
      this.#lastTimedId = idAfter(this.#lastTimedId);
      const pending = this.#pending.get(this.#lastTimedId);
      if (pending?.deadline !== NOT_STARTED) continue;
      deadline ??= this.#hangDetector.start();
      pending.deadline = deadline;
    }
  }

  /** Gives the ask up after that long, unless the result is called first. Without `ms`, `ask-timeout` applies. */
  startTimeout(id: number, ms: number | undefined): Cancel {
    if (ms !== undefined) return this.#clock.after(ms, () => this.expire(id, ms));
    this.setDefaultTimeout(id, true);
    return () => this.setDefaultTimeout(id, false);
  }

  /** Has `ask-timeout` apply to the ask from now on, or no longer. Returns whether it applied before. */
  setDefaultTimeout(id: number, applies: boolean): boolean {
    const pending = this.#pending.get(id);
    if (pending === undefined) return false;
    const applied = pending.deadline !== Infinity;
    pending.deadline = applies ? this.#hangDetector.start() : Infinity;
    return applied;
  }

  /** The latest time at which the ask can have made progress. One that has just settled has made progress. */
  inquire(id: number): number {
    const pending = this.#pending.get(id);
    if (pending === undefined) return this.#clock.now();
    // The route is asked first, since it may then find out who has taken the ask.
    const queueMovedAt = pending.route?.lastProgress?.(id);
    const { taker, to } = pending;
    return queueMovedAt ?? this.#peers.inquire(taker === undefined ? to.slot : slotOf(taker), id);
  }

  /** Takes the answer to an inquiry. */
  progressed(id: number, at: number): void {
    this.#pending.get(id)?.onLastProgress?.(at);
    this.#hangDetector.progressed(id, at);
  }

  /** Rejects the ask as timed out, and tells its recipient. */
  expire(id: number, timeoutMs: number): void {
    const pending = this.#pending.get(id);
    if (pending === undefined) return;
    const { to, method, onItem } = pending;
    const what = onItem === undefined ? 'did not answer' : 'sent no item of';
    this.#settleInOrder(
      pending,
      'error',
      new AskTimeoutError(`${to.path} ${what} ${method.name}() within ${timeoutMs} ms`),
    );
    this.#cancel(id, pending);
  }

  #applyOptions(id: number, pending: PendingAsk, options: AskOptions): void {
    const { timeout = Infinity, signal } = options;
    pending.route = options.route;
    pending.onItem = options.onItem;
    pending.onProgress = options.onProgress;
    if (signal === undefined && timeout === Infinity) return;
    const cancelTimer = this.startTimeout(id, timeout);
    const stopListening = signal && onAbort(signal, () => this.giveUp(id, signal.reason));
    pending.cleanUp = () => {
      cancelTimer();
      stopListening?.();
    };
  }
}

/**
 * Ties a request to the ask by which it was forwarded. As an object literal, V8 was measured to allocate it in the old
 * generation, where it kept each finished ask alive and halved their rate.
 */
class NextHop implements Responder {
  askId = NO_ASK;
  readonly #asks: PendingAsks;
  readonly #request: Envelope;

  constructor(asks: PendingAsks, request: Envelope) {
    this.#asks = asks;
    this.#request = request;
  }

  emit(item: unknown): void {
    try {
      this.#request.emit(item);
    } catch (refusal) {
      this.#asks.giveUp(this.askId, refusal);
    }
  }

  cancel(): void {
    this.#asks.giveUp(this.askId, undefined);
  }

  credit(items: number): void {
    this.#asks.credit(this.askId, items);
  }

  lastProgress(report: (at: number) => void): number {
    const pending = this.#asks.get(this.askId);
    if (pending !== undefined) pending.onLastProgress = report;
    return this.#asks.inquire(this.askId);
  }
}

function deadlockError({ to, method }: Pick<Envelope, 'to' | 'method'>): Error {
  return new ActorStoppedError(`${to.path} cannot answer ${method.name}(): it waits for the asking actor to stop`);
}
