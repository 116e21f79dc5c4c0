import { inspect } from 'node:util';
import type { AnyMapOptions } from '../api/map-options.js';
import type { Ref } from '../api/ref.js';
import { checkSendOptions, type SendOptions } from '../api/send-options.js';
import { markClass } from '../base/copies.js';
import type { Address } from '../protocol/address.js';
import type { Messenger, RefOptions } from './messenger.js';
import type { Sender } from './pending-asks.js';
import type { RefRoute } from './ref-route.js';
import { verbClass } from './verb.js';

/** The implementation of `Ref`. Its verbs pass each call to the messenger of the thread that the ref is on. */
export class ActorRef implements Ref {
  static readonly #Tell = verbClass((ref: ActorRef, method) => {
    return (...args: unknown[]) => ref.#messenger.tell(ref.address, method, args, ref.#options);
  });

  static readonly #Ask = verbClass((ref: ActorRef, method) => {
    return (...args: unknown[]) =>
      ref.#messenger.ask(ref.address, method, args, ref.#options, ref.#sender ?? undefined);
  });

  static readonly #Push = verbClass((ref: ActorRef, method) => {
    return (...args: unknown[]) =>
      ref.#messenger.push(ref.address, method, args, ref.#options, ref.#sender ?? undefined);
  });

  static readonly #Stream = verbClass((ref: ActorRef, method) => {
    return (...args: unknown[]) =>
      ref.#messenger.stream(ref.address, method, args, ref.#options, ref.#sender ?? undefined);
  });

  static readonly #Map = verbClass((ref: ActorRef, method) => {
    return (inputs: unknown, options?: AnyMapOptions) =>
      ref.#messenger.map(ref.address, method, inputs, options, ref.#options, ref.#sender ?? undefined);
  });

  /** The only enumerable field, so that deep equality in a test compares actors. */
  readonly address: Address;
  readonly #messenger: Messenger;
  readonly #options: RefOptions | undefined;
  /**
   * The actor that this ref was given to. After an `await`, nothing else tells which actor is asking. It is null in the ref
   * that a spawn returns, which thus needs no further field to know that it owns its actor.
   */
  readonly #sender: Sender | null | undefined;

  constructor(messenger: Messenger, address: Address, options?: RefOptions, sender?: Sender | null) {
    this.address = address;
    this.#messenger = messenger;
    this.#options = options;
    this.#sender = sender;
  }

  // A verb is created at each use and not kept, so that a ref stays small.

  get tell(): object {
    return #messenger in this ? new ActorRef.#Tell(this) : unusableVerb(this);
  }

  get ask(): object {
    return #messenger in this ? new ActorRef.#Ask(this) : unusableVerb(this);
  }

  get push(): object {
    return #messenger in this ? new ActorRef.#Push(this) : unusableVerb(this);
  }

  get stream(): object {
    return #messenger in this ? new ActorRef.#Stream(this) : unusableVerb(this);
  }

  get map(): object {
    return #messenger in this ? new ActorRef.#Map(this) : unusableVerb(this);
  }

  get path(): string {
    return this.address.path;
  }

  get id(): string {
    return this.address.id;
  }

  get messenger(): Messenger {
    return this.#messenger;
  }

  get route(): RefRoute | undefined {
    return this.#options?.route;
  }

  with(options: SendOptions): ActorRef {
    checkSendOptions(options);
    return new ActorRef(this.#messenger, this.address, { ...this.#options, ...options }, this.#sender);
  }

  withSender(sender: Sender): ActorRef {
    return new ActorRef(this.#messenger, this.address, this.#options, sender);
  }

  /** The ref that a spawn returns. */
  asOwner(): ActorRef {
    return new ActorRef(this.#messenger, this.address, this.#options, null);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#sender === null) await this.#messenger.stopOwned(this);
  }

  /** Whether a copy for the messenger's thread would be no different from this ref. */
  isBare(messenger: Messenger): boolean {
    return this.#options === undefined && this.#sender === undefined && this.#messenger === messenger;
  }

  /** This ref as it would arrive in a message. */
  withoutOptions(): ActorRef {
    const { route } = this;
    return this.isBare(this.#messenger) ? this : new ActorRef(this.#messenger, this.address, route && { route });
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

/** The verbs of a deep copy of a ref, or of a Proxy around one. Neither can reach the ref's messenger. */
const UnusableVerb = verbClass((path: string, { name }) => () => {
  throw new TypeError(
    `Cannot send ${name}() through a copy of the ref to ${path}, or a Proxy around it. Keep the ref itself`,
  );
});

function unusableVerb(ref: Partial<ActorRef>): object {
  return new UnusableVerb(ref.address?.path ?? 'an actor');
}
