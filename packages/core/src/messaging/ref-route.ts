import type { Address } from '../protocol/address.js';
import type { Envelope } from '../protocol/envelope.js';
import type { ExtensionData } from '../protocol/extension-data.js';
import type { Peers, Route } from '../protocol/peer.js';

/** An extension's route for the refs that are more than an address. It runs on the sender's thread, and adds no hop. */
export interface RefRoute extends Route {
  /** Travels with the ref, so that each thread can build a route of its own. */
  readonly descriptor: ExtensionData;
  /** Applies in place of `ask-timeout`. */
  readonly timeout?: number;
  /** The actors that must have started for the ref to be ready. Left out, its routees, or the one at the ref's address. */
  readonly neededForReady?: readonly Address[];
  /** All the actors that may be behind the ref. */
  readonly routees?: readonly Address[];
  /** How many calls of a map they can have in progress at once, if that is known. */
  readonly parallelism?: number | undefined;
  /** How many messages may wait before it refuses one. */
  readonly maxQueue?: number;
  /** Whether its recipients take the batches of a map. */
  readonly takesBatches?: boolean;
  /** Says why no actor can be spawned `near` the ref. */
  readonly whyNotNear: string;
  /** Stops the actors behind the ref. Left out, the one at the ref's address is stopped in the usual way. */
  stop?(drain: boolean): Promise<void>;
}

/** The slots that a message to the ref may go to. */
export function slotsBehind(ref: {
  address: Address;
  route: (Route & Pick<RefRoute, 'routees'>) | undefined;
}): number[] {
  return (ref.route?.routees ?? [ref.address]).map(({ slot }) => slot);
}

/** Sends by the peer of one slot, as a plain ref does. It is the base of routes that add only a little to that. */
export class DirectRoute implements Route {
  readonly #peers: Peers;
  readonly #slot: number;

  constructor(peers: Peers, slot: number) {
    this.#peers = peers;
    this.#slot = slot;
  }

  send(envelope: Envelope): void {
    this.#peers.at(this.#slot).send(envelope);
  }

  cancel(askId: number): void {
    this.#peers.at(this.#slot).cancel(askId);
  }

  credit(askId: number, items: number): void {
    this.#peers.at(this.#slot).credit(askId, items);
  }
}
