import Denque from 'denque';
import type { Envelope } from './envelope.js';

/** An unbounded queue, first in, first out. */
export class Mailbox {
  readonly #envelopes = new Denque<Envelope>();

  get length(): number {
    return this.#envelopes.length;
  }

  /** Whether there is a message, and its arguments are not waiting for a class to load. */
  get hasNext(): boolean {
    const envelope = this.#envelopes.peekFront();
    return envelope !== undefined && Array.isArray(envelope.args);
  }

  push(envelope: Envelope): void {
    this.#envelopes.push(envelope);
  }

  shift(): Envelope | undefined {
    return this.#envelopes.shift();
  }
}
