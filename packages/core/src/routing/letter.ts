/** A message on the sender's side, before it has a recipient. */
import { markPorts } from '@corecast/wire';
import type { Address } from '../actor/address.js';
import { type Envelope, NO_ASK, type Terms } from '../actor/envelope.js';
import type { Method } from '../actor/method.js';
import type { Route } from '../actor/protocol.js';
import { messageRefusal } from '../refusals.js';
import type { RoutingVenue } from './routing-venue.js';

export interface Letter {
  readonly to: Address;
  readonly method: Method;
  readonly args: unknown[];
  readonly askId: number;
  readonly terms: Terms | undefined;
}

/** Where a router can send: an actor, or another router. */
export interface Target {
  readonly address: Address;
  readonly router: Route | undefined;
}

export function forward(
  { asks, peers }: RoutingVenue,
  { method, args, askId, terms }: Letter,
  { address, router }: Target,
): void {
  if (askId !== NO_ASK) asks.redirect(askId, address, router);
  (router ?? peers.at(address.slot)).deliver(address, method, args, askId, terms);
}

/** For a letter that must wait: its values as they are now. */
export function snapshot({ codec }: RoutingVenue, letter: Letter): Letter {
  try {
    return { ...letter, args: markPorts(codec.copy(letter.args)) };
  } catch (error) {
    throw messageRefusal(letter.to, letter.method.name, error);
  }
}

/** For a letter that is to be a dead letter here. */
export function envelopeFor({ peers: { local } }: RoutingVenue, { to, method, args, askId, terms }: Letter): Envelope {
  return local.openAsks.open(to, method, local.copyArgs(to, method, args), askId, terms, 0);
}

/** Sends a letter that has waited. Its sender has moved on, so what would have been thrown makes a dead letter. */
export function sendLate(venue: RoutingVenue, letter: Letter, send: (letter: Letter) => void): void {
  try {
    send(letter);
  } catch (error) {
    venue.reports.deadLetter(envelopeFor(venue, letter), 'mailbox-full', error);
  }
}

export function giveUp(venue: RoutingVenue, envelope: Envelope): void {
  venue.peers.local.cancel(envelope.askId);
}
