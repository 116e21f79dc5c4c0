import type { Courier, RefOptions } from '../actor/actor-ref.js';
import type { Address } from '../actor/address.js';
import type { Asker, AskOptions } from '../actor/asks.js';
import { NO_ASK, Terms } from '../actor/envelope.js';
import type { Method } from '../actor/method.js';
import { readStream } from '../actor/stream-reader.js';
import type { Venue } from '../actor/venue.js';
import { CorecastError } from '../errors.js';
import { skips } from '../observe/sampler.js';

/** The options of a restarted instance's `ctx.self`. */
export interface SelfOptions extends RefOptions {
  readonly mark?: (method: Method, terms: Terms | undefined) => Terms | undefined;
}

/** The four verbs of one thread's refs. */
export class PostOffice implements Courier {
  readonly system: object;
  readonly #venue: Venue;
  readonly #peers: Venue['peers'];
  readonly #countdowns: Int32Array;

  constructor(venue: Venue, system: object) {
    this.system = system;
    this.#venue = venue;
    this.#peers = venue.peers;
    this.#countdowns = venue.escort.countdowns;
  }

  tell(to: Address, method: Method, args: unknown[], options: RefOptions | undefined): void {
    if (options === undefined && skips(this.#countdowns, method))
      this.#peers.at(to.slot).deliver(to, method, args, NO_ASK, undefined);
    else this.#tellOnTerms(to, method, args, options);
  }

  /** Apart, since V8 inlines only so much, and a plain tell is much faster if the ref's verb is among that. */
  #tellOnTerms(to: Address, method: Method, args: unknown[], options: RefOptions | undefined): void {
    const terms = options === undefined ? this.#postmarked(method) : this.#terms(method, options);
    (options?.router ?? this.#peers.at(to.slot)).deliver(to, method, args, NO_ASK, terms);
  }

  ask(to: Address, method: Method, args: unknown[], options: RefOptions | undefined, holder?: Asker): Promise<unknown> {
    if (this.#isRunning(to)) return Promise.reject(selfAsk(to, method));
    const terms = this.#terms(method, options);
    if (options === undefined) return this.#ask(to, method, args, undefined, holder, terms);
    return this.#ask(to, method, args, askOptions(options), holder, this.#withDeadline(terms, options));
  }

  /** The recipient learns of a deadline, so as not to begin on what it cannot finish in time. */
  #withDeadline(given: Terms | undefined, { timeout = Infinity }: RefOptions): Terms | undefined {
    if (timeout === Infinity) return given;
    const terms = given ?? new Terms();
    terms.timeoutMs = timeout;
    terms.deadline = this.#venue.clock.now() + timeout;
    return terms;
  }

  /** The mailbox's own timeout is the one that counts, unless the ref has one. */
  push(to: Address, method: Method, args: unknown[], options: RefOptions = {}, holder?: Asker): Promise<unknown> {
    const terms = this.#terms(method, options) ?? new Terms();
    terms.push = true;
    return this.#ask(to, method, args, askOptions(options, Infinity), holder, terms);
  }

  stream(
    to: Address,
    method: Method,
    args: unknown[],
    options: RefOptions = {},
    holder?: Asker,
  ): AsyncIterable<unknown> {
    if (this.#isRunning(to)) throw selfAsk(to, method);
    const venue = this.#venue;
    const terms = this.#terms(method, options) ?? new Terms();
    terms.window = venue.settings.streamWindow;
    terms.windowBytes = venue.settings.streamWindowBytes;
    return readStream(venue, to, method, args, askOptions(options), holder ?? venue.running, terms);
  }

  #ask(
    to: Address,
    method: Method,
    args: unknown[],
    how: AskOptions | undefined,
    holder: Asker | undefined,
    terms: Terms | undefined,
  ): Promise<unknown> {
    const { queue, asks, running } = this.#venue;
    // The answer is likely to come soon, and is found sooner by polling than by a wake-up.
    queue.wake();
    return asks.send(to, method, args, how, holder ?? running, terms);
  }

  #isRunning(address: Address): boolean {
    return this.#venue.running?.isAt(address) === true;
  }

  #terms(method: Method, options: SelfOptions | undefined): Terms | undefined {
    let terms = options && this.#termsOf(options);
    if (options?.mark !== undefined) terms = options.mark(method, terms);
    return skips(this.#countdowns, method) ? terms : this.#postmarked(method, terms);
  }

  #postmarked(method: Method, terms = new Terms()): Terms {
    terms.postmark = this.#venue.escort.postmark(method);
    return terms;
  }

  #termsOf({ priority, ttl, hashKey }: RefOptions): Terms | undefined {
    if (priority === undefined && ttl === undefined && hashKey === undefined) return undefined;
    const terms = new Terms();
    if (priority !== undefined) terms.priority = priority;
    if (ttl !== undefined) terms.expiresAt = this.#venue.clock.now() + ttl;
    if (hashKey !== undefined) terms.hashKey = String(hashKey);
    return terms;
  }
}

function askOptions({ timeout, signal, router }: RefOptions, otherwise?: number): AskOptions {
  return { timeout: timeout ?? router?.timeout ?? otherwise, signal, route: router };
}

function selfAsk({ path }: Address, { name }: Method): Error {
  const why = `${path} cannot ask itself ${name}(): it would wait for its own handler. Call the method, or tell`;
  return new CorecastError('SELF_ASK', why);
}
