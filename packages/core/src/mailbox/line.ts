import type { Envelope } from '../actor/envelope.js';

/** The order in which waiting messages are served. */
export interface Discipline {
  readonly length: number;
  readonly first: Envelope | undefined;
  push(envelope: Envelope): void;
  shift(): Envelope | undefined;
  /** Takes out the first match: the oldest, and among priorities the least urgent. */
  extract(matches: (envelope: Envelope) => boolean): Envelope | undefined;
}

/** First in, first out. The envelopes are the links, so an empty line is three words and a message allocates nothing. */
export class Line implements Discipline {
  length = 0;
  first: Envelope | undefined;
  #last: Envelope | undefined;

  push(envelope: Envelope): void {
    if (this.#last === undefined) this.first = envelope;
    else this.#last.next = envelope;
    this.#last = envelope;
    this.length++;
  }

  shift(): Envelope | undefined {
    const envelope = this.first;
    if (envelope !== undefined) this.#unlink(envelope, undefined);
    return envelope;
  }

  extract(matches: (envelope: Envelope) => boolean): Envelope | undefined {
    for (let envelope = this.first, previous: Envelope | undefined; envelope !== undefined; envelope = envelope.next) {
      if (matches(envelope)) {
        this.#unlink(envelope, previous);
        return envelope;
      }
      previous = envelope;
    }
    return undefined;
  }

  #unlink(envelope: Envelope, previous: Envelope | undefined): void {
    if (previous === undefined) this.first = envelope.next;
    else previous.next = envelope.next;
    if (envelope.next === undefined) this.#last = previous;
    envelope.next = undefined;
    this.length--;
  }
}
