import type { Deferred } from '@corecast/wire';
import { ChurnMap } from '../churn-map.js';
import type { Cancel, Clock } from '../clock.js';
import { ActorStoppedError, AskTimeoutError } from '../errors.js';
import { descendsFrom } from '../path.js';
import { type Address, slotOf, type ThreadId } from './address.js';
import type { Terms } from './envelope.js';
import { HangDetector } from './hang-detector.js';
import type { Method } from './method.js';
import type { Peers, Route } from './protocol.js';

/** Takes the items of a stream. */
export interface Sink {
  /** Set when the stream is asked for. */
  askId: number;
  receive(item: unknown[] | Deferred): void;
  /** Defined if the ask is relayed for one that may have `ask-timeout`. It gets the answers to `inquire`. */
  progressed?(at: number): void;
}

/** A route that may keep an ask in a queue of its own. */
export interface QueueRoute extends Route {
  /** When that queue last moved. Undefined if the ask is not in it. */
  lastProgress?(askId: number): number | undefined;
}

/** Finds out about the asks that are with the thread in a slot. See `OpenRequests`. */
export interface AskInquiries {
  alert(slot: number): void;
  inquire(slot: number, askId: number): number;
}

/** How an ask differs from the plain one. */
export interface AskOptions {
  readonly timeout?: number | undefined;
  readonly signal?: AbortSignal | undefined;
  /** What takes it, if not the recipient's thread. */
  readonly route?: QueueRoute | undefined;
  readonly sink?: Sink | undefined;
}

/** The actor on whose behalf an ask is made, when that is known. */
export interface Asker {
  readonly address: Address;
  /** The path of the topmost ancestor that waits for this actor to stop. */
  readonly barredBy: string | undefined;
  isAt(address: Address): boolean;
}

/** As with an `Envelope`, its fields are only declared. */
class Pending {
  declare to: Address;
  declare readonly method: Method;
  declare readonly asker: Asker | undefined;
  /** Infinity unless the ask has the default timeout. */
  declare deadline: number;
  declare route: QueueRoute | undefined;
  /** The thread that has taken it from a pool's queue. */
  declare taker: ThreadId | undefined;
  declare sink: Sink | undefined;
  declare release: Cancel | undefined;
  declare answered: boolean;
  declare resolve: (value: unknown) => void;
  declare reject: (error: unknown) => void;

  constructor(to: Address, method: Method, asker: Asker | undefined, deadline: number) {
    this.to = to;
    this.method = method;
    this.asker = asker;
    this.deadline = deadline;
    this.route = undefined;
    this.taker = undefined;
    this.sink = undefined;
    this.release = undefined;
    this.answered = false;
  }
}

const MAX_ASK_ID = 2 ** 30;

/** The asks that this thread has made and that have not settled. */
export class Asks {
  /** Modulo 2³². */
  settled = 0;
  readonly #pending = new ChurnMap<number, Pending>();
  readonly #bySignal = new Map<AbortSignal, { readonly ids: Set<number>; readonly onAbort: () => void }>();
  readonly #peers: Peers;
  readonly #clock: Clock;
  readonly #hangs: HangDetector<Pending>;
  readonly #inquiries: AskInquiries;
  readonly #member: string;
  #lastId = 0;

  constructor(peers: Peers, clock: Clock, defaultTimeoutMs: number, member: string, inquiries: AskInquiries) {
    this.#member = member;
    this.#peers = peers;
    this.#clock = clock;
    this.#inquiries = inquiries;
    this.#hangs = new HangDetector(clock, defaultTimeoutMs, {
      all: this.#pending,
      alert: ({ to }) => inquiries.alert(to.slot),
      isRelayed: ({ sink }) => sink?.progressed !== undefined,
      inquire: (id) => this.inquire(id),
      expire: (id) => this.expire(id, defaultTimeoutMs),
    });
  }

  get size(): number {
    return this.#pending.size;
  }

  /** The terms are no option, so that a sampled ask takes the way of a plain one, and V8 compiles only that. */
  send(
    to: Address,
    method: Method,
    args: unknown[],
    options?: AskOptions,
    asker?: Asker,
    terms?: Terms,
  ): Promise<unknown> {
    if (options?.signal?.aborted) return Promise.reject(options.signal.reason);
    if (asker?.barredBy !== undefined && this.#isBarred(asker, to)) return Promise.reject(barredError(to, method));

    const id = this.#nextId();
    const deadline = options?.timeout === undefined ? this.#hangs.start() : Infinity;
    const pending = new Pending(to, method, asker, deadline);
    // V8 inlines an executor only if it is small, and otherwise allocates a closure for each ask.
    const answer = new Promise((resolve, reject) => {
      pending.resolve = resolve;
      pending.reject = reject;
    });
    this.#pending.set(id, pending);
    try {
      if (options !== undefined) this.#apply(options, id, pending);
      this.#routeOf(pending).deliver(to, method, args, id, terms);
    } catch (error) {
      this.take(id)?.reject(error);
    }
    return answer;
  }

  /** Claims an ask in order to settle it. A late answer finds nothing. */
  take(id: number): Pick<Pending, 'to' | 'method' | 'resolve' | 'reject'> | undefined {
    const pending = this.#pending.get(id);
    if (pending === undefined) return undefined;
    this.#pending.delete(id);
    this.settled = (this.settled + 1) | 0;
    pending.release?.();
    return pending;
  }

  /** A router has passed the ask on. */
  redirect(id: number, to: Address, route: Route | undefined): void {
    const pending = this.#pending.get(id);
    if (pending === undefined) return;
    pending.to = to;
    pending.route = route;
  }

  taken(id: number, taker: ThreadId): void {
    const pending = this.#pending.get(id);
    if (pending !== undefined) pending.taker = taker;
  }

  takerOf(id: number): ThreadId | undefined {
    return this.#pending.get(id)?.taker;
  }

  receiveItem(id: number, item: unknown[] | Deferred): void {
    this.#pending.get(id)?.sink?.receive(item);
  }

  /** Has `ask-timeout` apply to the ask from now on, or no longer. Returns whether it did apply. */
  setDefaultTimeout(id: number, applies: boolean): boolean {
    const pending = this.#pending.get(id);
    if (pending === undefined) return false;
    const applied = pending.deadline !== Infinity;
    pending.deadline = applies ? this.#hangs.start() : Infinity;
    return applied;
  }

  /** The open asks that were sent with the signal. */
  idsWith(signal: AbortSignal): Iterable<number> {
    return this.#bySignal.get(signal)?.ids ?? [];
  }

  /** The latest time that the ask's progress can have been. One that has just settled has made progress. */
  inquire(id: number): number {
    const pending = this.#pending.get(id);
    if (pending === undefined) return this.#clock.now();
    // First, since a pool's queue notes here who has taken it.
    const queued = pending.route?.lastProgress?.(id);
    const { taker, to } = pending;
    return queued ?? this.#inquiries.inquire(taker === undefined ? to.slot : slotOf(taker), id);
  }

  /** The answer to an inquiry. */
  progressed(id: number, at: number): void {
    this.#pending.get(id)?.sink?.progressed?.(at);
    this.#hangs.progressed(id, at);
  }

  credit(id: number, items: number): void {
    const pending = this.#pending.get(id);
    if (pending !== undefined) this.#routeOf(pending).credit(id, items);
  }

  giveUp(id: number, reason: unknown): void {
    const pending = this.#pending.get(id);
    if (pending === undefined) return;
    pending.reject(reason);
    // While it is still pending, since a pool's queue notes here who has taken it.
    this.#routeOf(pending).cancel(id);
    this.take(id);
  }

  /** The answer is here, and waits for a class to load. What becomes of its sender no longer matters. */
  markAnswered(id: number): void {
    const pending = this.#pending.get(id);
    if (pending !== undefined) pending.answered = true;
  }

  /** Rejects the unanswered asks for which `errorFor` has an error. */
  rejectWhere(errorFor: (to: Address, method: Method, taker: ThreadId | undefined) => Error | undefined): void {
    for (const [id, { to, method, taker, answered }] of this.#pending) {
      const error = answered ? undefined : errorFor(to, method, taker);
      if (error !== undefined) this.take(id)?.reject(error);
    }
  }

  rejectBarred(): void {
    for (const [id, { asker, to, method }] of this.#pending) {
      if (asker?.barredBy !== undefined && this.#isBarred(asker, to)) this.giveUp(id, barredError(to, method));
    }
  }

  #isBarred({ address: { path }, barredBy }: Asker, to: Address): boolean {
    const member = this.#member;
    return to.path !== path && descendsFrom(path, to.path, member) && descendsFrom(to.path, barredBy!, member);
  }

  #nextId(): number {
    do this.#lastId = (this.#lastId % MAX_ASK_ID) + 1;
    while (this.#pending.has(this.#lastId));
    return this.#lastId;
  }

  #apply(options: AskOptions, id: number, pending: Pending): void {
    pending.route = options.route;
    pending.sink = options.sink;
    if (options.sink !== undefined) options.sink.askId = id;
    if (options.sink?.progressed !== undefined) this.#hangs.walk();
    pending.release = this.#limit(id, options);
  }

  #limit(id: number, { timeout, signal }: AskOptions): Cancel | undefined {
    if (signal === undefined && (timeout === undefined || timeout === Infinity)) return undefined;
    const cancelTimer = timeout === undefined ? undefined : this.#clock.after(timeout, () => this.expire(id, timeout));
    const stopListening = signal && this.#listen(signal, id);
    return () => {
      cancelTimer?.();
      stopListening?.();
    };
  }

  /** One listener for each signal: Node warns of a leak from the eleventh, and searches them all to remove one. */
  #listen(signal: AbortSignal, id: number): Cancel {
    let listener = this.#bySignal.get(signal);
    if (listener === undefined) {
      const ids = new Set<number>();
      const onAbort = (): void => {
        for (const each of ids) this.giveUp(each, signal.reason);
      };
      listener = { ids, onAbort };
      this.#bySignal.set(signal, listener);
      signal.addEventListener('abort', onAbort);
    }
    const { ids, onAbort } = listener;
    ids.add(id);
    return () => {
      ids.delete(id);
      if (ids.size > 0) return;
      this.#bySignal.delete(signal);
      signal.removeEventListener('abort', onAbort);
    };
  }

  expire(id: number, timeoutMs: number): void {
    const pending = this.#pending.get(id);
    if (pending === undefined) return;
    const { to, method, sink } = pending;
    const what = sink === undefined ? 'did not answer' : 'sent no item of';
    this.giveUp(id, new AskTimeoutError(`${to.path} ${what} ${method.name}() within ${timeoutMs} ms`));
  }

  #routeOf({ route, to }: Pending): Route {
    return route ?? this.#peers.at(to.slot);
  }
}

function barredError(to: Address, method: Method): Error {
  return new ActorStoppedError(`${to.path} cannot answer ${method.name}(): it waits for the asking actor to stop`);
}
