/** What a router can do with a message on the sender's thread. */

import { type Codec, markMoved } from '@corecast/wire';
import { messageRefusal } from '../../messaging/refusals.js';
import type { Address } from '../../protocol/address.js';
import { type Envelope, NO_ASK } from '../../protocol/envelope.js';
import type { Route } from '../../protocol/peer.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';

/** Where a router can send: an actor, or another router. */
export interface Routee {
  readonly address: Address;
  readonly route: Route | undefined;
}

export function sendToRoutee(runtime: ThreadRuntime, envelope: Envelope, routee: Routee): void {
  readdress(runtime, envelope, routee);
  (routee.route ?? runtime.peers.at(routee.address.slot)).send(envelope);
}

export function readdress({ asks }: ThreadRuntime, envelope: Envelope, { address, route }: Routee): void {
  const ask = envelope.askId === NO_ASK ? undefined : asks.get(envelope.askId);
  if (ask !== undefined) {
    ask.to = address;
    ask.route = route;
  }
  envelope.to = address;
}

/** For a message that has to wait. It copies the arguments, since the sender may go on to change them. */
export function copyArgs(codec: Codec, envelope: Envelope): void {
  try {
    envelope.args = markMoved(codec.copy(envelope.args));
  } catch (error) {
    throw messageRefusal(envelope, error);
  }
}

/** Sends a message that has waited. Its sender has moved on, so what would have been thrown makes a dead letter. */
export function sendLate(runtime: ThreadRuntime, envelope: Envelope, send: (envelope: Envelope) => void): void {
  const { to } = envelope;
  try {
    send(envelope);
  } catch (error) {
    envelope.to = to;
    runtime.reporter.deadLetter(runtime.peers.local.accept(envelope), 'mailbox-full', error);
  }
}

export function refuseAsStopped(runtime: ThreadRuntime, envelope: Envelope, cause?: unknown): void {
  runtime.reporter.undeliverable(runtime.peers.local.accept(envelope), cause);
}

/** The asker has given up on a message that still waits with the router. */
export function cancelUnsent({ peers: { local } }: ThreadRuntime, envelope: Envelope): void {
  local.cancel(local.accept(envelope).askId);
}
