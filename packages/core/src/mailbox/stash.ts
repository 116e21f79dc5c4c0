import Denque from 'denque';
import type { Envelope } from '../actor/envelope.js';

/** Below this, dead entries are not worth a sweep. A round guess. */
const FEW = 16;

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
  /** Those that take room: neither the dead, nor ticks. */
  readonly #counted = new Set<Envelope>();
  #size = 0;
  #sweepAt = FEW;
  #turns = 0;

  /** Without ticks. */
  get length(): number {
    return this.#counted.size;
  }

  get hasNext(): boolean {
    return this.#size > 0 && this.#oldestFree() !== undefined;
  }

  has(envelope: Envelope): boolean {
    return this.#counted.has(envelope);
  }

  /** False means that it is full. */
  add(envelope: Envelope, capacity: number): boolean {
    if (envelope.terms?.errand === undefined) {
      if (this.#counted.size >= capacity) return false;
      this.#counted.add(envelope);
    }
    if (this.#size >= this.#sweepAt) this.#sweep();
    const { name } = envelope.method;
    if (!this.#byMethod.has(name)) this.#byMethod.set(name, new Denque());
    this.#byMethod.get(name)!.push({ envelope, turn: this.#turns++ });
    this.#size++;
    return true;
  }

  /** The envelope is a dead letter now, and must not take a living one's room. */
  withdraw(envelope: Envelope): void {
    this.#counted.delete(envelope);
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
    const { envelope } = entries.shift()!;
    this.#counted.delete(envelope);
    return envelope;
  }

  /** Lets go of withdrawn asks and cancelled ticks. It runs when the size has doubled, and so costs little for each. */
  #sweep(): void {
    for (const [name, entries] of this.#byMethod) {
      const living = entries.toArray().filter(({ envelope }) => envelope.status !== 'dead');
      this.#size -= entries.length - living.length;
      if (living.length === 0) this.#byMethod.delete(name);
      else this.#byMethod.set(name, new Denque(living));
    }
    this.#sweepAt = FEW + 2 * this.#size;
  }
}
