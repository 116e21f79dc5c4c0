import type { Envelope } from '../protocol/envelope.js';

/** Keeps waiting messages in the order in which they are served. */
export interface MessageQueue {
  readonly length: number;
  /** The sum of the envelopes' `bytes`. */
  readonly bytes: number;
  readonly first: Envelope | undefined;
  push(envelope: Envelope): void;
  shift(): Envelope | undefined;
  every(matches: (envelope: Envelope) => boolean): boolean;
  /** Removes the first match: the oldest, and among priorities the least urgent. */
  extract(matches: (envelope: Envelope) => boolean): Envelope | undefined;
  /** Removes every dead letter. */
  sweep(): void;
}

/** A list that is linked through the envelopes themselves, so that a message allocates nothing else. */
export class FifoQueue implements MessageQueue {
  length = 0;
  bytes = 0;
  first: Envelope | undefined;
  #last: Envelope | undefined;

  push(envelope: Envelope): void {
    if (this.#last === undefined) this.first = envelope;
    else this.#last.next = envelope;
    this.#last = envelope;
    this.length++;
    this.bytes += envelope.bytes;
  }

  shift(): Envelope | undefined {
    return this.first && this.#remove(this.first, undefined);
  }

  every(matches: (envelope: Envelope) => boolean): boolean {
    for (let envelope = this.first; envelope !== undefined; envelope = envelope.next) {
      if (!matches(envelope)) return false;
    }
    return true;
  }

  extract(matches: (envelope: Envelope) => boolean): Envelope | undefined {
    let previous: Envelope | undefined;
    for (let envelope = this.first; envelope !== undefined; envelope = envelope.next) {
      if (matches(envelope)) return this.#remove(envelope, previous);
      previous = envelope;
    }
    return undefined;
  }

  sweep(): void {
    for (let left = this.length; left > 0; left--) {
      const envelope = this.shift()!;
      if (envelope.status !== 'dead') this.push(envelope);
    }
  }

  #remove(envelope: Envelope, previous: Envelope | undefined): Envelope {
    if (previous === undefined) this.first = envelope.next;
    else previous.next = envelope.next;
    if (envelope === this.#last) this.#last = previous;
    envelope.next = undefined;
    this.length--;
    this.bytes -= envelope.bytes;
    return envelope;
  }
}
