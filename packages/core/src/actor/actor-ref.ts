import { inspect } from 'node:util';
import { markClass } from '../copies.js';
import type { Address } from './address.js';
import type { Asker } from './asks.js';
import type { Method } from './method.js';
import type { Route } from './protocol.js';
import type { Ref } from './ref.js';
import { checkSendOptions, type SendOptions } from './send-options.js';
import { verbClass } from './verb.js';

/** Carries the messages of one thread's refs. */
export interface Courier {
  /** The same object for all refs of one system that can meet on a thread. */
  readonly system: object;
  tell(to: Address, method: Method, args: unknown[], options: RefOptions | undefined): void;
  ask(to: Address, method: Method, args: unknown[], options: RefOptions | undefined, holder?: Asker): Promise<unknown>;
  push(to: Address, method: Method, args: unknown[], options: RefOptions | undefined, holder?: Asker): Promise<unknown>;
  stream(
    to: Address,
    method: Method,
    args: unknown[],
    options: RefOptions | undefined,
    holder?: Asker,
  ): AsyncIterable<unknown>;
}

/** Picks a routee at the sender, so that a pool or a group adds no hop. */
export interface Router extends Route {
  /** What another thread needs to build its own. It travels with the ref. */
  readonly plan: object;
  /** The actors that must have started for it to be ready. */
  readonly routees: readonly Address[];
  /** In place of `ask-timeout`. */
  readonly timeout?: number;
  /** Resolves once all that this thread has sent it so far has been handled. */
  flush(): Promise<unknown>;
  /** It is being stopped. Returns the actors to stop with it. */
  close(): readonly Address[];
}

export interface RefOptions extends SendOptions {
  readonly router?: Router | undefined;
}

export class ActorRef implements Ref {
  static readonly #Tell = verbClass((ref: ActorRef, method) => {
    return (...args: unknown[]) => ref.#courier.tell(ref.address, method, args, ref.#options);
  });

  static readonly #Ask = verbClass((ref: ActorRef, method) => {
    return (...args: unknown[]) => ref.#courier.ask(ref.address, method, args, ref.#options, ref.#holder);
  });

  static readonly #Push = verbClass((ref: ActorRef, method) => {
    return (...args: unknown[]) => ref.#courier.push(ref.address, method, args, ref.#options, ref.#holder);
  });

  static readonly #Stream = verbClass((ref: ActorRef, method) => {
    return (...args: unknown[]) => ref.#courier.stream(ref.address, method, args, ref.#options, ref.#holder);
  });

  /** The one enumerable field, so that a test's deep equality compares actors. */
  readonly address: Address;
  readonly #courier: Courier;
  readonly #options: RefOptions | undefined;
  /** The actor that this ref was made for. After an `await`, nothing else tells who is asking. */
  readonly #holder: Asker | undefined;

  constructor(courier: Courier, address: Address, options?: RefOptions, holder?: Asker) {
    this.address = address;
    this.#courier = courier;
    this.#options = options;
    this.#holder = holder;
  }

  // A verb is made at each use and not kept: V8 removes it where it is used at once, and a ref stays small.

  get tell(): object {
    return #courier in this ? new ActorRef.#Tell(this) : unusableVerb(this);
  }

  get ask(): object {
    return #courier in this ? new ActorRef.#Ask(this) : unusableVerb(this);
  }

  get push(): object {
    return #courier in this ? new ActorRef.#Push(this) : unusableVerb(this);
  }

  get stream(): object {
    return #courier in this ? new ActorRef.#Stream(this) : unusableVerb(this);
  }

  get path(): string {
    return this.address.path;
  }

  get id(): string {
    return this.address.id;
  }

  get courier(): Courier {
    return this.#courier;
  }

  get router(): Router | undefined {
    return this.#options?.router;
  }

  with(options: SendOptions): ActorRef {
    checkSendOptions(options);
    return new ActorRef(this.#courier, this.address, { ...this.#options, ...options }, this.#holder);
  }

  heldBy(holder: Asker): ActorRef {
    return new ActorRef(this.#courier, this.address, this.#options, holder);
  }

  /** Whether it is as it would arrive in a message on the courier's thread. */
  isBare(courier: Courier): boolean {
    return this.#options === undefined && this.#holder === undefined && this.#courier === courier;
  }

  /** This ref as it would arrive on another thread. */
  withoutOptions(): ActorRef {
    const { router } = this;
    return this.isBare(this.#courier) ? this : new ActorRef(this.#courier, this.address, router && { router });
  }

  toJSON(): string {
    return this.path;
  }

  toString(): string {
    return this.path;
  }

  [inspect.custom](): string {
    return `Ref(${this.path})`;
  }
}

markClass(ActorRef, 'ActorRef');

/** The verbs of a deep copy of a ref, or of a Proxy around one, which have no way to its system. */
const UnusableVerb = verbClass((path: string, { name }) => () => {
  throw new TypeError(
    `Cannot send ${name}() through a copy of the ref to ${path}, or a Proxy around it. Keep the ref itself`,
  );
});

function unusableVerb(ref: Partial<ActorRef>): object {
  return new UnusableVerb(ref.address?.path ?? 'an actor');
}
