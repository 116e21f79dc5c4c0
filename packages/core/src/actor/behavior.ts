import { type Method, methodNamed } from '../protocol/method.js';
import type { Around, Handler, Handlers } from './handlers.js';

/** A class's methods, as the last `become` has changed them. */
export class Behavior implements Handlers {
  readonly stashed = new Set<string>();
  readonly #base: Handlers;
  readonly #replaced = new Map<string, Handler | 'rejected'>();

  /** @param current the class's methods, or the behavior that this one replaces */
  constructor(path: string, current: Handlers, entries: object) {
    if (typeof entries !== 'object' || entries === null)
      throw new TypeError("become takes an object, such as { pay: 'stash' }");
    this.#base = current instanceof Behavior ? current.#base : current;
    for (const [name, entry] of Object.entries(entries)) {
      if (this.#base.get(methodNamed(name)) === undefined)
        throw new TypeError(`become names ${name}, which is no method of ${path}`);
      if (entry === 'stash') this.stashed.add(name);
      else if (entry === 'reject') this.#replaced.set(name, 'rejected');
      else if (typeof entry === 'function') this.#replaced.set(name, entry);
      else if (entry !== undefined) throw new TypeError(`become takes 'stash', 'reject' or a function for ${name}`);
    }
  }

  get around(): Around | undefined {
    return this.#base.around;
  }

  get(method: Method): Handler | 'rejected' | undefined {
    return this.#replaced.get(method.name) ?? this.#base.get(method);
  }
}
