import { type Class, type CodecHost, Unsendable } from '@corecast/wire';
import { markedName, secondCopyProblem } from '../base/copies.js';
import { messageOf, OWN_CLASSES } from '../base/errors.js';
import type { ModuleLoader } from '../protocol/module-loader.js';

/** The key of one of corecast's errors, from this copy of corecast or another. */
export function ownKeyOf(type: Class): string | undefined {
  const name = markedName(type);
  return name !== undefined && OWN_CLASSES.has(name) ? name : undefined;
}

/** Lets the codec send instances of corecast's errors and of classes that have a `module`. */
export class ClassValues implements Pick<CodecHost, 'keyOf' | 'classFor' | 'load'> {
  readonly #loader: ModuleLoader;

  constructor(loader: ModuleLoader) {
    this.#loader = loader;
  }

  keyOf(type: Class): string | undefined {
    if (!Object.hasOwn(type, 'module')) {
      const key = ownKeyOf(type);
      const problem = key === undefined && markedName(type) !== undefined && secondCopyProblem(type.prototype);
      if (problem) throw new Unsendable(`it is an instance of ${problem}`);
      return key;
    }
    try {
      return this.#loader.classKey(type);
    } catch (error) {
      throw new Unsendable(messageOf(error));
    }
  }

  classFor(key: string): Class | undefined {
    return OWN_CLASSES.get(key) ?? (this.#loader.known(key) as Class | undefined);
  }

  async load(key: string): Promise<void> {
    await this.#loader.load(key);
  }
}
