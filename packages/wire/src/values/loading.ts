/** Finds the classes that a message names, and loads those that this thread lacks. */
import type { LoadedClass } from './classes.js';
import type { CodecHost } from './host.js';

type ClassSource = Pick<CodecHost, 'classFor' | 'load'>;

/** Values that wait for their classes to load, or for a key to be imported. */
export class Deferred {
  /** Rejects if a load or a `static decode` fails, but never as an unhandled rejection. */
  readonly values: Promise<unknown[]>;

  constructor(values: Promise<unknown[]>) {
    this.values = values;
    values.catch(() => {});
  }
}

/** Returns a promise only if a class has to be loaded. */
export function findClasses(keys: readonly string[], host: ClassSource): LoadedClass[] | Promise<LoadedClass[]> {
  const classes = keys.map((key) => host.classFor(key));
  if (classes.every((type) => type !== undefined)) return classes;
  return Promise.all(keys.map((key, i) => classes[i] ?? load(key, host)));
}

/** A failure is returned rather than thrown, since an error can be decoded without its class. */
async function load(key: string, host: ClassSource): Promise<LoadedClass> {
  try {
    await host.load(key);
    return host.classFor(key) ?? { failure: new Error(`the class ${key} is missing after loading`) };
  } catch (failure) {
    return { failure };
  }
}

/** A class that the host lacks. Its error costs a stack trace, and so is made only if it is needed. */
export function missingClass(key: string, errorFor: (key: string) => unknown): LoadedClass {
  return {
    get failure() {
      return errorFor(key);
    },
  };
}
