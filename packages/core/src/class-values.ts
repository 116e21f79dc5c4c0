import { ConfigError } from '@corecast/hocon';
import { type Class, type CodecHost, Unsendable } from '@corecast/wire';
import type { Catalog } from './actor/venue.js';
import { markedName, secondCopyProblem, shareClass } from './copies.js';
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
for (const [key, type] of OWN_CLASSES) shareClass(type, key);

/** The key of one of corecast's errors, from this copy of corecast or another. */
export function ownKeyOf(type: Class): string | undefined {
  const name = markedName(type);
  return name !== undefined && OWN_CLASSES.has(name) ? name : undefined;
}

/** Tells the codec of corecast's errors, and of classes with a `module`. */
export class ClassValues implements Pick<CodecHost, 'keyOf' | 'classFor' | 'load'> {
  readonly #catalog: Catalog;

  constructor(catalog: Catalog) {
    this.#catalog = catalog;
  }

  keyOf(type: Class): string | undefined {
    if (!Object.hasOwn(type, 'module')) {
      const key = ownKeyOf(type);
      const problem = key === undefined && markedName(type) !== undefined && secondCopyProblem(type.prototype);
      if (problem) throw new Unsendable(`it is an instance of ${problem}`);
      return key;
    }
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
