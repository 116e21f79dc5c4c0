import type { ActorCell } from '../../actor/actor-cell.js';

/** A set of routees, the longest idle first. Most pools have one routee on a thread, which then needs no `Set`. */
export class IdleRoutees {
  first: ActorCell | undefined;
  size = 0;
  readonly #others = new Set<ActorCell>();

  /** False means that it was there already. */
  add(routee: ActorCell): boolean {
    if (this.first === undefined) this.first = routee;
    else if (routee === this.first || this.#others.has(routee)) return false;
    else this.#others.add(routee);
    this.size++;
    return true;
  }

  /** False means that it was not there. */
  delete(routee: ActorCell): boolean {
    if (routee === this.first) this.first = this.size === 1 ? undefined : this.#takeNext();
    else if (this.size <= 1 || !this.#others.delete(routee)) return false;
    this.size--;
    return true;
  }

  every(matches: (routee: ActorCell) => boolean): boolean {
    return this.first === undefined || [this.first, ...this.#others].every(matches);
  }

  #takeNext(): ActorCell {
    const next = this.#others.values().next().value!;
    this.#others.delete(next);
    return next;
  }
}
