import type { Router } from '../actor/actor-ref.js';
import { Address } from '../actor/address.js';
import { childPath } from '../actor/path.js';

/** A pool's routees are numbered right after it, so a pool's ref needs to carry only their slots. */
export function routeeAddress(pool: Address, index: number, slot: number): Address {
  return new Address(slot, pool.creator, pool.serial + 1 + index, childPath(pool.path, routeeName(index)));
}

export function routeeName(index: number): string {
  return `$${index + 1}`;
}

/** Each sending thread goes round by itself. */
export class RoundRobin implements Router {
  readonly routees: readonly Address[];
  #index = -1;

  constructor(routees: readonly Address[]) {
    this.routees = routees;
  }

  next(): Address {
    if (++this.#index === this.routees.length) this.#index = 0;
    return this.routees[this.#index]!;
  }
}
