/** Joins the codec to the actor layer: refs, corecast's errors, and classes with a `module`. */
import { ConfigError } from '@corecast/hocon';
import { type Class, type CodecHost, formatFieldPath, type RefForm, Unsendable } from '@corecast/wire';
import { ActorRef, type Courier } from '../actor/actor-ref.js';
import { Address } from '../actor/address.js';
import type { Catalog } from '../actor/venue.js';
import * as errors from '../errors.js';
import { RecentMap } from '../recent-map.js';
import { RoundRobin, routeeAddress } from '../routing/round-robin.js';

const OWN_CLASSES = new Map<string, Class>(
  Object.entries({
    ActorInitError: errors.ActorInitError,
    ActorStoppedError: errors.ActorStoppedError,
    AskTimeoutError: errors.AskTimeoutError,
    ConfigError,
    CorecastError: errors.CorecastError,
    OverloadedError: errors.OverloadedError,
    Rejection: errors.Rejection,
    SerializationError: errors.SerializationError,
    ThreadLostError: errors.ThreadLostError,
  }),
);
const OWN_KEYS = new Map([...OWN_CLASSES].map(([key, type]) => [type, key]));

/** A guess, far above the pools that one thread sends to. A forgotten one merely starts its round again. */
const REMEMBERED_POOLS = 1024;

export class Values implements CodecHost {
  readonly #courier: Courier;
  readonly #catalog: Catalog;
  /** So that a pool's ref goes on with its round, however often it arrives in a message. */
  readonly #routers = new RecentMap<string, RoundRobin>(REMEMBERED_POOLS);

  constructor(courier: Courier, catalog: Catalog) {
    this.#courier = courier;
    this.#catalog = catalog;
  }

  isRef(value: object): boolean {
    return value instanceof ActorRef;
  }

  flattenRef(ref: object): RefForm {
    const { address, router } = this.#own(ref);
    const form = [address.slot, address.creator, address.serial, address.path];
    return router === undefined ? form : form.concat(router.routees.map((routee) => routee.slot));
  }

  reviveRef(form: RefForm): ActorRef {
    const address = new Address(form[0] as number, form[1] as number, form[2] as number, form[3] as string);
    if (form.length === 4) return new ActorRef(this.#courier, address);
    let router = this.#routers.get(address.id);
    if (router === undefined) {
      router = new RoundRobin(form.slice(4).map((slot, index) => routeeAddress(address, index, slot as number)));
      this.#routers.set(address.id, router);
    }
    return new ActorRef(this.#courier, address, router);
  }

  copyRef(ref: object): ActorRef {
    const own = this.#own(ref);
    return own.courier === this.#courier ? own.withoutOptions() : this.reviveRef(this.flattenRef(own));
  }

  keyOf(type: Class): string | undefined {
    if (!Object.hasOwn(type, 'module')) return OWN_KEYS.get(type);
    try {
      return this.#catalog.classKey(type);
    } catch (error) {
      throw new Unsendable(errors.messageOf(error));
    }
  }

  classFor(key: string): Class | undefined {
    return OWN_CLASSES.get(key) ?? (this.#catalog.known(key) as Class | undefined);
  }

  async load(key: string): Promise<void> {
    await this.#catalog.load(key);
  }

  #own(value: object): ActorRef {
    const ref = value as ActorRef;
    if (ref.courier.system === this.#courier.system) return ref;
    throw new Unsendable(`the ref to ${ref.path} belongs to another actor system`);
  }
}

/** @param values what the values are to the sender: `args`, or the name of a single one such as `reply` */
export function refusal(what: string, values: 'args' | 'reply' | 'event', error: unknown): unknown {
  if (!(error instanceof Unsendable)) return error;
  const field = values + formatFieldPath(values === 'args' ? error.path : error.path.slice(1));
  const options = 'cause' in error ? { cause: error.cause } : undefined;
  return new errors.SerializationError(`${what}: ${field}: ${error.reason}`, options);
}

export function messageRefusal(to: Address, method: string, error: unknown): unknown {
  return refusal(`Cannot send ${method}() to ${to.path}`, 'args', error);
}

export function replyRefusal(from: Address, method: string, error: unknown): unknown {
  return refusal(`${from.path} cannot send its reply to ${method}()`, 'reply', error);
}

export function decodeFailure(what: string, cause: unknown): Error {
  return new errors.SerializationError(`${what} could not be decoded: ${errors.messageOf(cause)}`, { cause });
}
