import Denque from 'denque';
import type { Envelope } from '../protocol/envelope.js';

/** Below this size, dead entries are not worth a sweep. The number is a guess. */
const MIN_SWEEP_SIZE = 16;

interface Entry {
  readonly envelope: Envelope;
  readonly sequence: number;
}

/**
 * The messages that `become` has stashed. Each method has a queue of its own, so a message that stays stashed is never
 * looked at again, and a `become` for each of n stashed messages costs n steps instead of n².
 */
export class Stash {
  /** The methods whose messages are stashed now. */
  methods: ReadonlySet<string> = new Set();
  /** No queue is empty. */
  readonly #byMethod = new Map<string, Denque<Entry>>();
  /** The messages that count towards the capacity, which dead letters and an actor's messages to itself do not. */
  readonly #counted = new Set<Envelope>();
  #size = 0;
  #sweepAt = MIN_SWEEP_SIZE;
  #nextSequence = 0;

  get length(): number {
    return this.#counted.size;
  }

  get hasNext(): boolean {
    return this.#size > 0 && this.#oldestUnstashedMethod() !== undefined;
  }

  has(envelope: Envelope): boolean {
    return this.#counted.has(envelope);
  }

  /** Returns false if the stash is full. */
  add(envelope: Envelope, capacity: number): boolean {
    if (envelope.self === undefined) {
      if (this.#counted.size >= capacity) return false;
      this.#counted.add(envelope);
    }
    if (this.#size >= this.#sweepAt) this.#sweep();
    const { name } = envelope.method;
    if (!this.#byMethod.has(name)) this.#byMethod.set(name, new Denque());
    this.#byMethod.get(name)!.push({ envelope, sequence: this.#nextSequence++ });
    this.#size++;
    return true;
  }

  /** Stops counting an envelope that has become a dead letter. */
  withdraw(envelope: Envelope): void {
    this.#counted.delete(envelope);
  }

  /** Takes the oldest message whose method is no longer stashed. */
  shift(): Envelope | undefined {
    const name = this.#size > 0 ? this.#oldestUnstashedMethod() : undefined;
    if (name === undefined) return undefined;
    const entries = this.#byMethod.get(name)!;
    if (entries.length === 1) this.#byMethod.delete(name);
    this.#size--;
    const { envelope } = entries.shift()!;
    this.#counted.delete(envelope);
    return envelope;
  }

  #oldestUnstashedMethod(): string | undefined {
    let oldest: string | undefined;
    let oldestSequence = Infinity;
    for (const [name, entries] of this.#byMethod) {
      const { sequence } = entries.peekFront()!;
      if (sequence < oldestSequence && !this.methods.has(name)) [oldest, oldestSequence] = [name, sequence];
    }
    return oldest;
  }

  /** Drops withdrawn asks and cancelled ticks. It runs when the size has doubled, so its amortised cost is constant. */
  #sweep(): void {
    for (const [name, entries] of this.#byMethod) {
      const live = entries.toArray().filter(({ envelope }) => envelope.status !== 'dead');
      this.#size -= entries.length - live.length;
      if (live.length === 0) this.#byMethod.delete(name);
      else this.#byMethod.set(name, new Denque(live));
    }
    this.#sweepAt = MIN_SWEEP_SIZE + 2 * this.#size;
  }
}
