import Denque from 'denque';
import type { Envelope } from '../actor/envelope.js';

interface Entry {
  readonly envelope: Envelope;
  readonly turn: number;
}

/**
 * The messages that `become` has put aside. Each method has a queue of its own, so a message that is still to be
 * stashed is never looked at again, and a `become` for each of n stashed messages costs n steps rather than n².
 */
export class Stash {
  /** The methods whose messages are to wait. */
  held: ReadonlySet<string> = new Set();
  /** None is empty. */
  readonly #byMethod = new Map<string, Denque<Entry>>();
  #size = 0;
  #turns = 0;

  get hasNext(): boolean {
    return this.#size > 0 && this.#oldestFree() !== undefined;
  }

  /** False means that it is full. */
  add(envelope: Envelope, capacity: number): boolean {
    if (this.#size >= capacity) this.#dropDead();
    if (this.#size >= capacity) return false;
    const { name } = envelope.method;
    if (!this.#byMethod.has(name)) this.#byMethod.set(name, new Denque());
    this.#byMethod.get(name)!.push({ envelope, turn: this.#turns++ });
    this.#size++;
    return true;
  }

  /** The oldest message that is no longer to wait. */
  shift(): Envelope | undefined {
    const name = this.#size > 0 ? this.#oldestFree() : undefined;
    return name === undefined ? undefined : this.#shift(name);
  }

  #oldestFree(): string | undefined {
    let oldest: string | undefined;
    let oldestTurn = Infinity;
    for (const [name, entries] of this.#byMethod) {
      const { turn } = entries.peekFront()!;
      if (turn < oldestTurn && !this.held.has(name)) [oldest, oldestTurn] = [name, turn];
    }
    return oldest;
  }

  #shift(name: string): Envelope {
    const entries = this.#byMethod.get(name)!;
    if (entries.length === 1) this.#byMethod.delete(name);
    this.#size--;
    return entries.shift()!.envelope;
  }

  /** Asks time out oldest first, so those are at the fronts. */
  #dropDead(): void {
    for (const [name, entries] of this.#byMethod) {
      while (entries.peekFront()?.envelope.status === 'dead') this.#shift(name);
    }
  }
}
