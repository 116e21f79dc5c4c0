import { Deferred } from '@corecast/wire';
import type { Address } from '../actor/address.js';
import type { Sink } from '../actor/asks.js';
import { type Envelope, NO_ASK, Terms } from '../actor/envelope.js';
import type { Route } from '../actor/protocol.js';
import type { Venue } from '../actor/venue.js';
import { OverloadedError } from '../errors.js';

export interface RelayOptions {
  /** What takes it, if not the recipient's thread. */
  readonly route?: Route | undefined;
  /** Throws what the asker is to get in place of a reply or an item. */
  readonly vet?: ((envelope: Envelope, value: unknown) => void) | undefined;
}

/** Sends a message that has arrived on to another address. Its answer, its items and its asker's giving up pass back. */
export function relay(venue: Venue, envelope: Envelope, to: Address, options: RelayOptions = {}): void {
  const { method, args, status, awaited } = envelope;
  if (status === 'dead') return;
  if (args instanceof Deferred) {
    // If they fail to load, the thread that opened the envelope makes the dead letter.
    args.values.then(() => venue.queue.defer(() => relay(venue, envelope, to, options)), noop);
    return;
  }
  const terms = envelope.terms && termsToRelay(envelope.terms, awaited);
  if (awaited) {
    ask(venue, envelope, to, terms, options);
    return;
  }
  try {
    (options.route ?? venue.peers.at(to.slot)).deliver(to, method, args, NO_ASK, terms);
  } catch (error) {
    venue.reports.deadLetter(envelope, error instanceof OverloadedError ? 'mailbox-full' : 'undecodable');
  }
}

function ask(
  { asks, queue }: Venue,
  envelope: Envelope,
  to: Address,
  terms: Terms | undefined,
  { route, vet }: RelayOptions,
): void {
  /** Set while items wait for a class to load, and the answer must wait behind them. */
  let loading: Promise<void> | undefined;
  let report: ((at: number) => void) | undefined;
  const fail = (error: unknown): void => asks.giveUp(sink.askId, error);
  const emit = ([item]: unknown[]): void => {
    try {
      vet?.(envelope, item);
      envelope.emit(item);
    } catch (refusal) {
      envelope.reject(refusal);
      fail(refusal);
    }
  };
  const sink: Sink = {
    askId: NO_ASK,
    progressed: (at) => report?.(at),
    receive(item) {
      if (loading === undefined && !(item instanceof Deferred)) emit(item);
      else
        loading = Promise.resolve(loading)
          .then(() => (item instanceof Deferred ? item.values : item))
          .then(emit, fail);
    },
  };
  const resolve = (value: unknown): void => {
    try {
      vet?.(envelope, value);
      envelope.resolve(value);
    } catch (refusal) {
      envelope.reject(refusal);
    }
  };
  envelope.passOn(
    () => fail(undefined),
    (reportTo) => {
      report = reportTo;
      return asks.inquire(sink.askId);
    },
  );
  if (terms?.window) envelope.terms!.onCredit = (items) => asks.credit(sink.askId, items);
  // The answer is likely to come soon, and is found sooner by polling than by a wake-up.
  queue.wake();
  asks.send(to, envelope.method, envelope.args as unknown[], { timeout: Infinity, route, sink }, undefined, terms).then(
    (value) => (loading === undefined ? resolve(value) : loading.then(() => resolve(value))),
    (error) => (loading === undefined ? envelope.reject(error) : loading.then(() => envelope.reject(error))),
  );
  // It stays until the answer comes, and the next recipient has a copy.
  envelope.args = [];
}

/** A push that a mailbox has answered already goes on as a tell. */
function termsToRelay(terms: Terms, awaited: boolean): Terms {
  return Object.assign(Terms.fromList(terms.toList()), { push: terms.push && awaited, counted: false });
}

function noop(): void {}
