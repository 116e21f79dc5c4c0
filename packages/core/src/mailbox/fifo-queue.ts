import type { Envelope } from '../protocol/envelope.js';
import { append, appendPacked, concat, type EnvelopeList, oldestIn, withoutOldest } from './envelope-list.js';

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

/** More than one read of a ring brings. */
const BACKLOG_LENGTH = 300;

export class FifoQueue implements MessageQueue {
  length = 0;
  bytes = 0;
  #list: EnvelopeList;

  get first(): Envelope | undefined {
    return this.#list === undefined ? undefined : oldestIn(this.#list);
  }

  push(envelope: Envelope): void {
    this.#list = this.length < BACKLOG_LENGTH ? append(this.#list, envelope) : appendPacked(this.#list, envelope);
    this.length++;
    this.bytes += envelope.bytes;
  }

  shift(): Envelope | undefined {
    const { first } = this;
    if (first === undefined) return undefined;
    this.#list = withoutOldest(this.#list!);
    this.length--;
    this.bytes -= first.bytes;
    return first;
  }

  every(matches: (envelope: Envelope) => boolean): boolean {
    const passed = this.#takeWhile(matches);
    const reachedEnd = this.#list === undefined;
    this.#putBack(passed);
    return reachedEnd;
  }

  extract(matches: (envelope: Envelope) => boolean): Envelope | undefined {
    const passed = this.#takeWhile((envelope) => !matches(envelope));
    const match = this.shift();
    this.#putBack(passed);
    return match;
  }

  sweep(): void {
    for (let left = this.length; left > 0; left--) {
      const envelope = this.shift()!;
      if (envelope.status !== 'dead') this.push(envelope);
    }
  }

  /** Moves envelopes from the front to a list of their own. They still count as queued. */
  #takeWhile(matches: (envelope: Envelope) => boolean): EnvelopeList {
    let taken: EnvelopeList;
    for (let envelope = this.first; envelope !== undefined && matches(envelope); envelope = this.first) {
      this.#list = withoutOldest(this.#list!);
      taken = append(taken, envelope);
    }
    return taken;
  }

  #putBack(taken: EnvelopeList): void {
    this.#list = this.#list === undefined ? taken : concat(taken, this.#list);
  }
}
