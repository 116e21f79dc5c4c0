import { ConfigError } from '@corecast/hocon';
import { type Class, type CodecHost, Unsendable } from '@corecast/wire';
import type { Catalog } from './actor/venue.js';
import * as errors from './errors.js';

export const OWN_CLASSES = new Map<string, Class>(
  Object.entries({
    ActorInitError: errors.ActorInitError,
    ActorStoppedError: errors.ActorStoppedError,
    AskTimeoutError: errors.AskTimeoutError,
    ConfigError,
    CorecastError: errors.CorecastError,
    MailboxFullError: errors.MailboxFullError,
    MemberLostError: errors.MemberLostError,
    OverloadedError: errors.OverloadedError,
    PersistenceError: errors.PersistenceError,
    Rejection: errors.Rejection,
    SerializationError: errors.SerializationError,
    ThreadLostError: errors.ThreadLostError,
  }),
);
const OWN_KEYS = new Map([...OWN_CLASSES].map(([key, type]) => [type, key]));

/** Tells the codec of corecast's errors, and of classes with a `module`. */
export class ClassValues implements Pick<CodecHost, 'keyOf' | 'classFor' | 'load'> {
  readonly #catalog: Catalog;

  constructor(catalog: Catalog) {
    this.#catalog = catalog;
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
}
