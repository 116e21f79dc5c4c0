import { type FairEntry, FairQueue } from '@corecast/wire';
import type { Envelope } from '../protocol/envelope.js';
import type { MessageQueue } from './fifo-queue.js';

/** Serves the lowest priority first, but gives the oldest message its share, as a balancing pool's queue does. */
export class FairPriorityQueue implements MessageQueue {
  bytes = 0;
  readonly #entries = new FairQueue<FairEntry<Envelope>>();
  #arrivals = 0;
  /** No message that waits is less urgent. */
  #highestPriority = 0;

  get length(): number {
    return this.#entries.length;
  }

  get first(): Envelope | undefined {
    return this.#entries.first?.value;
  }

  push(envelope: Envelope): void {
    if (this.length === 0) this.#highestPriority = 0;
    // A system message, such as a stop in turn, must follow all that was sent before it.
    const priority = envelope.method.isSystem ? this.#highestPriority : (envelope.headers?.priority ?? 0);
    this.#highestPriority = Math.max(this.#highestPriority, priority);
    this.#entries.push({ value: envelope, priority, arrival: this.#arrivals++ });
    this.bytes += envelope.bytes;
  }

  shift(): Envelope | undefined {
    const { first } = this;
    if (first === undefined) return undefined;
    this.#entries.shift();
    this.bytes -= first.bytes;
    return first;
  }

  every(matches: (envelope: Envelope) => boolean): boolean {
    for (const { value } of this.#entries) if (!matches(value!)) return false;
    return true;
  }

  /** Removes the oldest match, whatever its priority. */
  extract(matches: (envelope: Envelope) => boolean): Envelope | undefined {
    for (const entry of this.#entries) if (matches(entry.value!)) return this.#remove(entry);
    return undefined;
  }

  sweep(): void {
    for (const entry of [...this.#entries]) if (entry.value!.status === 'dead') this.#remove(entry);
  }

  #remove(entry: FairEntry<Envelope>): Envelope {
    const envelope = entry.value!;
    this.#entries.remove(entry);
    this.bytes -= envelope.bytes;
    return envelope;
  }
}
