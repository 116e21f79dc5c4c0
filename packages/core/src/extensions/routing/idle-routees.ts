import type { ActorCell } from '../../actor/actor-cell.js';

/** A set of routees, the longest idle first. Most pools have one routee on a thread, which then needs no `Set`. */
export class IdleRoutees {
  first: ActorCell | undefined;
  size = 0;
  readonly #others = new Set<ActorCell>();

  readonly #isBySerial: boolean;

  /** @param isBySerial puts the lowest serial first instead, so that the routees that an elastic pool can spare stay idle */
  constructor(isBySerial: boolean) {
    this.#isBySerial = isBySerial;
  }

  /** False means that it was there already. */
  add(routee: ActorCell): boolean {
    if (this.first === undefined) this.first = routee;
    else if (routee === this.first || this.#others.has(routee)) return false;
    else this.#addOther(routee);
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

  #addOther(routee: ActorCell): void {
    const goesFirst = this.#isBySerial && routee.serial < this.first!.serial;
    this.#others.add(goesFirst ? this.first! : routee);
    if (goesFirst) this.first = routee;
  }

  #takeNext(): ActorCell {
    let next = this.#others.values().next().value!;
    if (this.#isBySerial) for (const other of this.#others) if (other.serial < next.serial) next = other;
    this.#others.delete(next);
    return next;
  }
}
