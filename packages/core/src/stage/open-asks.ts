import type { Envelope } from '../actor/envelope.js';
import type { Venue } from '../actor/venue.js';

/** One thread's asks that this thread has yet to answer, by their id, so that the asker can take them back. */
export class OpenAsks extends Map<number, Envelope> {
  readonly #venue: Venue;

  constructor(venue: Venue) {
    super();
    this.#venue = venue;
  }

  cancel(askId: number): void {
    const envelope = this.get(askId);
    if (envelope === undefined) return;
    this.delete(askId);
    envelope.abandon();
    if (envelope.status === 'queued') this.#venue.reports.deadLetter(envelope, 'asker-gave-up');
    else this.#venue.queue.defer(() => envelope.abortSignal());
  }

  cancelAll(): void {
    for (const askId of this.keys()) this.cancel(askId);
  }
}
