import type { Envelope } from '../actor/envelope.js';

/** Keeps a place a small integer to V8. No heap holds a line that long. */
const PLACE_MASK = 2 ** 30 - 1;

/** The order in which waiting messages are served. */
export interface Discipline {
  readonly length: number;
  /** The sum of their `bytes`. */
  readonly bytes: number;
  readonly first: Envelope | undefined;
  push(envelope: Envelope): void;
  shift(): Envelope | undefined;
  every(matches: (envelope: Envelope) => boolean): boolean;
  /** Takes out the first match: the oldest, and among priorities the least urgent. */
  extract(matches: (envelope: Envelope) => boolean): Envelope | undefined;
  /** Takes out every dead letter. */
  sweep(): void;
}

/**
 * Envelopes in a circle, first in, first out, known by the last: its `next` is the first, and its `lineBytes` the size of them all. So an empty circle is one
 * word, and a message allocates nothing. Returns the new last.
 */
export function append(last: Envelope | undefined, envelope: Envelope): Envelope {
  if (last === undefined) {
    envelope.next = envelope;
    envelope.lineBytes = envelope.bytes;
  } else {
    envelope.next = last.next;
    last.next = envelope;
    envelope.lineBytes = last.lineBytes + envelope.bytes;
    envelope.place = (last.place + 1) & PLACE_MASK;
  }
  return envelope;
}

/** Of a circle that has only ever lost its first. */
export function lengthOf(last: Envelope | undefined): number {
  return last === undefined ? 0 : 1 + ((last.place - last.next!.place) & PLACE_MASK);
}

/** Takes out the envelope after `previous`, and returns the new last. */
export function unlink(last: Envelope, previous: Envelope): Envelope | undefined {
  const envelope = previous.next!;
  previous.next = envelope.next;
  envelope.next = undefined;
  if (envelope === previous) return undefined;
  const newLast = envelope === last ? previous : last;
  newLast.lineBytes = last.lineBytes - envelope.bytes;
  return newLast;
}

/** A circle that knows its length. */
export class Line implements Discipline {
  length = 0;
  #last: Envelope | undefined;

  get bytes(): number {
    return this.#last?.lineBytes ?? 0;
  }

  get first(): Envelope | undefined {
    return this.#last?.next;
  }

  push(envelope: Envelope): void {
    this.#last = append(this.#last, envelope);
    this.length++;
  }

  shift(): Envelope | undefined {
    return this.#last && this.#takeAfter(this.#last);
  }

  every(matches: (envelope: Envelope) => boolean): boolean {
    for (let [envelope, left] = [this.first!, this.length]; left > 0; envelope = envelope.next!, left--) {
      if (!matches(envelope)) return false;
    }
    return true;
  }

  extract(matches: (envelope: Envelope) => boolean): Envelope | undefined {
    for (let [previous, left] = [this.#last!, this.length]; left > 0; previous = previous.next!, left--) {
      if (matches(previous.next!)) return this.#takeAfter(previous);
    }
    return undefined;
  }

  sweep(): void {
    for (let left = this.length; left > 0; left--) {
      const envelope = this.shift()!;
      if (envelope.status !== 'dead') this.push(envelope);
    }
  }

  #takeAfter(previous: Envelope): Envelope {
    const envelope = previous.next!;
    this.#last = unlink(this.#last!, previous);
    this.length--;
    return envelope;
  }
}
