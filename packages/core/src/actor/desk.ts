import type { Address } from './address.js';
import { Envelope, type Errand, NO_ASK, type ReturnPath, Terms } from './envelope.js';
import type { Method } from './method.js';
import type { Venue } from './venue.js';

export interface Recipient {
  readonly address: Address;
  readonly venue: Venue;
  /** Whether it has no message in hand and none that it could take. */
  readonly free: boolean;
  deliver(envelope: Envelope): void;
}

/** How one instance sets itself work, which then takes its turn among the messages. */
export class Desk {
  readonly actor: Recipient;
  readonly #instance: object;

  constructor(actor: Recipient, instance: object) {
    this.actor = actor;
    this.#instance = instance;
  }

  /** @param outcome hears how the work ended, or that it will not be done */
  post(method: Method, args: unknown[], errand: Omit<Errand, 'owner'>, outcome?: ReturnPath): Envelope {
    const { run, accounted, partOf } = errand;
    const terms = Terms.ofErrand({ owner: this.#instance, run, accounted, partOf });
    const { address, venue } = this.actor;
    terms.postmark = venue.escort.ownPostmark(address, method, terms.errand);
    const envelope = new Envelope(address, method, args, NO_ASK, outcome, terms);
    this.actor.deliver(envelope);
    return envelope;
  }
}

/** Makes sure that an errand is not begun, and that nobody hears of it again. */
export function callOff(errand: Envelope | undefined): void {
  if (errand?.status === 'queued') errand.status = 'dead';
  errand?.release();
  errand?.abandon();
}
