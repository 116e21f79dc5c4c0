import { inspect } from 'node:util';
import { checkMilliseconds, checkOptions } from '../options.js';
import type { Address } from './address.js';
import type { Asker, AskOptions } from './asks.js';
import { type Method, methodNamed, UNNUMBERED } from './method.js';
import type { Ref } from './ref.js';

/** Carries the messages of one thread's refs. */
export interface Courier {
  /** The same object for all refs of one system that can meet on a thread. */
  readonly system: object;
  tell(to: Address, method: Method, args: unknown[]): void;
  ask(to: Address, method: Method, args: unknown[], options: RefOptions | undefined): Promise<unknown>;
}

/** Picks a routee at the sender, so that a pool adds no hop. */
export interface Router {
  readonly routees: readonly Address[];
  next(): Address;
}

export interface RefOptions extends AskOptions {
  /** The actor that this ref was made for. After an `await`, nothing else tells who is asking. */
  readonly holder?: Asker;
}

const REF = Symbol('ref');

interface Verb {
  readonly [REF]: ActorRef;
}

/**
 * Makes the class behind `ref.tell` or `ref.ask`. The first use of a name falls through to a Proxy at the end of the
 * prototype chain, which puts a getter for that name on the shared prototype; no later use meets the Proxy. The getter
 * returns a bound stub, so `items.forEach(ref.tell.add)` works, and V8 removes the closure where it is called at once.
 */
function verbClass(stubFor: (ref: ActorRef, method: Method) => unknown): new (ref: ActorRef) => Verb {
  class Stubs implements Verb {
    readonly [REF]: ActorRef;

    constructor(ref: ActorRef) {
      this[REF] = ref;
    }
  }
  const firstUse: ProxyHandler<object> = {
    get(_, name, verb: Verb): unknown {
      if (typeof name === 'symbol' || name === 'then') return undefined;
      const method = methodNamed(name);
      function get(this: Verb): unknown {
        return stubFor(this[REF], method);
      }
      if (method.id !== UNNUMBERED) Object.defineProperty(Stubs.prototype, name, { get });
      return get.call(verb);
    },
  };
  Reflect.deleteProperty(Stubs.prototype, 'constructor');
  Object.setPrototypeOf(Stubs.prototype, new Proxy(Object.create(null), firstUse));
  return Stubs;
}

export class ActorRef implements Ref {
  static readonly #Tell = verbClass((ref, method) => {
    return (...args: unknown[]) => ref.#courier.tell(ref.#recipient(), method, args);
  });

  static readonly #Ask = verbClass((ref, method) => {
    return (...args: unknown[]) => ref.#courier.ask(ref.#recipient(), method, args, ref.#options);
  });

  /** The one enumerable field, so that a test's deep equality compares actors. */
  readonly address: Address;
  readonly #courier: Courier;
  readonly #router: Router | undefined;
  readonly #options: RefOptions | undefined;
  #tell: Verb | undefined;
  #ask: Verb | undefined;

  constructor(courier: Courier, address: Address, router?: Router, options?: RefOptions) {
    this.address = address;
    this.#courier = courier;
    this.#router = router;
    this.#options = options;
  }

  get tell(): Verb {
    this.#tell ??= new ActorRef.#Tell(this);
    return this.#tell;
  }

  get ask(): Verb {
    this.#ask ??= new ActorRef.#Ask(this);
    return this.#ask;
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
    return this.#router;
  }

  with(options: AskOptions): ActorRef {
    checkOptions('ref.with', options, ['timeout', 'signal']);
    checkMilliseconds('timeout', options.timeout);
    if (options.signal !== undefined && !(options.signal instanceof AbortSignal)) {
      throw new TypeError('signal must be an AbortSignal');
    }
    return new ActorRef(this.#courier, this.address, this.#router, { ...this.#options, ...options });
  }

  heldBy(holder: Asker): ActorRef {
    return new ActorRef(this.#courier, this.address, this.#router, { holder });
  }

  /** This ref as it would arrive on another thread. */
  withoutOptions(): ActorRef {
    return this.#options === undefined ? this : new ActorRef(this.#courier, this.address, this.#router);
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

  #recipient(): Address {
    return this.#router === undefined ? this.address : this.#router.next();
  }
}
